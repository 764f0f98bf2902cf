package e2e_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tare-k8s/tare/test/testenv"
)

func TestBadInputGetsOneClearMessage(t *testing.T) {
	const secret = "hunter2"
	withPassword := func(url string) string { return strings.Replace(url, "://", "://me:"+secret+"@", 1) }
	locked := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "who are you", http.StatusUnauthorized)
	}))
	defer locked.Close()
	empty, database, closed := testenv.Prometheus(t).URL, testenv.Database(t), testenv.ClosedURL(t)
	testenv.Tare(t, "migrate", "--database-url", database)
	write := func(text string) string {
		path := filepath.Join(t.TempDir(), "tare.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	file, large := write("sizing:\n  modus: apply\n"), write(strings.Repeat("#", 4<<20+1))
	aliases := "a0: &a0 {}\n"
	for i := range 60 {
		aliases += fmt.Sprintf("a%d: &a%[1]d {<<: [*a%d, *a%[2]d]}\n", i+1, i)
	}
	aliases = write(aliases)

	for name, c := range map[string]struct {
		args []string
		exit int
		want string
	}{
		"unreachable Prometheus":  {[]string{"scan", "--prometheus-url", withPassword(closed)}, 1, "connection refused"},
		"unauthorised Prometheus": {[]string{"scan", "--prometheus-url", locked.URL, "--prometheus-bearer-token", secret}, 1, "401"},
		"empty Prometheus":        {[]string{"scan", "--prometheus-url", empty}, 1, "no container_cpu_usage_seconds_total"},
		"no Prometheus":           {[]string{"scan"}, 2, "--prometheus-url"},
		"malformed database URL":  {[]string{"migrate", "--database-url", "postgres://me:" + secret + "@127.0.0.1:port/db"}, 2, "database URL"},
		"unreachable database":    {[]string{"migrate", "--database-url", withPassword(strings.Replace(closed, "http", "postgres", 1))}, 1, "refused"},
		"nothing collected":       {[]string{"recommend", "--once", "--database-url", database}, 1, "no usage has been collected"},
		"bad cron expression":     {[]string{"recommend", "--database-url", database, "--schedule", "every minute"}, 2, "is not a cron expression"},
		"no catalogue":            {[]string{"recommend", "--database-url", database, "--listen", "127.0.0.1:0", "--hardware-catalog", file + ".gone"}, 2, "no such file"},
		"no catalogue, once":      {[]string{"recommend", "--once", "--database-url", database, "--hardware-catalog", file + ".gone"}, 2, "no such file"},
		"unknown config key":      {[]string{"scan", "--config", file}, 2, `unknown key "sizing.modus"`},
		"endless config":          {[]string{"scan", "--config", "/dev/zero"}, 2, "limit of 4 MiB"},
		"endless policies":        {[]string{"qos", "preview", "/dev/zero"}, 2, "limit of 4 MiB"},
		"endless catalogue":       {[]string{"recommend", "--once", "--database-url", database, "--hardware-catalog", "/dev/zero"}, 2, "limit of 4 MiB"},
		"endless token":           {[]string{"scan", "--prometheus-url", empty, "--prometheus-bearer-token-file", "/dev/zero"}, 2, "limit of 4 MiB"},
		"large kubeconfig":        {[]string{"pause", "--kubeconfig", large}, 2, "limit of 4 MiB"},
		"endless trace":           {[]string{"backtest", "/dev/zero"}, 1, "limit of 64 KiB"},
		"aliases in a config":     {[]string{"scan", "--config", aliases}, 2, "aliases written out"},
		"aliases in a catalogue":  {[]string{"recommend", "--once", "--database-url", database, "--hardware-catalog", aliases}, 2, "aliases written out"},
		"unknown format":          {[]string{"scan", "-o", "xml"}, 2, "not one of csv, html, json, patch, table, yaml"},
		"unknown flag":            {[]string{"scan", "--prometheus"}, 2, "unknown flag"},
		"bad time":                {[]string{"scan", "--at", "yesterday"}, 2, "RFC 3339"},
		"no cluster":              {[]string{"apply", "--database-url", database}, 2, "--kubeconfig"},
		"no PostgreSQL":           {[]string{"run", "--prometheus-url", empty, "--postgres-bin", t.TempDir()}, 2, "apt install postgresql"},
	} {
		t.Run(name, func(t *testing.T) {
			p := testenv.StartTare(t, c.args...)
			exit, message := p.Wait(), regexp.MustCompile(`(?m)^.*level=INFO.*\n`).ReplaceAllString(p.Stderr(), "")
			if exit != c.exit || !strings.Contains(message, c.want) || strings.Count(message, "\n") != 1 || strings.Contains(p.Stderr(), secret) || p.Stdout() != "" {
				t.Errorf("exit %d, want %d and one line with %q and no credential", exit, c.exit, c.want)
			}
		})
	}
}
