package doctor

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/store"
)

const nothingStored = "Nothing is collected, recommended or applied. `tare scan` needs no database."

// Database checks the server, the schema, and whether the collector and the recommender keep up.
func Database(ctx context.Context, s *store.Store, cfg *config.Config, now time.Time) []Finding {
	h, err := s.Health(ctx)
	if err != nil {
		return []Finding{finding(Fail, "connection", "%s", reason(err)).withFix(nothingStored, "Check --database-url, the network and the server.")}
	}
	return judgeDatabase(&h, cfg, now)
}

func judgeDatabase(h *store.Health, cfg *config.Config, now time.Time) []Finding {
	findings := []Finding{server(h), timescale(h), migrations(h), reader(h)}
	if !h.HasAccess || h.Applied < h.Latest {
		return append(findings, finding(Skipped, "progress", "the watermark and the last run can be read only from a current schema"))
	}
	return append(findings, watermark(h, cfg, now), lastRun(h, cfg, now))
}

func server(h *store.Health) Finding {
	found := fmt.Sprintf("PostgreSQL %s, database %s, as %s", h.Version, h.Database, h.User)
	switch {
	case h.TooOld:
		return finding(Fail, "connection", "%s: too old", found).withFix(nothingStored, "Upgrade to PostgreSQL 15 or later.")
	case h.ReadOnly:
		return finding(Fail, "connection", "%s: read-only", found).withFix(nothingStored, "Point --database-url at the primary, with default_transaction_read_only off.")
	}
	return finding(OK, "connection", "%s", found)
}

func timescale(h *store.Health) Finding {
	if h.Timescale == "" {
		return finding(Info, "timescaledb", "not installed in this database").
			withFix("The answers are the same, but old rows are deleted, not dropped by the chunk.", "Preload timescaledb on the server, and run `tare migrate`.")
	}
	return finding(OK, "timescaledb", "version %s", h.Timescale)
}

func migrations(h *store.Health) Finding {
	const check = "migrations"
	found := fmt.Sprintf("%d of %d applied", h.Applied, h.Latest)
	fix := "Connect as the user that owns Tare's schemas."
	if h.Applied == 0 {
		fix = fmt.Sprintf("Have an administrator run: GRANT CREATE ON DATABASE %s TO %s", pgx.Identifier{h.Database}.Sanitize(), pgx.Identifier{h.User}.Sanitize())
	}
	switch {
	case !h.HasAccess:
		return finding(Fail, check, "%s may not read and write Tare's tables", h.User).withFix(nothingStored, "Connect as the user that owns Tare's schemas.")
	case h.Applied < h.Latest && !h.MayMigrate:
		return finding(Fail, check, "%s, and %s may not migrate", found, h.User).withFix(nothingStored, fix)
	case h.Applied < h.Latest:
		return finding(Warn, check, "%s, and %s may migrate", found, h.User).
			withFix("The applier and the views wait for the rest.", "Run `tare migrate`; collect, recommend and run also do so at start.")
	case h.Applied > h.Latest:
		return finding(Info, check, "%d applied, by a newer Tare; this one knows %d", h.Applied, h.Latest).withFix("Nothing: migrations only add.", "Upgrade when convenient.")
	case !h.MayMigrate:
		return finding(Warn, check, "%s, but %s may not migrate", found, h.User).withFix("The next upgrade can't start until someone else has migrated.", fix)
	}
	return finding(OK, check, "%s, and %s may migrate", found, h.User)
}

func reader(h *store.Health) Finding {
	const check, lost = "read-only role", "Dashboards can't read the views through it."
	switch {
	case h.ReaderGranted:
		return finding(OK, check, "tare_reader can read every view")
	case !h.ReaderExists && !h.MayCreateRole:
		return finding(Warn, check, "no tare_reader, and %s may not create it", h.User).
			withFix(lost, "Have an administrator run CREATE ROLE tare_reader NOLOGIN, then run `tare migrate`.")
	case h.HasAccess && h.Applied == 0:
		return finding(OK, check, "the first migration will set up tare_reader")
	}
	return finding(Warn, check, "tare_reader is missing, or can't read every view").withFix(lost, "Run `tare migrate`.")
}

func watermark(h *store.Health, cfg *config.Config, now time.Time) Finding {
	const check = "watermark"
	age := now.Sub(h.Watermark)
	switch {
	case h.Watermark.IsZero() && len(h.Others) > 0:
		return finding(Warn, check, "no usage of cluster %q, but of %s", cfg.Cluster, some(h.Others)).withFix("No recommendations yet.", "Check --cluster, or start `tare collect`.")
	case h.Watermark.IsZero():
		return finding(Warn, check, "no usage of cluster %q yet", cfg.Cluster).withFix("No recommendations yet.", "Start `tare collect`.")
	case age > cfg.Sizing.StaleAfter:
		return finding(Fail, check, "the newest usage is %s old, and stale after %s", span(age), span(cfg.Sizing.StaleAfter)).
			withFix("Workloads count as stale, and nothing shrinks.", "See the collector's log: it has stopped, fails, or is still catching up.")
	case len(h.LateShards) > 0:
		return finding(Warn, check, "the newest usage is %s old, but these shards are behind: %s", span(age), some(h.LateShards)).
			withFix("Their workloads count as stale, and their nodes evict nothing.", "See those collectors' logs, and the view tare.shards.")
	}
	return finding(OK, check, "the newest usage is %s old", span(age))
}

func lastRun(h *store.Health, cfg *config.Config, now time.Time) Finding {
	const check, seeLog = "last run", "See the recommender's log, and the view tare.runs."
	age := now.Sub(h.LastSuccess)
	found := fmt.Sprintf("the last good run is %s old", span(age))
	if h.LastSuccess.IsZero() {
		found = "no run has succeeded"
	}
	if h.LastFailure != "" {
		found += "; the latest failed: " + h.LastFailure
	}
	unused := fmt.Sprintf("The applier acts on no plan older than %s.", span(cfg.Applier.MaxPlanAge))
	switch {
	case h.LastSuccess.IsZero() && (h.LastFailure == "" || h.Watermark.IsZero()):
		return finding(Warn, check, "%s", found).withFix("No recommendations yet.", "Start `tare recommend`, once the collector has caught up.")
	case h.LastSuccess.IsZero():
		return finding(Fail, check, "%s", found).withFix("There are no recommendations.", seeLog)
	case age > cfg.Applier.MaxPlanAge && overdue(cfg, h.LastSuccess, now):
		return finding(Fail, check, "%s", found).withFix("The views are out of date. "+unused, seeLog)
	case age > cfg.Applier.MaxPlanAge:
		return finding(Warn, check, "%s", found).withFix(unused, "Run more often with --schedule, or raise --max-plan-age.")
	case h.LastFailure != "":
		return finding(Warn, check, "%s", found).withFix("Nothing yet. "+unused, seeLog)
	}
	return finding(OK, check, "%s", found)
}

// overdue reports whether the run after the last one has had as long to finish as a plan may be old.
func overdue(cfg *config.Config, last, now time.Time) bool {
	schedule, err := config.ParseSchedule(cfg.Recommender.Schedule, cfg.Sizing.Zone)
	return err != nil || now.Sub(schedule.Next(last)) > cfg.Applier.MaxPlanAge
}
