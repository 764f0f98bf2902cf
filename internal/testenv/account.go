package testenv

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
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
	w := &Witness{Kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	target, err := url.Parse(k.Config.Host)
	must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(k.Config))
	must(t, err)
	proxy.FlushInterval, proxy.ErrorLog = -1, log.New(io.Discard, "", 0)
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
	// A client sends its token only over TLS.
	server := httptest.NewUnstartedServer(proxy)
	server.EnableHTTP2, server.Config.ErrorLog = true, proxy.ErrorLog
	server.StartTLS()
	t.Cleanup(server.Close)

	const name = "pod"
	must(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{name: {
			Server: server.URL, CertificateAuthorityData: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
		}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: k.As(t, pod).BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: pod.Namespace}},
		CurrentContext: name,
	}, w.Kubeconfig))
	return w
}

// Asked reports whether a request, such as "GET /api/v1/pods", has been answered.
func (w *Witness) Asked(request string) bool {
	_, seen := w.requests.Load(request)
	return seen
}

// Revoked says that the account is about to be deleted, so that refusals are right from now on.
func (w *Witness) Revoked() { w.revoked.Store(true) }
