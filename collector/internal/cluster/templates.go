package cluster

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tare-k8s/tare/collector/internal/inventory"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

// readTemplates reads the kinds that can be without a pod for long.
func (r *Reader) readTemplates(ctx context.Context, o *inventory.Objects) error {
	apps, batch := r.typed.AppsV1().RESTClient(), r.typed.BatchV1().RESTClient()
	for _, k := range []kind{
		typedKind(apps, "deployments", true, &appsv1.Deployment{}),
		typedKind(apps, "statefulsets", true, &appsv1.StatefulSet{}),
		typedKind(batch, "cronjobs", true, &batchv1.CronJob{}),
	} {
		var workloads []runtime.Object
		if err := readInto(ctx, r, &workloads, k); apierrors.IsForbidden(err) {
			r.warnOnce(k.name, "what those without a pod declare may be unknown")
		} else if err != nil {
			return err
		}
		for _, workload := range workloads {
			owner, template := templateOf(workload)
			pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
			pod.Namespace, pod.OwnerReferences = workload.(metav1.Object).GetNamespace(), []metav1.OwnerReference{owner}
			o.Templates = append(o.Templates, pod)
		}
	}
	return nil
}

// templateOf gives a reference to a workload, and its pod template; nil for any other object.
func templateOf(obj runtime.Object) (metav1.OwnerReference, *corev1.PodTemplateSpec) {
	ref := func(apiVersion, kind, name string) metav1.OwnerReference {
		return metav1.OwnerReference{APIVersion: apiVersion, Kind: kind, Name: name, Controller: new(true)}
	}
	switch w := obj.(type) {
	case *appsv1.Deployment:
		return ref("apps/v1", model.KindDeployment, w.Name), &w.Spec.Template
	case *appsv1.StatefulSet:
		return ref("apps/v1", model.KindStatefulSet, w.Name), &w.Spec.Template
	case *batchv1.CronJob:
		return ref("batch/v1", model.KindCronJob, w.Name), &w.Spec.JobTemplate.Spec.Template
	}
	return metav1.OwnerReference{}, nil
}

// trimTemplate cuts a workload's template down as a pod is.
func (r *Reader) trimTemplate(obj runtime.Object) {
	_, template := templateOf(obj)
	if template == nil {
		return
	}
	pod := corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	if cron, ok := obj.(*batchv1.CronJob); ok {
		// The Job's settings hold for its pod.
		pod.Labels, pod.Annotations = labels.Merge(cron.Spec.JobTemplate.Labels, pod.Labels), labels.Merge(cron.Spec.JobTemplate.Annotations, pod.Annotations)
	}
	kube.TrimMeta(&pod, r.keep)
	kube.TrimPod(&pod)
	template.ObjectMeta, template.Spec = pod.ObjectMeta, pod.Spec
}
