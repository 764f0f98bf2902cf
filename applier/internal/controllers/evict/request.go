package evict

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/tare-k8s/tare/applier/internal/optimistic"
	"github.com/tare-k8s/tare/internal/model"
)

const requestTimeout = 30 * time.Second

// request asks the API server to evict this very pod, or only whether it would.
// If the pod has left by itself, the error is optimistic.Overtaken, since a failed UID precondition is a conflict.
func request(ctx context.Context, core rest.Interface, pod *corev1.Pod, dryRun bool) error {
	eviction := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))},
	}
	if dryRun {
		eviction.DeleteOptions.DryRun = []string{metav1.DryRunAll}
	}
	// The client would retry a 429 by itself, long after the checks that allowed the eviction.
	return core.Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		MaxRetries(0).Timeout(requestTimeout).Body(eviction).Do(ctx).Error()
}

// refusal reads an error as a clear no for that pod. It is zero for any other, after which the pod may or may not be going.
func refusal(err error) model.Note {
	var reply apierrors.APIStatus
	if !errors.As(err, &reply) {
		return model.Note{}
	}
	switch status := reply.Status(); {
	case status.Code == http.StatusTooManyRequests,
		status.Code == http.StatusInternalServerError && strings.Contains(status.Message, "PodDisruptionBudget"):
		return model.Note{Code: model.CodeBudget, Text: status.Message}
	case status.Code < http.StatusInternalServerError && !optimistic.Overtaken(err), strings.Contains(status.Message, "denied the request"):
		return model.Note{Code: model.CodeAPIError, Text: status.Message}
	}
	return model.Note{}
}
