package guard_test

import (
	"testing"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

func TestRecommendOnlyTakesAwayApplyAlone(t *testing.T) {
	for set, want := range map[model.Mode]model.Mode{model.ModeApply: model.ModeRecommend, model.ModeOff: model.ModeOff} {
		s := guard.Subject{Pod: &model.Pod{}, Namespace: &model.Namespace{}, Config: &config.Sizing{Mode: model.ModeRecommend, RecommendOnly: true}}
		s.Pod.Annotations = map[string]string{model.KeyMode: string(set)}
		if got := s.Mode(); got != want {
			t.Errorf("a pod that asks for %s is in mode %s, want %s", set, got, want)
		}
	}
}
