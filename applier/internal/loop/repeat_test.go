package loop

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func TestRepeatLogsEachCauseOfARunOfFailuresOnce(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var log strings.Builder
	tries := 0
	Repeat(ctx, slog.New(slog.NewTextHandler(&log, nil)), 0, "store", func(context.Context) error {
		if tries++; tries == 1 {
			return errors.New("cut off")
		} else if tries == 100 {
			stop()
		}
		return errors.New("read-only")
	})
	if text := log.String(); strings.Count(text, "cut off") != 1 || strings.Count(text, "read-only") != 1 {
		t.Errorf("logged:\n%s", text)
	}
}

type synced struct{ Cluster }

func (synced) WaitSynced(context.Context) bool { return true }

func TestALoopLogsEachCauseOfARunOfFailuresOnce(t *testing.T) {
	var log strings.Builder
	cause := errors.New("cut off")
	pass := NewManager(nil, synced{}, slog.New(slog.NewTextHandler(&log, nil))).reconciler(&Loop{
		Reconcile: func(context.Context, Key) (time.Duration, error) { return time.Second, cause },
	})
	for range 100 {
		if _, err := pass(t.Context(), reconcile.Request{}); err != nil {
			t.Fatal(err)
		}
		cause = errors.New("read-only")
	}
	if text := log.String(); strings.Count(text, "cut off") != 1 || strings.Count(text, "read-only") != 1 {
		t.Errorf("logged:\n%s", text)
	}
}
