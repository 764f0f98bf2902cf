package suppress

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/tare-k8s/tare/agent/internal/host/sysfile"
)

// unlimited is the quota of a cgroup that has none.
const unlimited = -1

// tree is the host's cgroups. A cgroup is named by its path below the root of the CPU hierarchy.
type tree struct {
	root    string
	unified bool
}

func openTree(sysRoot string) tree {
	root := sysfile.Dir{Path: filepath.Join(sysRoot, "fs", "cgroup")}
	return tree{root: root.Path, unified: root.Has("cgroup.controllers")}
}

func (t tree) dir(controller, cgroup string) sysfile.Dir {
	if t.unified {
		controller = ""
	}
	return sysfile.Dir{Path: filepath.Join(t.root, controller, cgroup), Writer: sysfile.Write}
}

// bandwidth is the microseconds of CPU time that a cgroup may use in each period.
type bandwidth struct{ quota, period int64 }

func (t tree) bandwidth(cgroup string) (b bandwidth, err error) {
	dir := t.dir("cpu", cgroup)
	if !t.unified {
		if b.quota, err = dir.Int("cpu.cfs_quota_us"); err == nil {
			b.period, err = dir.Int("cpu.cfs_period_us")
		}
		return b, err
	}
	path := filepath.Join(dir.Path, "cpu.max")
	text, err := os.ReadFile(path)
	if err != nil {
		return b, err
	}
	if _, err := fmt.Sscan(strings.Replace(string(text), "max", strconv.Itoa(unlimited), 1), &b.quota, &b.period); err != nil {
		return b, fmt.Errorf("read %s: %w", path, err)
	}
	return b, nil
}

// setQuota takes the period as it was read, and never changes it.
func (t tree) setQuota(cgroup string, b bandwidth) error {
	dir := t.dir("cpu", cgroup)
	if !t.unified {
		return dir.Set("cpu.cfs_quota_us", b.quota)
	}
	quota := "max"
	if b.quota != unlimited {
		quota = strconv.FormatInt(b.quota, 10)
	}
	return sysfile.WriteLine(filepath.Join(dir.Path, "cpu.max"), fmt.Sprintf("%s %d", quota, b.period))
}

// usage is the CPU time that a cgroup has used.
func (t tree) usage(cgroup string) (time.Duration, error) {
	dir := t.dir("cpuacct", cgroup)
	if !t.unified {
		nanoseconds, err := dir.Int("cpuacct.usage")
		return time.Duration(nanoseconds), err
	}
	var microseconds int64
	if _, err := fmt.Sscanf(dir.Text("cpu.stat"), "usage_usec %d", &microseconds); err != nil {
		return 0, fmt.Errorf("read cpu.stat in %s: %w", dir.Path, err)
	}
	return time.Duration(microseconds) * time.Microsecond, nil
}

func (t tree) has(cgroup string) bool { return t.dir("cpu", cgroup).Has(".") }

// cpus lists, as in "0-3,8", the CPUs that the root may use; it is empty if unknown.
func (t tree) cpus() string {
	if t.unified {
		return t.dir("", "").Text("cpuset.cpus.effective")
	}
	return t.dir("cpuset", "").Text("cpuset.effective_cpus")
}

// find looks for a cgroup of the kubelet under the names that each of its two drivers gives.
func (t tree) find(kubeletRoot string, names ...string) (string, bool) {
	var plain, sliced, prefix string
	for _, name := range append(strings.Split(kubeletRoot, "/"), names...) {
		if name != "" {
			prefix += strings.ReplaceAll(name, "-", "_")
			plain, sliced = filepath.Join(plain, name), filepath.Join(sliced, prefix+".slice")
			prefix += "-"
		}
	}
	if t.has(sliced) {
		return sliced, true
	}
	return plain, t.has(plain)
}
