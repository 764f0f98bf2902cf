package store

import (
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store/memstore"
)

func TestLimitUseIsTheHighestOfTheDaysAskedFor(t *testing.T) {
	const day = 24 * 60
	use := func(pod string, at int, bytes model.Amount, throttled int32) model.LimitUse {
		return model.LimitUse{
			SeriesKey: model.SeriesKey{Namespace: "shop", Pod: pod, Container: "app"}, Hour: minute(at), Unreclaimable: bytes, Throttled: throttled,
		}
	}
	highest := func(pod string, bytes model.Amount, throttled int32) model.LimitUse {
		u := use(pod, 0, bytes, throttled)
		u.Hour = time.Time{}
		return u
	}
	pods := []string{"both", "memory", "neither"}
	morning, evening, next := steady(0, 120, pods...), steady(120, day, pods...), steady(day, day+30, pods...)
	morning.LimitUse = []model.LimitUse{use("both", 0, 900, 10), use("both", 60, 100, 20), use("unmeasured", 0, 1, 1)}
	evening.LimitUse = []model.LimitUse{use("both", 600, 200, 30), use("memory", 600, 70, model.Unmeasured)}
	next.LimitUse = []model.LimitUse{use("both", day, model.Missing, 40)}

	db := migrated(t)
	for name, s := range map[string]usageStore{"database": db, "memory": memstore.New()} {
		for _, b := range []model.Batch{morning, evening, next} {
			must(t, s.Write(t.Context(), b))
		}
		for _, c := range []struct {
			from, at time.Time
			want     []model.LimitUse
		}{
			{time.Time{}, minute(day + 30), []model.LimitUse{highest("both", 900, 40), highest("memory", 70, model.Unmeasured)}},
			{minute(700), minute(day), []model.LimitUse{highest("both", 900, 30), highest("memory", 70, model.Unmeasured)}},
			{minute(day), minute(day + 30), []model.LimitUse{highest("both", model.Missing, 40)}},
		} {
			must(t, s.Read(t.Context(), c.from, c.at, func(snap model.Snapshot) error {
				same(t, name+" from "+c.from.String(), c.want, snap.LimitUse)
				return nil
			}))
		}
	}
	expect(t, db, `SELECT count(*) FROM tare_private.limit_use`, "(3)")
}

func TestShardsKeepMissingInputsAndLimitUse(t *testing.T) {
	s := migrated(t)
	var inventory model.Inventory
	all := spread(steady(0, 10, "one", "two"))
	var want []model.LimitUse
	for _, series := range all.Series {
		want = append(want, model.LimitUse{SeriesKey: series.SeriesKey, Unreclaimable: 5, Throttled: 6})
		all.LimitUse = append(all.LimitUse, model.LimitUse{SeriesKey: series.SeriesKey, Hour: t0, Unreclaimable: 5, Throttled: 6})
		inventory.Namespaces = append(inventory.Namespaces, model.Namespace{Name: series.Namespace, Missing: []model.MissingInput{
			{Text: "no targets", Target: model.Ref{Kind: "Deployment", Name: series.Pod}, Resources: model.PerResource[bool]{model.CPU: true}},
		}})
	}
	inventory.At = all.Span.To
	for _, shard := range []*Store{s.Shard("a", []string{"a"}), s.Shard("b", []string{"b"})} {
		collect(t, shard, all, all.Span.To)
		must(t, shard.WriteInventory(t.Context(), inventory))
	}
	must(t, s.Read(t.Context(), time.Time{}, all.Span.To, func(snap model.Snapshot) error {
		same(t, "namespaces", inventory.Namespaces, snap.Inventory.Namespaces)
		same(t, "use of limits", want, snap.LimitUse)
		return nil
	}))
}
