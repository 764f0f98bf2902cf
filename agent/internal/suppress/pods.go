package suppress

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/model"
)

// Eligible reports whether a pod may be held back. One that is starting or
// stopping is not, since it has a deadline, and is killed if it misses that.
func Eligible(pod *corev1.Pod) bool {
	starting := func(s corev1.ContainerStatus) bool { return s.State.Running != nil && s.Started != nil && !*s.Started }
	level := model.Pod{Meta: model.Meta{Annotations: pod.Annotations}}
	return level.Suppressible() && pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil &&
		!slices.ContainsFunc(pod.Status.ContainerStatuses, starting) && !slices.ContainsFunc(pod.Status.InitContainerStatuses, starting)
}

// staticUID is the hash by which the kubelet knows a static pod. Anything else in that annotation must not reach a path.
var staticUID = regexp.MustCompile(`^[0-9a-f]{32}$`)

// cgroupsOf says where a pod's quota goes: nowhere once its cgroup is gone.
func (t tree) cgroupsOf(pod *corev1.Pod, kubeletRoot string) []string {
	uid := cmp.Or(staticUID.FindString(pod.Annotations[corev1.MirrorPodAnnotationKey]), string(pod.UID))
	var class string
	if pod.Status.QOSClass != corev1.PodQOSGuaranteed {
		class = strings.ToLower(string(pod.Status.QOSClass))
	}
	cgroup, found := t.find(kubeletRoot, "kubepods", class, "pod"+uid)
	switch {
	case !found:
		return nil
	case t.unified || !hasCPULimit(pod):
		// Runtimes that size their thread pools by the container's quota don't see this one.
		return []string{cgroup}
	}
	// Version 1 refuses a child a higher quota than its parent's, so one on the pod would keep containers from starting.
	var containers []string
	for _, s := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if _, id, _ := strings.Cut(s.ContainerID, "://"); id != "" && s.State.Running != nil {
			for _, child := range t.dir("cpu", cgroup).Glob("*") {
				// CRI-O has a second cgroup with the ID, for the container's monitor.
				if name := filepath.Base(child.Path); strings.Contains(name, id) && !strings.Contains(name, "conmon") {
					containers = append(containers, filepath.Join(cgroup, name))
				}
			}
		}
	}
	return containers
}

func hasCPULimit(pod *corev1.Pod) bool {
	limited := func(c corev1.Container) bool { return !c.Resources.Limits.Cpu().IsZero() }
	return slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), limited) ||
		pod.Spec.Resources != nil && !pod.Spec.Resources.Limits.Cpu().IsZero()
}
