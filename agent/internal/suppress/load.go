package suppress

import (
	"fmt"

	"github.com/prometheus/procfs"
	"k8s.io/utils/cpuset"

	"github.com/tare-k8s/tare/internal/model"
)

// cpuTimes are the seconds that the node's CPUs have spent, in sum.
type cpuTimes struct {
	busy, idle float64
	cpus       int
}

// readCPUTimes counts only the listed CPUs, since a node that is itself a container sees all of the machine's.
// Stolen time is busy: no pod can have it.
func readCPUTimes(procRoot, list string) (cpuTimes, error) {
	var sum cpuTimes
	listed, err := cpuset.Parse(list)
	if err != nil {
		return sum, err
	}
	proc, err := procfs.NewFS(procRoot)
	if err != nil {
		return sum, err
	}
	stat, err := proc.Stat()
	if err != nil {
		return sum, err
	}
	for id, c := range stat.CPU {
		if list == "" || listed.Contains(int(id)) {
			sum.busy += c.User + c.Nice + c.System + c.IRQ + c.SoftIRQ + c.Steal
			sum.idle += c.Idle + c.Iowait
			sum.cpus++
		}
	}
	if sum.cpus == 0 {
		return sum, fmt.Errorf("%s/stat has none of the node's CPUs: is --proc-root right?", procRoot)
	}
	return sum, nil
}

// since fails for the first reading, and when CPUs came or went.
func (t cpuTimes) since(before cpuTimes) (load, bool) {
	busy, idle := t.busy-before.busy, max(t.idle-before.idle, 0)
	if t.cpus != before.cpus || busy < 0 || busy+idle == 0 {
		return load{}, false
	}
	capacity := model.Millicores(t.cpus) * 1000
	return load{busy: model.Millicores(float64(capacity)*busy/(busy+idle) + 0.5), capacity: capacity}, true
}
