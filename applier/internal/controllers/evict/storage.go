package evict

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/rules/fit"
)

// storage reads candidates' volumes from the API server, each once. They are too few to be worth a watch.
type storage struct {
	// volumes is by claim.
	volumes map[client.ObjectKey]boundVolume
	drivers map[string][]storagev1.CSINodeDriver
}

type boundVolume struct {
	volume corev1.PersistentVolume
	err    error
}

// complete adds its volumes to a pod.
func (s *storage) complete(ctx context.Context, from client.Reader, pod *fit.Pod) error {
	for _, name := range fit.Claims(pod.Pod) {
		bound := s.volumeOf(ctx, from, client.ObjectKey{Namespace: pod.Namespace, Name: name})
		if bound.err != nil {
			return bound.err
		}
		pod.Volumes = append(pod.Volumes, &bound.volume)
	}
	if len(pod.Volumes) > 0 && s.drivers == nil {
		var nodes storagev1.CSINodeList
		if err := from.List(ctx, &nodes); err != nil {
			return err
		}
		s.drivers = map[string][]storagev1.CSINodeDriver{}
		for i := range nodes.Items {
			s.drivers[nodes.Items[i].Name] = nodes.Items[i].Spec.Drivers
		}
	}
	pod.Drivers = s.drivers
	return nil
}

func (s *storage) volumeOf(ctx context.Context, from client.Reader, key client.ObjectKey) boundVolume {
	bound, known := s.volumes[key]
	if known {
		return bound
	}
	var claim corev1.PersistentVolumeClaim
	if bound.err = from.Get(ctx, key, &claim); bound.err == nil {
		bound.err = from.Get(ctx, client.ObjectKey{Name: claim.Spec.VolumeName}, &bound.volume)
	}
	if s.volumes == nil {
		s.volumes = map[client.ObjectKey]boundVolume{}
	}
	s.volumes[key] = bound
	return bound
}
