package testenv

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tare-k8s/tare/internal/store/localpg"
)

const databaseURLVariable = "TARE_TEST_DATABASE_URL"

// Timescale reports whether Database is expected to have TimescaleDB available.
func Timescale() bool { return os.Getenv(databaseURLVariable) != "" }

// Database returns the superuser URL of a new, empty database: on the server at TARE_TEST_DATABASE_URL if that is
// set, else like PlainDatabase.
func Database(t testing.TB) string {
	t.Helper()
	if Timescale() {
		return createDatabase(t, os.Getenv(databaseURLVariable))
	}
	return PlainDatabase(t)
}

// PlainDatabase returns the superuser URL of a new, empty database on the package's server, which lacks TimescaleDB.
func PlainDatabase(t testing.TB) string {
	t.Helper()
	server, err := sharedPostgres()
	must(t, err)
	return createDatabase(t, server.URL())
}

// StartPostgres starts a throw-away PostgreSQL with its files in dir.
func StartPostgres(ctx context.Context, dir string) (*localpg.Server, error) {
	program, err := Tool("postgres")
	if err != nil {
		return nil, err
	}
	return localpg.Start(ctx, localpg.Options{BinDir: filepath.Dir(program), DataDir: dir, Volatile: true})
}

var sharedPostgres = sharedServer(StartPostgres, func(s *localpg.Server) { _ = s.Stop() })

func createDatabase(t testing.TB, serverURL string) string {
	t.Helper()
	u, err := url.Parse(serverURL)
	if err != nil || !strings.HasPrefix(u.Scheme, "postgres") {
		t.Fatalf("%s must be a postgres:// URL", databaseURLVariable)
	}
	name := "tare_test_" + strings.ToLower(rand.Text())
	// template1 may have extensions installed, and sessions that block a copy.
	must(t, execute(serverURL, "CREATE DATABASE "+name+" TEMPLATE template0"))
	t.Cleanup(func() {
		if err := execute(serverURL, "DROP DATABASE IF EXISTS "+name+" WITH (FORCE)"); err != nil {
			t.Error(err)
		}
	})
	u.Path = "/" + name
	return u.String()
}

// Query returns the one value that a statement selects.
func Query[T any](t testing.TB, database, sql string) T {
	t.Helper()
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, database)
	must(t, err)
	defer func() { _ = conn.Close(ctx) }()
	var result T
	if err := conn.QueryRow(ctx, sql).Scan(&result); err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return result
}

func execute(serverURL, statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	conn, err := pgconn.Connect(ctx, serverURL)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if err := conn.Exec(ctx, statement).Close(); err != nil {
		return fmt.Errorf("%s: %w", statement, err)
	}
	return nil
}
