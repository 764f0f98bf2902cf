package host

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"github.com/tare-k8s/tare/agent/internal/device"
	"github.com/tare-k8s/tare/agent/internal/host/sysfile"
	"github.com/tare-k8s/tare/internal/config"
)

const (
	bootID = "proc/sys/kernel/random/boot_id"
	zone0  = "sys/class/powercap/intel-rapl:0/"
	zone2  = "sys/class/powercap/intel-rapl:2/"
	limit0 = zone0 + "constraint_0_power_limit_uw"
	limit2 = zone2 + "constraint_0_power_limit_uw"
)

type files map[string]string

// machine is a host in a temporary folder.
type machine struct {
	*testing.T
	root    string
	library string
	clock   *clocktesting.FakeClock
	// kernel may refuse or alter a write, as a driver does.
	kernel func(file string, value int64) (int64, error)
	writes []string
}

func newMachine(t *testing.T) *machine {
	m := &machine{T: t, root: t.TempDir(), clock: clocktesting.NewFakeClock(time.Unix(1e9, 0))}
	m.library = m.path("no-such-library.so")
	m.put("", files{bootID: "first"})
	return m
}

// twoPackages has packages of 200 W at indices 0 and 2, and every zone that could be taken for one.
func twoPackages(t *testing.T) *machine {
	m := newMachine(t)
	for dir, name := range map[string]string{
		"intel-rapl/intel-rapl:0":                "package-0",
		"intel-rapl/intel-rapl:0/intel-rapl:0:0": "core",
		"intel-rapl/intel-rapl:0/intel-rapl:0:1": "dram",
		"intel-rapl/intel-rapl:1":                "psys",
		"intel-rapl/intel-rapl:2":                "package-1",
		"intel-rapl-mmio/intel-rapl-mmio:0":      "package-0",
	} {
		dir = "sys/devices/virtual/powercap/" + dir + "/"
		m.put(dir, files{
			"name": name, "enabled": "1", "energy_uj": "0", "max_energy_range_uj": "262144000000",
			"constraint_0_name": "long_term", "constraint_0_power_limit_uw": "200000000", "constraint_0_max_power_uw": "200000000",
			"constraint_1_name": "short_term", "constraint_1_power_limit_uw": "240000000",
		})
		m.link("sys/class/powercap/"+filepath.Base(dir), dir)
	}
	return m
}

// start is a new process on the machine.
func (m *machine) start() *Host {
	h := open(Options{SysRoot: m.path("sys"), ProcRoot: m.path("proc"), StateDir: m.path("state"), DVFS: config.Default().Agent.DVFS, Clock: m.clock}, m.write, m.library)
	m.Cleanup(h.Close)
	return h
}

func (m *machine) write(path string, value int64) error {
	file, inside := strings.CutPrefix(path, m.root+"/")
	if !inside {
		m.Fatalf("write outside the tree, to %s", path)
	}
	if m.kernel != nil {
		var err error
		if value, err = m.kernel(file, value); err != nil {
			return err
		}
	}
	m.writes = append(m.writes, file)
	return sysfile.Write(path, value)
}

func (m *machine) path(name string) string { return filepath.Join(m.root, name) }

func (m *machine) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *machine) put(dir string, content files) {
	for name, text := range content {
		m.must(os.MkdirAll(filepath.Dir(m.path(dir+name)), 0o755))
		m.must(os.WriteFile(m.path(dir+name), []byte(text+"\n"), 0o644))
	}
}

func (m *machine) link(name, target string) {
	m.must(os.MkdirAll(filepath.Dir(m.path(name)), 0o755))
	m.must(os.Symlink(m.path(target), m.path(name)))
}

func (m *machine) remove(patterns ...string) {
	for _, pattern := range patterns {
		paths, err := filepath.Glob(m.path(pattern))
		m.must(err)
		for _, path := range paths {
			m.must(os.RemoveAll(path))
		}
	}
}

// spoil makes a file unreadable, even to root.
func (m *machine) spoil(name string) {
	m.remove(name)
	m.must(os.Mkdir(m.path(name), 0o755))
}

func (m *machine) text(name string) string { return sysfile.Dir{Path: m.root}.Text(name) }

func (m *machine) has(content files) {
	m.Helper()
	for name, want := range content {
		if got := m.text(name); got != want {
			m.Errorf("%s holds %q, want %q", name, got, want)
		}
	}
}

func (m *machine) hasState(want bool) {
	m.Helper()
	if entries, _ := os.ReadDir(m.path("state")); len(entries) > 0 != want {
		m.Errorf("the state directory holds %v, want saved limits: %t", entries, want)
	}
}

func (m *machine) expect(got device.Result, backend string, outcome device.Outcome, message string) {
	m.Helper()
	if got.Backend != backend || got.Outcome != outcome || !strings.Contains(got.Message, message) {
		m.Fatalf("got %+v, want %s, %s and a message with %q", got, backend, outcome, message)
	}
}

// reads checks a reading of the meter, and gives its error.
func (m *machine) reads(meter device.Meter, want string) error {
	m.Helper()
	readings, err := meter.Read(m.Context())
	var parts []string
	for _, r := range readings {
		watts := "?"
		if r.Watts != nil {
			watts = fmt.Sprint(*r.Watts)
		}
		parts = append(parts, fmt.Sprintf("%s %s W %g J", r.Device, watts, r.Joules))
	}
	if got := strings.Join(parts, ", "); got != want {
		m.Errorf("read %q, want %q", got, want)
	}
	return err
}

var eco = device.Intent{Percent: 60}
