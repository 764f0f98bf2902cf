package testenv

import (
	"testing"

	"k8s.io/client-go/rest"

	"github.com/tare-k8s/tare/internal/store/localpg"
)

// Outage kills the API server, calls meanwhile, and starts it again at the same address.
func (k *Kube) Outage(t testing.TB, meanwhile func()) {
	t.Helper()
	old := k.apiServer
	old.Close()
	meanwhile()
	var err error
	k.apiServer, err = k.start(k.dir, old.name, old.args...)
	must(t, err)
	client, err := rest.HTTPClientFor(k.Config)
	must(t, err)
	must(t, k.apiServer.await(t.Context(), Answers(client, k.Config.Host+"/readyz")))
}

// Postgres is a server of the test's own, so that it may have outages.
type Postgres struct {
	dir    string
	server *localpg.Server
}

// OwnPostgres starts one, without TimescaleDB.
func OwnPostgres(t testing.TB) *Postgres {
	t.Helper()
	dir, err := sharedDir()
	must(t, err)
	p := &Postgres{dir: dir}
	p.server, err = StartPostgres(t.Context(), dir)
	must(t, err)
	t.Cleanup(func() { _ = p.server.Stop() })
	return p
}

// Database returns the superuser URL of a new, empty database.
func (p *Postgres) Database(t testing.TB) string {
	t.Helper()
	return createDatabase(t, p.server.URL())
}

// Outage shuts the server down, calls meanwhile, and starts it again at the same address.
func (p *Postgres) Outage(t testing.TB, meanwhile func()) {
	t.Helper()
	address := p.server.URL()
	must(t, p.server.Stop())
	meanwhile()
	server, err := StartPostgres(t.Context(), p.dir)
	must(t, err)
	if p.server = server; server.URL() != address {
		t.Fatal("another process took PostgreSQL's port")
	}
}
