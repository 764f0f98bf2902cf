package peer

import (
	"testing"

	"github.com/tare-k8s/tare/internal/model"
)

func TestKRRTarget(t *testing.T) {
	const mib = model.MiB
	standard := KRR().Default
	for _, c := range []struct {
		name    string
		margin  Margin
		history []usage
		cpu     model.Millicores
		memory  model.Bytes
	}{
		{"steady", standard, []usage{{day, 0.5, 1000 * mib}}, 500, 1150 * mib},
		{"rounded up", standard, []usage{{day, 0.1001, 1001 * mib}}, 101, 1152 * mib},
		{"floors", standard, []usage{{day, 0, mib}}, 10, 100 * mib},
		{"a spike under 5% counts only for memory", standard, []usage{{day - 14, 1, 200 * mib}, {14, 4, 1000 * mib}}, 1000, 1150 * mib},
		// The rank is 0.95 × 287 = 272.65, and the samples at 272 and 273 are 1 and 2.
		{"P95 is interpolated", standard, []usage{{day - 15, 1, 200 * mib}, {15, 2, 200 * mib}}, 1650, 230 * mib},
		{"nothing changes before midnight", standard, []usage{{day, 1, 200 * mib}, {day - 1, 4, 1000 * mib}}, 1000, 230 * mib},
		{"midnight refreshes", standard, []usage{{day, 1, 200 * mib}, {day, 4, 1000 * mib}}, 4000, 1150 * mib},
		{"14 days count", standard, []usage{{day, 4, 1000 * mib}, {13 * day, 1, 200 * mib}}, 4000, 1150 * mib},
		{"the 15th doesn't", standard, []usage{{day, 4, 1000 * mib}, {14 * day, 1, 200 * mib}}, 1000, 230 * mib},
		{"a gap is not zero usage", standard, []usage{{30, 1, 200 * mib}, gap(10 * day)}, 1000, 230 * mib},
		{"a gap ages the history", standard, []usage{{day, 4, 1000 * mib}, gap(13 * day), {day, 1, 200 * mib}}, 1000, 230 * mib},
		{"an empty history keeps the size", standard, []usage{{day, 1, 200 * mib}, gap(15 * day)}, 1000, 230 * mib},
		{"too few samples, no target", standard, []usage{gap(day - 24), {24, 1, 200 * mib}}, 0, 0},
		{"no samples, no target", standard, []usage{gap(day)}, 0, 0},
		{"a margin on both", Margin{0.5, 0.5}, []usage{{day, 1, 200 * mib}}, 1500, 300 * mib},
		{"a negative margin keeps the floors", Margin{-0.75, -0.75}, []usage{{day, 1, 200 * mib}}, 250, 100 * mib},
	} {
		want := model.Size{Requests: model.Resources{CPU: c.cpu, Memory: c.memory}, Limits: model.Resources{Memory: c.memory}}
		if got := targetAfter(KRR(), c.margin, c.history...); got != want {
			t.Errorf("%s: got %+v, want %+v", c.name, got, want)
		}
	}
}
