package report_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tare-k8s/tare/test/testenv"
)

func TestReportGivesThePageOfAScan(t *testing.T) {
	w := newWorld(t)
	w.deploy("Deployment", "web", plain, nil)
	w.prom.Load(t, w.usage)
	database := "--database-url=" + testenv.Database(t)
	file := filepath.Join(t.TempDir(), "report.html")
	fails := func(exit int, want string, args ...string) {
		t.Helper()
		p := testenv.StartTare(t, args...)
		if got := p.Wait(); got != exit || !strings.Contains(p.Stderr(), want) || p.Stdout() != "" {
			t.Errorf("%v: exit %d and %q, want %d and %q", args, got, p.Stderr(), exit, want)
		}
	}
	fails(1, "tare migrate", "report", database)
	testenv.Tare(t, w.flags("collect", database)...)
	fails(1, "tare recommend --once", "report", database)
	testenv.Tare(t, append([]string{"recommend", database, "--at", w.now.Format(time.RFC3339)}, shortHistory...)...)

	prices := []string{"--cpu-price=1", "--memory-price=0", "--currency=eur"}
	got := testenv.Tare(t, append([]string{"report", database, "-n", w.namespace}, prices...)...)
	if diff := cmp.Diff(testenv.Tare(t, slices.Concat(w.flags("scan", "-o", "html"), shortHistory, prices)...), got); diff != "" {
		t.Error(diff)
	}
	// 730 hours of 2 - 0.25 cores, and whole hours at the series' top.
	for _, want := range []string{"<strong>1,278</strong> EUR a month</p><p>1.75&nbsp;cores, 1.90&nbsp;GiB", "1 EUR a core-hour", `__"`} {
		if !strings.Contains(got, want) {
			t.Errorf("the page has no %q", want)
		}
	}

	testenv.Tare(t, append([]string{"report", database, "-n", w.namespace, "-f", file}, prices...)...)
	fails(1, `no workload in namespace "typo"`, "report", database, "-n", "typo", "-f", file)
	if string(must(os.ReadFile(file))) != got {
		t.Error("the file differs from stdout, or a failure changed it")
	}
	fails(1, "no such file", "report", database, "-f", filepath.Join(file+".d", "x"))
	fails(2, "scan -o html", "report")
	fails(2, "not a price", "report", database, "--cpu-price=NaN")
	fails(2, "currency code", "report", database, "--currency=€")
	fails(2, "goes with -o patch", "scan", "--patch-dir=x")
}
