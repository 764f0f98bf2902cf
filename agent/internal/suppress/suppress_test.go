package suppress

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tare-k8s/tare/internal/model"
)

func TestOnlyThePodsCgroupIsLowered(t *testing.T) {
	const hash = "0123456789abcdef0123456789abcdef"
	for _, c := range []struct {
		class                corev1.PodQOSClass
		root, mirror, cgroup string
	}{
		{class: corev1.PodQOSGuaranteed, cgroup: "kubepods/poda-1"},
		{class: corev1.PodQOSBurstable, cgroup: "kubepods/burstable/poda-1"},
		{class: corev1.PodQOSBestEffort, cgroup: "kubepods/besteffort/poda-1"},
		{class: corev1.PodQOSGuaranteed, cgroup: "kubepods.slice/kubepods-poda_1.slice"},
		{class: corev1.PodQOSBurstable, cgroup: "kubepods.slice/kubepods-burstable.slice/kubepods-burstable-poda_1.slice"},
		{class: corev1.PodQOSBestEffort, cgroup: "kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort-poda_1.slice"},
		{class: corev1.PodQOSGuaranteed, root: "/kubelet", cgroup: "kubelet/kubepods/poda-1"},
		{class: corev1.PodQOSGuaranteed, root: "/kubelet", cgroup: "kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-poda_1.slice"},
		{class: corev1.PodQOSBurstable, mirror: hash, cgroup: "kubepods/burstable/pod" + hash},
		{class: corev1.PodQOSBurstable, mirror: "/..", cgroup: "kubepods/burstable/poda-1"},
	} {
		for _, v2 := range []bool{false, true} {
			t.Run(fmt.Sprint(c.cgroup, " v2=", v2), func(t *testing.T) {
				n := newNode(t, v2)
				n.agent.Suppression.CgroupRoot = c.root
				n.restart()
				n.pods[0].Status.QOSClass, n.pods[0].Annotations = c.class, map[string]string{corev1.MirrorPodAnnotationKey: c.mirror}
				others := []string{filepath.Dir(c.cgroup), c.cgroup + "/container", c.cgroup + "2"}
				for _, cgroup := range append(others, c.cgroup) {
					n.kubeletWrites(cgroup, "-1")
				}
				// Of 80% of 4 cores, the rest of the node uses 3.
				if state := n.pass(2, 100, 1000); len(state.Limits) != 1 {
					t.Errorf("got %+v", state)
				}
				n.want("on a busy node", c.cgroup, "20037")
				for _, cgroup := range others {
					n.want("on a busy node", cgroup, "-1")
				}
				n.must(n.Release())
				n.want("after the release", c.cgroup, "-1")
			})
		}
	}
}

func TestAPodWithALimitIsHeldByItsContainersOnV1(t *testing.T) {
	for _, container := range []string{"/c0ffee", "/cri-containerd-c0ffee.scope", "/crio-c0ffee.scope"} {
		n := newNode(t, false)
		others := []string{podCgroup, podCgroup + "/5andb0x", podCgroup + "/crio-conmon-c0ffee.scope"}
		for _, cgroup := range append(others, podCgroup+container) {
			n.kubeletWrites(cgroup, "-1")
		}
		n.saturate()
		n.want("without a limit", podCgroup, "5037")

		n.pods[0].Spec.Containers = []corev1.Container{{Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{"cpu": resource.MustParse("1")}}}}
		n.pods[0].Status.ContainerStatuses = []corev1.ContainerStatus{{ContainerID: "any://c0ffee", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}}
		n.saturate()
		n.want("with a limit", podCgroup+container, "5037")
		for _, cgroup := range others {
			n.want("with a limit", cgroup, "-1")
		}
	}
}

func TestRelease(t *testing.T) {
	for name, c := range map[string]struct {
		happens func(*node)
		want    string
	}{
		"the node is calm for a minute": {func(n *node) { n.pass(60, 59, 50) }, "200000"},
		"it is calm for less":           {func(n *node) { n.pass(59, 59, 50) }, "89037"},
		"it is between the thresholds":  {func(n *node) { n.pass(90, 61, 50) }, "81037"},
		"the budget exceeds the limit":  {func(n *node) { n.pass(1, 70, 2000) }, "200000"},
		"the pod's level rises":         {func(n *node) { n.pods = nil; n.saturate() }, "200000"},
		"a resize, seen":                {func(n *node) { n.kubeletWrites(podCgroup, "300000"); n.saturate(); n.must(n.Release()) }, "300000"},
		"a resize, unseen":              {func(n *node) { n.kubeletWrites(podCgroup, "300000"); n.must(n.Release()) }, "300000"},
		"a resize to the agent's limit": {func(n *node) { n.kubeletWrites(podCgroup, "5000"); n.saturate(); n.must(n.Release()) }, "5000"},
		"systemd undoes the write":      {func(n *node) { n.kubeletWrites(podCgroup, "200000"); n.saturate() }, "5037"},
		"the agent is killed":           {func(n *node) { n.restart(); n.must(n.Release()) }, "200000"},
		"the node reboots":              {func(n *node) { n.kubeletWrites(podCgroup, "100000"); n.restart(); n.must(n.Release()) }, "100000"},
		"the agent only simulates now":  {func(n *node) { n.agent.SimulateOnly = true; n.restart(); n.saturate() }, "200000"},
		"the state is lost":             {func(n *node) { n.must(os.Remove(n.file)); n.saturate(); n.must(n.Release()) }, "-1"},
		"node CPU can't be read": {func(n *node) {
			n.put("proc/stat", "")
			if _, err := n.Step(n.now, n.pods); err == nil {
				n.Error("no error")
			}
		}, "200000"},
	} {
		t.Run(name, func(t *testing.T) {
			eachVersion(t, func(n *node) {
				c.happens(n)
				n.want("then", podCgroup, c.want)
			})
		})
	}
}

func TestAPodThatIsGoneIsForgotten(t *testing.T) {
	eachVersion(t, func(n *node) {
		n.must(os.RemoveAll(filepath.Dir(filepath.Join(n.root, n.quotaFile(podCgroup)))))
		clear(n.usage)
		state := n.saturate()
		if _, err := os.Stat(n.file); !os.IsNotExist(err) || len(state.Limits) > 0 {
			n.Errorf("got %+v, and for the file %v", state, err)
		}
	})
}

func TestNothingIsLoweredUnlessItCanBePutBack(t *testing.T) {
	for want, breaks := range map[string]func(*node){
		// A dangling link reads as empty, and not even root can write through it.
		"--state-dir":           func(n *node) { n.must(os.Symlink("nowhere", n.agent.StateDir)) },
		"repair the file":       func(n *node) { n.put("state/cpu-quotas.json", "{") },
		"--kubelet-cgroup-root": func(n *node) { n.agent.Suppression.CgroupRoot = "/elsewhere"; n.restart() },
	} {
		n := newNode(t, true)
		n.kubeletWrites(podCgroup, "-1")
		n.pass(1, 100, 50)
		breaks(n)
		if state, err := n.second(100, 50); err == nil || !strings.Contains(err.Error(), want) || len(state.Limits) > 0 {
			t.Errorf("got %+v and %v, want an error with %s", state, err, want)
		}
		n.want("then", podCgroup, "-1")
	}
}

func TestOnlyTheNodesCPUsCount(t *testing.T) {
	n := newNode(t, true)
	n.kubeletWrites(podCgroup, "-1")
	n.put("sys/fs/cgroup/cpuset.cpus.effective", "0,2-3")
	n.pass(2, 100, 1000)
	n.want("with 3 cores", podCgroup, "40037")
}

func TestEligible(t *testing.T) {
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	for name, c := range map[string]struct {
		change func(*corev1.Pod)
		want   bool
	}{
		"BE":          {func(*corev1.Pod) {}, true},
		"-1":          {func(p *corev1.Pod) { p.Annotations[model.KeyQoSLevel] = "-1" }, true},
		"0":           {func(p *corev1.Pod) { p.Annotations[model.KeyQoSLevel] = "0" }, false},
		"no level":    {func(p *corev1.Pod) { p.Annotations = nil }, false},
		"pending":     {func(p *corev1.Pod) { p.Status.Phase = corev1.PodPending }, false},
		"terminating": {func(p *corev1.Pod) { p.DeletionTimestamp = &metav1.Time{} }, false},
		"starting":    {func(p *corev1.Pod) { p.Status.ContainerStatuses[0].State = running }, false},
		"a sidecar is starting again": {func(p *corev1.Pod) {
			p.Status.InitContainerStatuses = []corev1.ContainerStatus{{State: running, Started: new(false)}}
		}, false},
	} {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{model.KeyQoSLevel: "BE"}},
			Status:     corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{{Started: new(false)}}},
		}
		if c.change(pod); Eligible(pod) != c.want {
			t.Errorf("%s: want %v", name, c.want)
		}
	}
}
