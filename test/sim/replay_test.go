package sim

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/tare-k8s/tare/internal/backtest/trace"
)

func TestReplayShiftsTheTraceToEndNow(t *testing.T) {
	tr, err := trace.Read(strings.NewReader("timestamp,workload,cpu_cores,memory_bytes,cpu_request_cores\n0,a,1,3145728,8\n900,a,2,1,8\n"))
	must(t, err)
	end := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	w := Replay(tr, "trace", end)[0]

	if cpu, memory := w.Resources.Requests.Cpu().String(), w.Resources.Requests.Memory().String(); cpu != "8" || memory != "3Mi" {
		t.Errorf("requests are %s and %s, want the known 8 CPUs and the highest usage of 3Mi", cpu, memory)
	}
	for _, test := range []struct {
		what    string
		minutes time.Duration
		cores   float64
	}{
		{"before the trace", -21, 0}, {"first step", -20, 1}, {"one missing step", -15, 1},
		{"a longer gap", -10, 0}, {"last step", -1, 2}, {"looping", 0, 1},
	} {
		if s, ok := w.Usage(end.Add(test.minutes*time.Minute), 0); s.Cores != test.cores || ok != (test.cores > 0) {
			t.Errorf("%s: got %v, %v, want %v cores", test.what, s, ok, test.cores)
		}
	}
}

func TestObjectNamesAreValidAndDistinct(t *testing.T) {
	seen := map[string]bool{}
	long := strings.Repeat("x", 80)
	for _, name := range []string{"vm-001", "VM-001", "vm/001", "-", "é", long + "a", long + "b"} {
		got := objectName(name)
		if problems := validation.IsDNS1123Label(got); len(problems) > 0 || seen[got] {
			t.Errorf("%q became %q: seen %v, %v", name, got, seen[got], problems)
		}
		seen[got] = true
	}
	if !seen["vm-001"] {
		t.Error("a valid name was changed")
	}
}
