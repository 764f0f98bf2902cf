// Package suppress holds back the CPU of pods below QoS level 0 while their node is busy. It lowers
// quotas and not weights, which compare only siblings and so don't reach across Kubernetes' QoS classes.
package suppress

import (
	"errors"
	"fmt"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
)

// Suppressor is for one goroutine at a time.
type Suppressor struct {
	config            config.Suppression
	sysRoot, procRoot string
	file              string
	simulate          bool

	trigger trigger
	// The counters are as they were at measured.
	measured time.Time
	node     cpuTimes
	usage    map[string]time.Duration
}

// State is what a step found and did.
type State struct {
	// Busy is the share of the node's CPUs that was in use.
	Busy float64
	On   bool
	// Limits has the pods that are held below the kubelet's quota; when simulating, those that have a budget.
	Limits map[types.NamespacedName]model.Millicores
}

// New writes nothing.
func New(c config.Agent, procRoot string) *Suppressor {
	return &Suppressor{
		config: c.Suppression, sysRoot: c.SysRoot, procRoot: procRoot,
		file: filepath.Join(c.StateDir, "cpu-quotas.json"), simulate: c.SimulateOnly,
	}
}

// Release gives back the kubelet's quotas, whichever run of the agent lowered them.
func (s *Suppressor) Release() error {
	_, err := quotas{openTree(s.sysRoot), s.file}.enforce(nil)
	return err
}

// Step measures the time since the last step, holds back these pods if the node is busy, and releases all others.
func (s *Suppressor) Step(now time.Time, pods []*corev1.Pod) (State, error) {
	t := openTree(s.sysRoot)
	if _, found := t.find(s.config.CgroupRoot, "kubepods"); !found {
		return State{}, errors.Join(s.Release(),
			fmt.Errorf("no kubepods cgroup in %s: mount the host's /sys at --sys-root, and check --kubelet-cgroup-root", t.root))
	}
	node, err := readCPUTimes(s.procRoot, t.cpus())
	if err != nil {
		return State{}, errors.Join(s.Release(), err)
	}
	l, known := node.since(s.node)
	members, err := s.measure(t, now, pods)
	s.node = node

	state := State{Limits: map[types.NamespacedName]model.Millicores{}}
	if known {
		s.trigger = s.trigger.next(s.config, l, now)
		state.Busy, state.On = float64(l.busy)/float64(l.capacity), s.trigger.on
	}
	limits := map[string]model.Millicores{}
	if state.On {
		used := make([]model.Millicores, len(members))
		for i, m := range members {
			used[i] = m.used
		}
		for i, limit := range share(s.config, l, used) {
			limits[members[i].cgroup] = limit
		}
	}
	written := limits
	if s.simulate {
		written = nil
	}
	lowered, enforceErr := quotas{t, s.file}.enforce(written)
	for _, m := range members {
		if lowered[m.cgroup] || s.simulate && state.On {
			state.Limits[m.pod] += limits[m.cgroup]
		}
	}
	return state, errors.Join(err, enforceErr)
}

// member is a cgroup that shares the budget.
type member struct {
	pod    types.NamespacedName
	cgroup string
	used   model.Millicores
}

// measure leaves out the cgroups that it sees for the first time.
func (s *Suppressor) measure(t tree, now time.Time, pods []*corev1.Pod) (members []member, failures error) {
	usage, elapsed := map[string]time.Duration{}, now.Sub(s.measured)
	for _, pod := range pods {
		for _, cgroup := range t.cgroupsOf(pod, s.config.CgroupRoot) {
			total, err := t.usage(cgroup)
			if err != nil {
				if t.has(cgroup) {
					failures = errors.Join(failures, err)
				}
				continue
			}
			usage[cgroup] = total
			if before, seen := s.usage[cgroup]; seen && elapsed > 0 {
				used := model.Millicores(1000 * max(total-before, 0) / elapsed)
				members = append(members, member{types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}, cgroup, used})
			}
		}
	}
	s.usage, s.measured = usage, now
	return members, failures
}
