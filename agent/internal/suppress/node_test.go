package suppress

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tare-k8s/tare/internal/config"
)

// node is a host of 4 CPUs in a temporary folder, whose counters move when a test lets a second pass.
type node struct {
	*testing.T
	*Suppressor
	agent      config.Agent
	root       string
	v2         bool
	now        time.Time
	busy, idle int
	usage      map[string]int
	pods       []*corev1.Pod
}

const podCgroup = "kubepods/burstable/poda-1"

func newNode(t *testing.T, v2 bool) *node {
	n := &node{T: t, agent: config.Default().Agent, root: t.TempDir(), v2: v2, now: time.Unix(1e9, 0), usage: map[string]int{}}
	n.agent.SysRoot, n.agent.StateDir = filepath.Join(n.root, "sys"), filepath.Join(n.root, "state")
	if v2 {
		n.put("sys/fs/cgroup/cgroup.controllers", "cpu")
	}
	n.pods = []*corev1.Pod{{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "batch", UID: "a-1"},
		Status:     corev1.PodStatus{QOSClass: corev1.PodQOSBurstable},
	}}
	n.restart()
	return n
}

// eachVersion gives a node whose one pod is suppressed to the least quota, from that of 2 cores.
func eachVersion(t *testing.T, test func(*node)) {
	for name, v2 := range map[string]bool{"v1": false, "v2": true} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t, v2)
			n.kubeletWrites(podCgroup, "200000")
			n.saturate()
			n.want("on a busy node", podCgroup, "5037")
			test(n)
		})
	}
}

func (n *node) restart() { n.Suppressor = New(n.agent, filepath.Join(n.root, "proc")) }

func (n *node) must(err error) {
	n.Helper()
	if err != nil {
		n.Fatal(err)
	}
}

func (n *node) put(name, text string) {
	path := filepath.Join(n.root, name)
	n.must(os.MkdirAll(filepath.Dir(path), 0o755))
	n.must(os.WriteFile(path, []byte(text+"\n"), 0o644))
}

func (n *node) quotaFile(cgroup string) string {
	if n.v2 {
		return "sys/fs/cgroup/" + cgroup + "/cpu.max"
	}
	return "sys/fs/cgroup/cpu/" + cgroup + "/cpu.cfs_quota_us"
}

func (n *node) kubeletWrites(cgroup, quota string) {
	n.usage[cgroup] += 0
	if n.v2 {
		quota = strings.Replace(quota, "-1", "max", 1) + " 100000"
	} else {
		n.put("sys/fs/cgroup/cpu/"+cgroup+"/cpu.cfs_period_us", "100000")
	}
	n.put(n.quotaFile(cgroup), quota)
}

func (n *node) want(when, cgroup, quota string) {
	n.Helper()
	if n.v2 {
		quota = strings.Replace(quota, "-1", "max", 1) + " 100000"
	}
	text, err := os.ReadFile(filepath.Join(n.root, n.quotaFile(cgroup)))
	if n.must(err); string(text) != quota+"\n" {
		n.Fatalf("%s, %s has the quota %q, want %s", when, cgroup, text, quota)
	}
}

// second passes with so much of the node in use, and so many millicores by each cgroup.
func (n *node) second(percent, millicores int) (State, error) {
	n.now, n.busy, n.idle = n.now.Add(time.Second), n.busy+percent, n.idle+100-percent
	var stat strings.Builder
	for cpu := range 4 {
		fmt.Fprintf(&stat, "cpu%d %d 0 0 %d 0 0 0 0 0 0\n", cpu, n.busy, n.idle)
	}
	n.put("proc/stat", stat.String())
	for cgroup := range n.usage {
		n.usage[cgroup] += millicores * 1000
		if n.v2 {
			n.put("sys/fs/cgroup/"+cgroup+"/cpu.stat", fmt.Sprint("usage_usec ", n.usage[cgroup], "\nuser_usec 0"))
		} else {
			n.put("sys/fs/cgroup/cpuacct/"+cgroup+"/cpuacct.usage", fmt.Sprint(n.usage[cgroup]*1000))
		}
	}
	return n.Step(n.now, n.pods)
}

func (n *node) pass(seconds, percent, millicores int) (state State) {
	n.Helper()
	for range seconds {
		var err error
		state, err = n.second(percent, millicores)
		n.must(err)
	}
	return state
}

func (n *node) saturate() State { n.Helper(); return n.pass(2, 100, 50) }
