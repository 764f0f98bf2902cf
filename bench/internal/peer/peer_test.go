package peer

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/backtest"
	"github.com/tare-k8s/tare/internal/backtest/trace"
	"github.com/tare-k8s/tare/internal/model"
)

const day = int(24 * time.Hour / trace.Step)

var midnight = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

// usage is a stretch of steps with one value.
type usage struct {
	steps int
	cores float64
	bytes model.Bytes
}

func gap(steps int) usage { return usage{steps: steps, cores: math.NaN()} }

func workload(history ...usage) trace.Workload {
	var w trace.Workload
	for _, u := range history {
		bytes := float64(u.bytes)
		if math.IsNaN(u.cores) {
			bytes = math.NaN()
		}
		w.Cores = append(w.Cores, slices.Repeat([]float64{u.cores}, u.steps)...)
		w.Bytes = append(w.Bytes, slices.Repeat([]float64{bytes}, u.steps)...)
	}
	return w
}

// wandering has levels that last for hours, and gaps.
func wandering(seed uint64, days int) trace.Workload {
	random := rand.New(rand.NewPCG(seed, 0))
	var history []usage
	for range days * day / 24 {
		u := usage{24, float64(random.IntN(16)) / 8, model.Bytes(100+random.IntN(2000)) * model.MiB}
		if random.IntN(10) == 0 {
			u = gap(24)
		}
		history = append(history, u)
	}
	return workload(history...)
}

func record(t *testing.T, p Peer, margins []Margin, workloads ...trace.Workload) (*trace.Trace, *Recording) {
	t.Helper()
	tr := &trace.Trace{Start: midnight, Steps: len(workloads[0].Cores), Workloads: workloads}
	recording, err := p.Record(t.Context(), tr, margins)
	if err != nil {
		t.Fatal(err)
	}
	return tr, recording
}

// targetAfter is the peer's target, before any dead band, once it has seen a history.
func targetAfter(t *testing.T, p Peer, margin Margin, history ...usage) model.Size {
	t.Helper()
	tr, recording := record(t, p, []Margin{margin}, workload(history...))
	policy := recording.Policy(0)([]string{"app"}, tr.Start)
	for range tr.Steps {
		policy.Observe(nil)
	}
	return policy.Decide(tr.Time(tr.Steps), nil, nil)[0]
}

func sizesInForce(t *testing.T, tr *trace.Trace, policy backtest.NewPolicy, late bool) (sizes []model.Size) {
	t.Helper()
	_, err := backtest.Run(t.Context(), tr, policy, backtest.Options{Late: late, Scored: func(s backtest.Step) error {
		sizes = append(sizes, s.Sizes...)
		return nil
	}})
	if err != nil {
		t.Fatal(err)
	}
	return sizes
}

func TestARecordingDoesNotLookAhead(t *testing.T) {
	for _, p := range []Peer{VPA(), KRR()} {
		for late, wait := range map[bool]int{false: 1, true: 2} {
			// The jump begins in the last step before KRR's second run.
			tr, recording := record(t, p, []Margin{p.Default}, workload(usage{2*day - 1, 1, model.GiB}, usage{10, 1, 8 * model.GiB}))
			sizes := sizesInForce(t, tr, recording.Policy(0), late)
			raised := slices.IndexFunc(sizes, func(s model.Size) bool { return s.Requests.Memory > 8*model.GiB })
			if want := 2*day - 1 + wait; raised != want {
				t.Errorf("%s, late %t: raised at step %d, want %d", p.Name, late, raised, want)
			}
		}
	}
}
