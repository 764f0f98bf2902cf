package eviction

import (
	"strings"
	"testing"

	"github.com/tare-k8s/tare/internal/model"
)

// offered makes candidates a, b, c… that free the given CPU. The first few are the recommender's choice.
func offered(planned int, frees ...model.Millicores) (pods []*model.PodPlan) {
	for i, cpu := range frees {
		pods = append(pods, &model.PodPlan{
			Pod: string(rune('a' + i)), Mode: model.ModeApply, Evict: i < planned, EvictionOrder: i + 1,
			EvictFor: model.PerResource[bool]{true, true}, Frees: model.Resources{CPU: cpu},
		})
	}
	return pods
}

func TestChoose(t *testing.T) {
	memoryOnly := offered(1, 1000, 1000, 1000)
	memoryOnly[1].EvictFor[model.CPU] = false
	preview := offered(1, 1000, 1000)
	preview[0].Mode = model.ModeRecommend
	bystander := func(cpu model.Millicores) *model.PodPlan {
		return &model.PodPlan{Pod: "x", Frees: model.Resources{CPU: cpu}}
	}
	for name, c := range map[string]struct {
		pods                []*model.PodPlan
		left, blocked, want string
	}{
		"the plan's choice":                    {pods: offered(2, 600, 600, 600), want: "ab"},
		"also where the sum understates it":    {pods: offered(2, 100, 100, 900), want: "ab"},
		"the reserve steps in":                 {pods: offered(1, 1000, 500, 500, 500), blocked: "a", want: "bc"},
		"nothing if the rest isn't enough":     {pods: offered(2, 600, 600, 300), blocked: "b"},
		"not for a resource it may not go for": {pods: memoryOnly, blocked: "a", want: "c"},
		"a preview is no candidate":            {pods: preview, want: "b"},
		"a candidate has left":                 {pods: offered(2, 600, 600, 600), left: "a", want: "outdated"},
		"another pod left room enough":         {pods: append(offered(1, 1000), bystander(1000)), left: "x", want: "outdated"},
		"or part of it":                        {pods: append(offered(2, 600, 600), bystander(400)), left: "x", want: "a"},
	} {
		got := "outdated"
		if s, current := Assess(model.Resources{CPU: 1000}, c.pods, func(p *model.PodPlan) bool { return !strings.Contains(c.left, p.Pod) }); current {
			got = ""
			for _, pod := range s.Choose(func(p *model.PodPlan) bool { return !strings.Contains(c.blocked, p.Pod) }) {
				got += pod.Pod
			}
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
