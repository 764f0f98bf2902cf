package store

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/energy"
)

// longestWait is how long runs leave energy uncounted for a shard that is behind. Its pods' part is unknown after that.
const longestWait = 6 * time.Hour

// energyKey names a row of the table energy.
type energyKey struct {
	day      time.Time
	part     energy.Part
	workload model.Workload
	labels   string
}

type energyRow struct {
	energy.Amounts
	cappedKWh float64
}

// energyLedger sums the minutes that a run is the first to count.
type energyLedger struct {
	*publication
	clusterID int32
	span      model.Span
	// present has the workload of each pod that the run knows, which may differ from the one that it was collected with.
	present map[[2]string]model.Workload
	// meanCores stands in for a node that is gone.
	meanCores  float64
	containers map[int32]placedContainer
	rows       map[energyKey]*energyRow
}

// energy adds the minutes that were collected since the last run to the days of workloads, so that each counts once.
func (p *publication) energy(ctx context.Context) error {
	l := energyLedger{publication: p, span: model.Span{To: p.decisions.Through}, present: map[[2]string]model.Workload{}, rows: map[energyKey]*energyRow{}}
	err := p.tx.QueryRow(ctx, `SELECT id, energy_through FROM tare_private.clusters JOIN tare_private.latest_runs ON cluster = name WHERE name = $1`, p.cluster).
		Scan(&l.clusterID, (*zeronull.Timestamptz)(&l.span.From))
	if err != nil || !l.span.To.After(l.span.From) {
		return err
	}
	if waits, err := l.waitsForShard(ctx); err != nil || waits {
		return err
	}
	if _, err := p.tx.Exec(ctx, `UPDATE tare_private.latest_runs SET energy_through = $2 WHERE cluster = $1`, p.cluster, l.span.To); err != nil {
		return err
	}
	hours, err := l.metered(ctx)
	if err != nil || len(hours) == 0 {
		return err
	}
	if err := l.readContainers(ctx); err != nil {
		return err
	}
	for i := range p.decisions.Pods {
		pod := &p.decisions.Pods[i]
		l.present[[2]string{pod.Workload.Namespace, pod.Pod}] = pod.Workload
	}
	for _, cores := range p.decisions.Energy.Cores {
		l.meanCores += cores / float64(len(p.decisions.Energy.Cores))
	}
	for _, start := range slices.SortedFunc(maps.Keys(hours), time.Time.Compare) {
		if err := l.addHour(ctx, start, hours[start]); err != nil {
			return err
		}
		delete(hours, start)
	}
	terms := &p.decisions.Energy
	return execRows(ctx, p.tx, addEnergy, []any{p.cluster, terms.Currency, terms.Price, terms.Carbon, terms.Placeholders},
		rowsOf(slices.Collect(maps.Keys(l.rows)), func(key *energyKey) []any {
			w, r := key.workload, l.rows[*key]
			return []any{key.day, string(key.part), w.Namespace, w.Ref().GroupKind(), w.Name, key.labels, r.CPUKWh, r.GPUKWh, r.cappedKWh, r.CoreHours, r.BusyGPUHours}
		}))
}

// waitsForShard reports whether a later run is to count the minutes. Shards backfill at different speeds, and a minute
// that is counted before the slowest has read it never reaches that one's pods. The wait began with the first run that left minutes uncounted.
func (l *energyLedger) waitsForShard(ctx context.Context) (waits bool, err error) {
	err = l.tx.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM tare_private.shards WHERE cluster_id = $1 AND (watermark IS NULL OR watermark < $2))
			AND NOT EXISTS (SELECT FROM tare_private.runs WHERE cluster = $3 AND usage_through > $4 AND computed_at <= $5)`,
		l.clusterID, l.span.To.Add(-model.ShardSlack), l.cluster, l.span.From, l.at.Add(-longestWait)).Scan(&waits)
	return waits, err
}

// minuteBit is the bit of the column minute, among those of its hour.
const minuteBit = `1::bigint << ((date_part('epoch', minute)::bigint / 60 - 1) % 60)::integer`

// metered reads each node's energy, by the start of the hour.
func (l *energyLedger) metered(ctx context.Context) (map[time.Time]map[string]*energy.Node, error) {
	hours, names := map[time.Time]map[string]*energy.Node{}, textPool{}
	return hours, forEachRaw(ctx, l.tx, `
		SELECT date_trunc('hour', minute - interval '1 minute', 'UTC'), node,
			coalesce(bit_or(`+minuteBit+`) FILTER (WHERE cpu_watts IS NOT NULL), 0), coalesce(bit_or(`+minuteBit+`) FILTER (WHERE gpu_watts IS NOT NULL), 0),
			coalesce(sum(cpu_watts), 0) / 60000, coalesce(sum(gpu_watts), 0) / 60000
		FROM tare_private.node_samples WHERE cluster_id = $1 AND minute > $2 AND minute <= $3 AND coalesce(cpu_watts, gpu_watts) IS NOT NULL GROUP BY 1, 2`,
		[]any{l.clusterID, l.span.From, l.span.To},
		func(raw rawRow) {
			if hours[raw.time(0)] == nil {
				hours[raw.time(0)] = map[string]*energy.Node{}
			}
			hours[raw.time(0)][names.of(raw[1])] = &energy.Node{CPUMinutes: raw.uint64(2), GPUMinutes: raw.uint64(3), CPUKWh: raw.float64(4), GPUKWh: raw.float64(5)}
		})
}

// placedContainer is a stored series whose node is known.
type placedContainer struct {
	node string
	energy.Container
}

// readContainers is apart from the hours, since a planner without statistics on a new cluster would join each series with every other.
func (l *energyLedger) readContainers(ctx context.Context) error {
	names := textPool{}
	l.containers = map[int32]placedContainer{}
	return forEachRaw(ctx, l.tx, `SELECT id, node, namespace, pod, kind, workload FROM tare_private.series WHERE cluster_id = $1 AND node <> ''`,
		[]any{l.clusterID}, func(raw rawRow) {
			l.containers[raw.int32(0)] = placedContainer{names.of(raw[1]), energy.Container{
				Namespace: names.of(raw[2]), Pod: string(raw[3]), Owner: model.ParseRef(names.of(raw[4]), names.of(raw[5])),
			}}
		})
}

// selectHourOfCPU finds an hour among the summaries or, if it may not be complete yet, among the minutes.
const selectHourOfCPU = `
	SELECT series_id, cpu_minutes, cpu_mean::float8 FROM tare_private.hourly_summaries WHERE cluster_id = $1 AND hour = $2 AND cpu_minutes <> 0
	UNION ALL
	SELECT series_id, bit_or(` + minuteBit + `), avg(cpu)::float8 FROM tare_private.recent_minutes
	WHERE $2 > $4::timestamptz - interval '1 hour' AND cluster_id = $1 AND minute > greatest($2, $3::timestamptz) AND minute <= $4 AND cpu >= 0 GROUP BY series_id`

func (l *energyLedger) addHour(ctx context.Context, start time.Time, nodes map[string]*energy.Node) error {
	terms := &l.decisions.Energy
	err := forEachRaw(ctx, l.tx, selectHourOfCPU, []any{l.clusterID, start, l.span.From, l.span.To}, func(raw rawRow) {
		c := l.containers[raw.int32(0)]
		if n := nodes[c.node]; n != nil {
			c.Minutes, c.Cores = raw.uint64(1), raw.float64(2)/float64(model.Core.Amount())
			n.Containers = append(n.Containers, c.Container)
		}
	})
	if err != nil {
		return err
	}
	err = forEachGPUHour(ctx, l.tx, l.clusterID, start, model.Span{From: start, To: start.Add(time.Hour)}, func(h model.GPUHour) {
		if n := nodes[h.Node]; n != nil {
			h.Watts = cmp.Or(terms.GPUWatts[h.GPUHourKey], h.Watts)
			n.GPUs = append(n.GPUs, h)
		}
	})
	// The inventory shows only the caps of now.
	recent := l.span.To.Sub(start) < 2*time.Hour
	for name, n := range nodes {
		n.Cores = cmp.Or(terms.Cores[name], l.meanCores)
		for _, share := range n.Split(terms.Partial) {
			r := l.row(model.DayOf(start), &share)
			if r.Add(share.Amounts); recent && terms.Capped[name] {
				r.cappedKWh += share.CPUKWh + share.GPUKWh
			}
		}
	}
	return err
}

func (l *energyLedger) row(day time.Time, share *energy.Share) *energyRow {
	key := energyKey{day: day, part: share.Part, labels: noLabels}
	if share.Part == energy.Workload {
		w := cmp.Or(l.present[[2]string{share.Namespace, share.Pod}], cmp.Or(share.Owner, model.Ref{Kind: model.KindPod, Name: share.Pod}).In(share.Namespace))
		key.workload, key.labels = l.rolledUp(w), l.labelsOf(w)
		// A Job or a bare pod that the run no longer lists has ended.
		if _, listed := l.labels[w]; !listed && (w.Kind == model.KindJob || w.Kind == model.KindPod) {
			key.workload.Name = model.OneOffs
		}
	}
	if l.rows[key] == nil {
		l.rows[key] = &energyRow{}
	}
	return l.rows[key]
}

const addEnergy = `
	INSERT INTO tare_private.energy AS e (cluster, currency, placeholders, day, part, namespace, kind, workload, labels_key, labels,
		cpu_kwh, gpu_kwh, capped_kwh, core_hours, busy_gpu_hours, cost, carbon_kg)
	SELECT $1, $2, $5, day, part, namespace, kind, workload, ` + labelsKey + `, labels::jsonb,
		cpu, gpu, capped, core_hours, busy, (cpu + gpu) * $3::float8, (cpu + gpu) * $4::float8 / 1000
	FROM unnest($6::date[], $7::text[], $8::text[], $9::text[], $10::text[], $11::text[], $12::float8[], $13::float8[], $14::float8[], $15::float8[], $16::float8[])
		t (day, part, namespace, kind, workload, labels, cpu, gpu, capped, core_hours, busy)
	ON CONFLICT (cluster, day, part, namespace, kind, workload, currency, labels_key) DO UPDATE SET
		cpu_kwh = e.cpu_kwh + excluded.cpu_kwh, gpu_kwh = e.gpu_kwh + excluded.gpu_kwh, capped_kwh = e.capped_kwh + excluded.capped_kwh,
		core_hours = e.core_hours + excluded.core_hours, busy_gpu_hours = e.busy_gpu_hours + excluded.busy_gpu_hours,
		cost = e.cost + excluded.cost, carbon_kg = e.carbon_kg + excluded.carbon_kg, placeholders = e.placeholders OR excluded.placeholders`
