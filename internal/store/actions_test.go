package store

import (
	"crypto/rand"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/migrations"
	"github.com/tare-k8s/tare/test/testenv"
)

func TestActionsAreCountedByMinute(t *testing.T) {
	s := migrated(t)
	resize := func(second int, code model.Code, reason string) model.Action {
		return model.Action{At: t0.Add(time.Duration(second) * time.Second), Type: "resize", Outcome: model.OutcomeApplied, Code: code, Reason: reason}
	}
	must(t, s.RecordActions(t.Context(), []model.Action{resize(0, "", ""), resize(59, "", ""), resize(5, model.CodeOOM, "killed")}))
	must(t, s.RecordActions(t.Context(), []model.Action{resize(30, "", "late"), resize(60, "", "")}))
	must(t, s.as("b").RecordActions(t.Context(), []model.Action{resize(1, "", "")}))
	expect(t, s, `SELECT cluster, minute::time, code, actions, latest::time, example FROM tare.action_counts ORDER BY 1, 2, 3`,
		"(a,00:00:00,oom,1,00:00:05,killed)", "(a,00:00:00,,3,00:00:59,late)", "(a,00:01:00,,1,00:01:00,)", "(b,00:00:00,,1,00:00:01,)")
}

func TestPolicyActionsShowOnceWhateverTheirSizeAndArePruned(t *testing.T) {
	s := migrated(t)
	var long strings.Builder
	for range 1000 {
		long.WriteString(rand.Text())
	}
	must(t, s.RecordActions(t.Context(), []model.Action{
		{At: t0, Type: "qos"}, {At: t0, Type: "resize"}, {At: minute(2 * day), Type: "cost", Reason: long.String()}, {At: minute(2 * day), Type: "evict"},
	}))
	const all = `SELECT id, action, length(reason) FROM tare.actions ORDER BY id`
	expect(t, s, all, "(1,qos,)", "(2,resize,)", "(3,cost,26000)", "(4,evict,)")
	must(t, s.Write(t.Context(), steady(0, 2*day, "p")))
	must(t, s.Prune(t.Context(), oneDay))
	expect(t, s, all, "(3,cost,26000)", "(4,evict,)")
}

func TestAQueryForPolicyActionsLeavesTheResizesUnread(t *testing.T) {
	s := migrated(t)
	for _, condition := range []string{`action IN ('qos', 'cost', 'steer', 'placement')`, `action IN ('power', 'uncap')`, `action = 'window' OR action = 'qos' AND code = 'qos_invalid'`} {
		rows, _ := s.pool.Query(t.Context(), `EXPLAIN SELECT * FROM tare.actions WHERE cluster = 'a' AND (`+condition+`)`)
		lines, err := pgx.CollectRows(rows, pgx.RowTo[string])
		must(t, err)
		if plan := strings.Join(lines, "\n"); !strings.Contains(plan, " on policy_actions") || strings.Contains(plan, " on actions") {
			t.Errorf("%s:\n%s", condition, plan)
		}
	}
}

func TestAnUpgradeKeepsTheEarlierPolicyActions(t *testing.T) {
	s := open(t, testenv.Database(t))
	exec(t, s, `CREATE SCHEMA tare_private`)
	db := stdlib.OpenDBFromPool(s.pool)
	defer db.Close()
	provider, err := goose.NewProvider(goose.DialectPostgres, db, migrations.Files, goose.WithTableName("tare_private.goose_db_version"))
	must(t, err)
	_, err = provider.UpTo(t.Context(), 6)
	must(t, err)
	must(t, s.RecordActions(t.Context(), []model.Action{{At: t0, Type: "power"}, {At: t0, Type: "resize"}}))
	must(t, s.Migrate(t.Context()))
	expect(t, s, `SELECT id, action FROM tare.actions ORDER BY id`, "(1,power)", "(2,resize)")
}
