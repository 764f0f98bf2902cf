package sizing

import (
	"math/rand/v2"
	"testing"

	"github.com/tare-k8s/tare/internal/model"
)

func milli(m model.Millicores) model.Amount { return m.Amount() }

func aim(level int, evict bool) Aim {
	return Aim{Resource: model.CPU, Node: milli(16_000), Evict: evict, Calibrated: true, Level: level}
}

// week is a forecast from seven days, each of whose hours has a mean and a maximum in millicores.
func week(a Aim, usage func(day, clock int) (mean, most model.Millicores)) *Forecast {
	f := NewForecast(a)
	for hour := range 7 * hoursPerDay {
		mean, most := usage(hour/hoursPerDay, hour%hoursPerDay)
		f.Add(Hour{Clock: hour % hoursPerDay, Mean: mean.Amount(), Max: most.Amount()})
	}
	return &f
}

func TestNeedOfAForecast(t *testing.T) {
	type usage = func(day, clock int) (mean, most model.Millicores)
	bursts := func(to model.Millicores) usage {
		return func(int, int) (model.Millicores, model.Millicores) { return to / 10, to }
	}
	mornings := func(_, clock int) (model.Millicores, model.Millicores) {
		if clock == 9 {
			return 3000, 3000
		}
		return 100, 100
	}
	for _, c := range []struct {
		name  string
		aim   Aim
		usage usage
		clock int
		want  model.Millicores
	}{
		{"a steady container needs what it uses", aim(2, true), func(int, int) (model.Millicores, model.Millicores) { return 500, 500 }, 0, 500},
		// At level 2 the steepness is 1 per core: ln(e^0.1 ÷ 3 + 2 × e^0.01 ÷ 3) = 0.041.
		{"a small burst counts at about its mean", aim(2, true), bursts(100), 0, 41},
		{"a large one at nearly its height", aim(2, true), bursts(4000), 0, 2955},
		{"and more so at a higher level", aim(8, true), bursts(4000), 0, 3863},
		{"a morning peak counts six hours before it", aim(2, true), mornings, 4, 2801},
		{"and hardly before that", aim(2, true), mornings, 3, 571},
		{"without evictions it counts all day", aim(2, false), mornings, 10, 2801},
	} {
		if got := week(c.aim, c.usage).Outlook(c.clock).Need.RoundUp(model.CPU.Step()); got != c.want.Amount() {
			t.Errorf("%s: %s, want %s", c.name, model.CPU.Format(got), c.want)
		}
	}
}

func TestAnHourThatNoDayShowsMayHoldAnything(t *testing.T) {
	f := NewForecast(aim(0, true))
	for clock := range 20 {
		f.Add(Hour{Clock: clock, Mean: milli(100), Max: milli(model.Millicores(1000 - 10*clock))})
	}
	if seen, unseen := f.Outlook(10), f.Outlook(15); seen.Need >= milli(500) || seen.Peak != milli(900) || unseen.Need != milli(1000) || unseen.Peak != milli(1000) {
		t.Errorf("before hours that were seen %+v, and before others %+v", seen, unseen)
	}
}

func TestANeedRisesWithTheLevelFromTheMeanToTheMost(t *testing.T) {
	for seed := range uint64(50) {
		var last, most, sum model.Amount
		for level := range StaticLevel + 1 {
			random := rand.New(rand.NewPCG(seed, 0))
			most, sum = 0, 0
			a := aim(level, seed%2 == 0)
			f := week(a, func(int, int) (model.Millicores, model.Millicores) {
				mean := model.Millicores(random.ExpFloat64() * float64(20*seed+1))
				peak := mean + model.Millicores(random.ExpFloat64()*300)
				most, sum = max(most, peak.Amount()), sum+mean.Amount()
				return mean, peak
			})
			need := a.Need(f.Outlook(0), &model.Estimate{Highest: most}, false)
			if need < last || need < sum/(7*hoursPerDay)*8/10 || need > most {
				t.Fatalf("seed %d, level %d: a need of %d after %d, for a mean of %d and at most %d", seed, level, need, last, sum/(7*hoursPerDay), most)
			}
			last = need
		}
		if last != most {
			t.Errorf("seed %d: the static level needs %d of %d", seed, last, most)
		}
	}
}

func TestNeedWithoutALevelOrAboveTheStaticOne(t *testing.T) {
	o, u := Outlook{Need: 300, Peak: 600}, &model.Estimate{LastHour: 700, Highest: 1000}
	for want, got := range map[model.Amount]model.Amount{300: aim(3, true).Need(o, u, false), 700: Aim{}.Need(o, u, false), 1200: aim(Levels-1, true).Need(o, u, false)} {
		if got != want {
			t.Errorf("got %d, want %d", got, want)
		}
	}
	if got := aim(3, true).Need(o, u, true); got != 700 {
		t.Errorf("memory that keeps its peak needs %d, want 700", got)
	}
}

func TestBoundedLevel(t *testing.T) {
	// For 0.5% and 3% spare, the steepness must be ln(200) ÷ 0.03 = 177. Level 9 has 8 × 2^4.5 = 181.
	for risk, want := range map[float64]int{0.005: 9, 0.0001: 11, 0.9: 0} {
		if got := BoundedLevel(risk, 0.03); got != want {
			t.Errorf("at %v: level %d, want %d", risk, got, want)
		}
	}
}

func TestASizeForTheWholeCycleFollowsItsNeedClosely(t *testing.T) {
	u := &model.Estimate{Highest: milli(2000)}
	for need, want := range map[model.Millicores]model.Millicores{1100: 1100, 1020: 1000, 910: 1000, 890: 890} {
		if got := aim(9, false).Settle(milli(1000), need.Amount(), u); got != want.Amount() {
			t.Errorf("a need of %s: %d, want %s", need, got, want)
		}
	}
}

func TestSettle(t *testing.T) {
	for _, c := range []struct {
		name                         string
		held, need, base, most, want model.Millicores
	}{
		{"a tenth above the need at first", 0, 500, 100, 2000, 550},
		{"but not above the most that was used", 0, 500, 100, 520, 520},
		{"a slightly higher need changes nothing", 550, 566, 100, 2000, 550},
		{"a clearly higher one does", 550, 570, 100, 2000, 627},
		{"a somewhat lower one doesn't", 550, 336, 100, 2000, 550},
		{"a much lower one does", 550, 330, 100, 2000, 363},
		{"unless that frees next to nothing", 60, 10, 10, 2000, 60},
		{"a base a little above stays", 550, 500, 660, 2000, 550},
		{"one well above is followed", 550, 500, 700, 2000, 770},
		{"as is one above by 1% of a node", 3000, 2800, 3200, 4000, 3520},
		{"a record that has left the history", 550, 400, 100, 450, 450},
	} {
		u := &model.Estimate{Base: c.base.Amount(), Used: c.base.Amount(), Highest: c.most.Amount()}
		if got := aim(2, true).Settle(c.held.Amount(), c.need.Amount(), u); got != c.want.Amount() {
			t.Errorf("%s: %d, want %s", c.name, got, c.want)
		}
	}
}
