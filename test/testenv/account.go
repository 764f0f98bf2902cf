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

// PodProxy stands between a pod and the API server. Any refusal fails the test, also one that the program would hide.
type PodProxy struct {
	// Kubeconfig is the path of a file with the pod's token and namespace.
	Kubeconfig string

	// requests maps a method and a path to whether it was ever refused.
	requests sync.Map
	revoked  atomic.Bool
}

// PodProxy starts one, which gives a program the access of a pod.
func (k *Kube) PodProxy(t testing.TB, pod *corev1.Pod) *PodProxy {
	t.Helper()
	p, proxy := &PodProxy{}, k.proxy(t)
	proxy.ModifyResponse = func(reply *http.Response) error {
		request := reply.Request.Method + " " + reply.Request.URL.Path
		if refused := reply.StatusCode == http.StatusForbidden || reply.StatusCode == http.StatusUnauthorized; !refused {
			p.requests.LoadOrStore(request, false)
		} else if !p.revoked.Load() {
			if before, _ := p.requests.Swap(request, true); before != true {
				t.Errorf("%s was refused %s: %s", pod.Spec.ServiceAccountName, request, reply.Status)
			}
		}
		return nil
	}
	p.Kubeconfig = serveAPI(t, proxy, k.As(t, pod).BearerToken, pod.Namespace)
	return p
}

// Asked reports whether a request, such as "GET /api/v1/pods", has been answered.
func (p *PodProxy) Asked(request string) bool {
	_, seen := p.requests.Load(request)
	return seen
}

// Revoked says that the account is about to be deleted, so that refusals are right from now on.
func (p *PodProxy) Revoked() { p.revoked.Store(true) }
