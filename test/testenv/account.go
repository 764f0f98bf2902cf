package testenv

import (
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// As returns the access that the kubelet would give a pod: a token of its account, bound to it and to its node.
func (k *Kube) As(t testing.TB, pod *corev1.Pod) *rest.Config {
	t.Helper()
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Spec.ServiceAccountName}}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID},
	}}
	must(t, k.Client.SubResource("token").Create(t.Context(), account, request))
	access := rest.AnonymousClientConfig(k.Config)
	access.BearerToken = request.Status.Token
	return access
}

// Witness stands between a pod and the API server. Any refusal fails the test, also one that the program would hide.
type Witness struct {
	// Kubeconfig is the path of a file with the pod's token and namespace.
	Kubeconfig string

	// requests maps a method and a path to whether it was ever refused.
	requests sync.Map
	revoked  atomic.Bool
}

// Witness gives a program the access of a pod.
func (k *Kube) Witness(t testing.TB, pod *corev1.Pod) *Witness {
	t.Helper()
	w, proxy := &Witness{}, k.proxy(t)
	proxy.ModifyResponse = func(reply *http.Response) error {
		request := reply.Request.Method + " " + reply.Request.URL.Path
		if refused := reply.StatusCode == http.StatusForbidden || reply.StatusCode == http.StatusUnauthorized; !refused {
			w.requests.LoadOrStore(request, false)
		} else if !w.revoked.Load() {
			if before, _ := w.requests.Swap(request, true); before != true {
				t.Errorf("%s was refused %s: %s", pod.Spec.ServiceAccountName, request, reply.Status)
			}
		}
		return nil
	}
	w.Kubeconfig = serveAPI(t, proxy, k.As(t, pod).BearerToken, pod.Namespace)
	return w
}

// Asked reports whether a request, such as "GET /api/v1/pods", has been answered.
func (w *Witness) Asked(request string) bool {
	_, seen := w.requests.Load(request)
	return seen
}

// Revoked says that the account is about to be deleted, so that refusals are right from now on.
func (w *Witness) Revoked() { w.revoked.Store(true) }
