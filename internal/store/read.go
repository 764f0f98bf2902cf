package store

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tare-k8s/tare/internal/model"
)

// Read calls use with the usage from one time to another, and the latest inventory, all
// from one transaction. The snapshot's Hours streams from it, so it ends when use returns.
func (s *Store) Read(ctx context.Context, from, at time.Time, use func(model.Snapshot) error) error {
	const tried = "read usage"
	tx, err := s.pool.BeginTx(ctx, consistentRead)
	if err != nil {
		return s.explain(tried, err)
	}
	defer func() { _ = tx.Rollback(ctx) }()
	r := reading{store: s, tx: tx, from: from, at: at}
	watermark, l, err := r.begin(ctx)
	if errors.Is(err, model.ErrNoUsage) {
		return err
	} else if err != nil {
		return s.explain(tried, err)
	}
	r.Recent, r.Behind = model.Align(watermark, at, l.throughs())
	r.Load, r.Watts = map[string]model.NodeLoad{}, map[string][]model.NodeSample{}
	if err := inTurn(ctx, r.series, r.sealedSamples, r.unsealedSamples, r.kills, r.startups, r.limitUse, r.hpaHours, r.gpuHours, r.nodes, r.state); err != nil {
		return s.explain(tried, err)
	}
	snapshot := r.Snapshot
	// Only the snapshot keeps what was read, so that its user can free that part by part.
	r.Snapshot, snapshot.Hours = model.Snapshot{Recent: r.Recent}, r.summaries(ctx)
	return use(snapshot)
}

// reading is a Snapshot being filled.
type reading struct {
	model.Snapshot
	store    *Store
	tx       pgx.Tx
	cluster  int32
	from, at time.Time
	// places turns the id of a series into its index in Series.
	places map[int32]int
	// ids is parallel to Series, and lastPlace where place last found one.
	ids       []int32
	lastPlace int
}

var consistentRead = pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}

// begin finds the cluster and reads its inventory, or returns model.ErrNoUsage.
func (r *reading) begin(ctx context.Context) (watermark time.Time, l layout, err error) {
	r.places = map[int32]int{}
	r.cluster, watermark, err = scanCluster(r.tx.QueryRow(ctx, selectCluster, r.store.cluster))
	if err != nil || watermark.IsZero() {
		return watermark, l, cmp.Or(err, model.ErrNoUsage)
	}
	if l, err = readLayout(ctx, r.tx, r.cluster); err == nil {
		r.Inventory, err = readInventory(ctx, r.tx, r.cluster, &l)
	}
	return watermark, l, err
}

// place is a look-up in places. Rows come mostly in the order of their series, so
// it first tries the next few: in a large cluster, each use of the map misses the CPU's cache.
func (r *reading) place(id int32) (place int, ok bool) {
	const near = 8
	if i := slices.Index(r.ids[r.lastPlace:min(r.lastPlace+near, len(r.ids))], id); i >= 0 {
		r.lastPlace += i
		return r.lastPlace, true
	}
	if place, ok = r.places[id]; ok {
		r.lastPlace = place
	}
	return place, ok
}

func (r *reading) series(ctx context.Context) error {
	const from = ` FROM tare_private.series WHERE cluster_id = $1 AND first_minute <= $2`
	args, names, count := []any{r.cluster, r.Recent.To}, textPool{}, 0
	if err := r.tx.QueryRow(ctx, `SELECT count(*)`+from, args...).Scan(&count); err != nil {
		return err
	}
	r.Series, r.ids = slices.Grow(r.Series, count), slices.Grow(r.ids, count)
	return forEachRaw(ctx, r.tx, `SELECT id, namespace, pod, container, kind, workload, controller, slot`+from+` ORDER BY id`, args,
		func(raw rawRow) {
			r.places[raw.int32(0)], r.ids = len(r.Series), append(r.ids, raw.int32(0))
			r.Series = append(r.Series, model.Series{
				SeriesKey: model.SeriesKey{Namespace: names.of(raw[1]), Pod: string(raw[2]), Container: names.of(raw[3])},
				Lineage: model.Lineage{
					Workload: model.ParseRef(names.of(raw[4]), names.of(raw[5])), Controller: names.of(raw[6]), Slot: names.of(raw[7]),
				},
			})
		})
}

func (r *reading) sealedSamples(ctx context.Context) error {
	return forEachHour(ctx, r.tx, r.cluster, r.Recent.From.Truncate(time.Hour), r.Recent.To, nil, func(id int32, start time.Time, h *model.Hour) {
		if place, ok := r.places[id]; ok {
			for index, sample := range h {
				r.Series[place].Place(r.Recent, model.Span{From: start}.Minute(index), sample)
			}
		}
	})
}

func (r *reading) unsealedSamples(ctx context.Context) error {
	return forEachMinute(ctx, r.tx, r.cluster, func(id int32, minute time.Time, sample model.Sample) {
		if place, ok := r.place(id); ok {
			r.Series[place].Place(r.Recent, minute, sample)
		}
	})
}

func (r *reading) summaries(ctx context.Context) iter.Seq2[model.SeriesHour, error] {
	return func(yield func(model.SeriesHour, error) bool) {
		more := true
		const wholeHour = 1<<model.MinutesPerHour - 1
		// Most of the server's work is in sending values, so the usual ones go as nulls.
		err := forEachRaw(ctx, r.tx, `
			SELECT series_id, hour, nullif(cpu_minutes, $4), nullif(memory_minutes, $4), cpu_max, memory_max, cpu_mean, memory_mean, nullif(constrained, false)
			FROM tare_private.hourly_summaries WHERE cluster_id = $1 AND hour BETWEEN $2 AND $3`,
			[]any{r.cluster, r.from, r.Recent.From, int64(wholeHour)},
			func(raw rawRow) {
				place, ok := r.place(raw.int32(0))
				if !ok || !more {
					return
				}
				h := model.SeriesHour{Series: place, Start: raw.time(1), Summary: model.Summary{Constrained: raw[8] != nil}}
				for i := range model.AllResources {
					if h.Minutes[i] = wholeHour; raw[2+i] != nil {
						h.Minutes[i] = raw.uint64(2 + i)
					}
					h.Max[i] = model.Amount(raw.int64(4 + i))
					h.Mean[i] = model.Amount(raw.int64(6 + i))
				}
				more = yield(h, nil)
			})
		if err != nil && more {
			yield(model.SeriesHour{}, r.store.explain("read hourly summaries", err))
		}
	}
}
