package fit

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/component-helpers/storage/ephemeral"
	volumehelper "k8s.io/component-helpers/storage/volume"
)

// Constrains reports whether a volume may bear on which nodes a pod can use.
func Constrains(v *corev1.Volume) bool {
	s := v.VolumeSource
	s.EmptyDir, s.ConfigMap, s.Secret, s.Projected, s.DownwardAPI, s.HostPath, s.NFS, s.Image, s.CSI = nil, nil, nil, nil, nil, nil, nil, nil, nil
	return s != corev1.VolumeSource{}
}

// Claims names the pod's PersistentVolumeClaims. A replacement gets an ephemeral one anew, where the present one could be made.
func Claims(pod *corev1.Pod) (names []string) {
	for i := range pod.Spec.Volumes {
		if name := claimOf(pod, &pod.Spec.Volumes[i]); name != "" {
			names = append(names, name)
		}
	}
	return names
}

func claimOf(pod *corev1.Pod, v *corev1.Volume) string {
	switch {
	case v.PersistentVolumeClaim != nil:
		return v.PersistentVolumeClaim.ClaimName
	case v.Ephemeral != nil:
		return ephemeral.VolumeClaimName(pod, v)
	}
	return ""
}

// mounts reports whether a node reaches each of the pod's volumes, and can attach them.
func (n *Node) mounts(pod Pod) bool {
	for _, volume := range pod.Volumes {
		if volumehelper.CheckNodeAffinity(volume, n.object.Labels) != nil || !inZone(volume, n.object) {
			return false
		}
		if csi := volume.Spec.CSI; csi != nil && !n.attaches(pod, csi.Driver) {
			return false
		}
	}
	return true
}

// attaches takes every claim on the node for one of the driver's, which errs toward not evicting.
func (n *Node) attaches(pod Pod, driver string) bool {
	drivers := pod.Drivers[n.like]
	i := slices.IndexFunc(drivers, func(d storagev1.CSINodeDriver) bool { return d.Name == driver })
	if i < 0 {
		return false
	}
	most := drivers[i].Allocatable
	return most == nil || most.Count == nil || n.claims+len(pod.Volumes) <= int(*most.Count)
}

// zoneLabels are how older volumes say where they are, each with the label that has taken its place on nodes.
var zoneLabels = map[string]string{
	corev1.LabelTopologyZone: corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone: corev1.LabelTopologyZone,
	corev1.LabelTopologyRegion: corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaRegion: corev1.LabelTopologyRegion,
}

func inZone(volume *corev1.PersistentVolume, node *corev1.Node) bool {
	for label, present := range zoneLabels {
		if zones, ok := volume.Labels[label]; ok {
			list := strings.Split(zones, "__")
			if !slices.Contains(list, node.Labels[label]) && !slices.Contains(list, node.Labels[present]) {
				return false
			}
		}
	}
	return true
}

// tied reports whether another pod keeps one of the pod's volumes, which only one node can mount, where it is.
func (c *Cluster) tied(pod Pod) bool {
	for _, volume := range pod.Volumes {
		modes := volume.Spec.AccessModes
		if volume.Spec.ClaimRef == nil || slices.Contains(modes, corev1.ReadWriteMany) || slices.Contains(modes, corev1.ReadOnlyMany) {
			continue
		}
		for _, other := range c.bindings {
			if other.counts(pod.Pod) && other.pod.Namespace == pod.Namespace && slices.Contains(other.claims, volume.Spec.ClaimRef.Name) {
				return true
			}
		}
	}
	return false
}
