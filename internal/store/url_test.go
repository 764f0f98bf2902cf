package store

import (
	"errors"
	"net"
	"net/url"
	"strings"
	"testing"

	"github.com/tare-k8s/tare/test/testenv"
)

func TestMalformedURLsAreRefusedUnquoted(t *testing.T) {
	for _, bad := range []string{
		"",
		"hunter2",
		"postgres://u:hunter2/db",
		"postgres://u:hunter2@127.0.0.1:port/db",
		"postgres://u:%zzhunter2@127.0.0.1/db",
		"postgres://u:a@hunter2@127.0.0.1/db",
		"postgres://u:12/hunter2@127.0.0.1/db",
		"postgres://u:12?hunter2=@127.0.0.1/db",
		"postgres://127.0.0.1/db?password=hunter2&sslmode=maybe",
		"postgres://u:hunter2@127.0.0.1/db?sslmode=verify-full&sslrootcert=/no/such/file",
		"mysql://u:hunter2@127.0.0.1/db?tls=true",
		"host=127.0.0.1 password='hunter2",
		"host=127.0.0.1 password=a hunter2",
		"host=127.0.0.1 password=a hunter2 dbname=db",
		"host=127.0.0.1 password = hunter2 port=x",
		"host=127.0.0.1 user= password=hunter2",
	} {
		// Lazily, so that a URL which is wrongly accepted reaches no server.
		if _, err := Open(t.Context(), bad, "a", nil); !errors.Is(err, ErrBadURL) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", bad, err)
		}
	}
	for _, good := range []string{
		"postgresql://u:a%40b%2F@127.0.0.1:1/db?sslmode=disable",
		"host=127.0.0.1 password='a://b@c@d e' dbname=db",
	} {
		s, err := Open(t.Context(), good, "a", nil)
		must(t, err)
		s.Close()
	}
}

func TestEachFailureToConnectNamesItsCauseInOneLine(t *testing.T) {
	database := testenv.PlainDatabase(t)
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { must(t, silent.Close()) }()
	closed, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, closed.Close())
	for want, spoil := range map[string]func(*url.URL){
		"password authentication failed": func(u *url.URL) { u.User = url.UserPassword(u.User.Username(), "hunter2") },
		`"nowhere" does not exist`:       func(u *url.URL) { u.Path = "/nowhere" },
		"connection refused":             func(u *url.URL) { u.Host = closed.Addr().String() },
		"no answer in time":              func(u *url.URL) { u.Host, u.RawQuery = silent.Addr().String(), "connect_timeout=1" },
	} {
		u, err := url.Parse(database)
		must(t, err)
		spoil(u)
		password, _ := u.User.Password()
		s, err := Open(t.Context(), u.String(), "a", nil)
		must(t, err)
		t.Cleanup(s.Close)
		err = s.Ping(t.Context())
		if err == nil || errors.Is(err, ErrBadURL) || !strings.Contains(err.Error(), want) ||
			strings.Contains(err.Error(), password) || strings.Contains(err.Error(), "\n") {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestALazyStoreSaysWhenNothingIsMigrated(t *testing.T) {
	s, err := Open(t.Context(), testenv.Database(t), "a", nil)
	must(t, err)
	defer s.Close()
	if _, err := s.LatestRun(t.Context()); err == nil || !strings.Contains(err.Error(), "tare migrate") {
		t.Errorf("got %v", err)
	}
}
