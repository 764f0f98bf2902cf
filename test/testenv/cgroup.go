package testenv

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const cgroupRoot = "/sys/fs/cgroup"

// Cgroup is what the kernel enforces on a container of the real kubelet. A limit that is not set is 0.
type Cgroup struct {
	// CPUWeight is cpu.shares on cgroup v1, and cpu.weight on v2.
	CPUWeight int64
	// CPULimit is in millicores, and MemoryLimit in bytes.
	CPULimit, MemoryLimit int64
}

func cgroupV2() bool {
	_, err := os.Stat(filepath.Join(cgroupRoot, "cgroup.controllers"))
	return err == nil
}

// CgroupFor is the Cgroup that resources should lead to.
func CgroupFor(r corev1.ResourceRequirements) Cgroup {
	weight := max(r.Requests.Cpu().MilliValue()*1024/1000, 2)
	if cgroupV2() {
		// The conversion of runc before 1.3.2.
		weight = 1 + (weight-2)*9999/262142
	}
	return Cgroup{CPUWeight: weight, CPULimit: r.Limits.Cpu().MilliValue(), MemoryLimit: r.Limits.Memory().Value()}
}

// ReadCgroup reads the cgroup of a pod's first container. It fails while that isn't running.
func ReadCgroup(pod *corev1.Pod) (Cgroup, error) {
	// cpu.max holds both the quota and the period.
	values, err := readNumbers(pod,
		[]string{"cpu.shares", "cpu.cfs_quota_us", "cpu.cfs_period_us", "memory.limit_in_bytes"}, []string{"cpu.weight", "cpu.max", "memory.max"})
	if err != nil {
		return Cgroup{}, err
	}
	return Cgroup{CPUWeight: values[0], CPULimit: 1000 * values[1] / values[2], MemoryLimit: values[3]}, nil
}

// MemoryInUse reads the bytes that a pod's first container is charged for, page cache included.
func MemoryInUse(pod *corev1.Pod) (int64, error) {
	values, err := readNumbers(pod, []string{"memory.usage_in_bytes"}, []string{"memory.current"})
	if err != nil {
		return 0, err
	}
	return values[0], nil
}

// CPUUsed reads the CPU time that a pod's first container has used.
func CPUUsed(pod *corev1.Pod) (time.Duration, error) {
	values, err := readNumbers(pod, []string{"cpuacct.usage"}, []string{"cpu.stat"})
	switch {
	case err != nil:
		return 0, err
	case cgroupV2():
		// The file begins with usage_usec and its value.
		return time.Duration(values[1]) * time.Microsecond, nil
	}
	return time.Duration(values[0]), nil
}

// readNumbers reads the files for this machine's version of cgroups, in order.
func readNumbers(pod *corev1.Pod, v1, v2 []string) ([]int64, error) {
	if len(pod.Status.ContainerStatuses) == 0 || pod.Status.ContainerStatuses[0].State.Running == nil {
		return nil, fmt.Errorf("pod %s is not running", pod.Name)
	}
	// Guaranteed pods have no folder for their class.
	class := strings.TrimPrefix(strings.ToLower(string(pod.Status.QOSClass)), "guaranteed")
	id := strings.TrimPrefix(pod.Status.ContainerStatuses[0].ContainerID, "containerd://")
	files, unified := v1, cgroupV2()
	if unified {
		files = v2
	}
	var values []int64
	for _, file := range files {
		hierarchy, _, _ := strings.Cut(file, ".")
		if unified {
			hierarchy = ""
		}
		text, err := os.ReadFile(filepath.Join(cgroupRoot, hierarchy, "kubepods", class, "pod"+string(pod.UID), id, file))
		if err != nil {
			return nil, err
		}
		for field := range strings.FieldsSeq(string(text)) {
			// No limit reads as "max", as -1, or as nearly the largest number.
			value, err := strconv.ParseInt(field, 10, 64)
			if err != nil || value < 0 || value > math.MaxInt64/2 {
				value = 0
			}
			values = append(values, value)
		}
	}
	return values, nil
}
