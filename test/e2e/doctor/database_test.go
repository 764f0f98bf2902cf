package doctor_test

import (
	"crypto/rand"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tare-k8s/tare/test/testenv"
)

func execute(t *testing.T, database, sql string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), database)
	must(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), sql)
	must(t, err)
}

func TestDatabase(t *testing.T) {
	database, name := testenv.Database(t), "doctor_"+strings.ToLower(rand.Text())
	execute(t, database, "CREATE ROLE "+name+" LOGIN PASSWORD '"+secret+"'")
	u, err := url.Parse(database)
	must(t, err)
	u.User = url.UserPassword(name, secret)
	admin := func(flags ...string) verdict { return examine(t, append(flags, "--database-url", database)...) }
	guest := func() verdict { return examine(t, "--database-url", u.String()) }

	admin().expect(t, 0, "database/connection ok PostgreSQL", "database/migrations warn 0 of", "database/progress skipped", "prometheus/all skipped")
	guest().expect(t, 1, "database/migrations fail GRANT CREATE ON DATABASE")
	if testenv.Query[bool](t, database, `SELECT to_regnamespace('tare_private') IS NOT NULL`) {
		t.Error("doctor migrated the database")
	}

	testenv.Tare(t, "migrate", "--database-url", database)
	timescale := "database/timescaledb info"
	if testenv.Timescale() {
		timescale = "database/timescaledb ok"
	}
	admin().expect(t, 0, timescale, "database/migrations ok", "database/read-only role ok", "database/watermark warn yet", "database/last run warn")
	guest().expect(t, 1, "database/migrations fail may not read and write")
	if testenv.Query[int](t, database, `SELECT count(*) FROM tare_private.clusters`) > 0 {
		t.Error("doctor added a cluster")
	}

	prom := testenv.Prometheus(t)
	prom.Load(t, scraped{every: 30 * time.Second}.usage(""))
	testenv.Tare(t, "collect", "--once", "--backfill", "1h", "--prometheus-url", prom.URL, "--database-url", database)
	testenv.Tare(t, "recommend", "--once", "--database-url", database)
	admin().expect(t, 0, "database/watermark ok", "database/last run ok")
	admin("--cluster", "prod").expect(t, 0, "database/watermark warn but of default")

	execute(t, database, `GRANT USAGE ON SCHEMA tare_private TO `+name+`; GRANT ALL ON ALL TABLES IN SCHEMA tare_private TO `+name+`;
		REVOKE SELECT ON tare.runs FROM tare_reader;
		INSERT INTO tare_private.runs (cluster, computed_at, strategy, status, error) VALUES ('default', now(), 'peak', 'failed', 'disk full')`)
	guest().expect(t, 0, "database/migrations warn may not migrate", "database/read-only role warn", "database/last run warn disk full")

	execute(t, database, `UPDATE tare_private.clusters SET watermark = watermark - interval '3 hours';
		UPDATE tare_private.runs SET computed_at = computed_at - interval '3 hours'; ALTER ROLE `+name+` SET default_transaction_read_only = on`)
	guest().expect(t, 1, "database/connection fail read-only", "database/watermark fail 3h", "database/last run fail 3h")
	execute(t, database, "DROP OWNED BY "+name+"; DROP ROLE "+name)
}
