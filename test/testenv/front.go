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
	"testing"

	"k8s.io/client-go/rest"
)

var silent = log.New(io.Discard, "", 0)

// Front returns the path of an administrator's kubeconfig, whose requests go to handle. That may pass them on to server.
func (k *Kube) Front(t testing.TB, handle func(w http.ResponseWriter, r *http.Request, server http.Handler)) string {
	t.Helper()
	server := k.proxy(t)
	return serveAPI(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, server) }), k.Config.BearerToken, "default")
}

// proxy leads to the API server, and adds no credentials.
func (k *Kube) proxy(t testing.TB) *httputil.ReverseProxy {
	t.Helper()
	target, err := url.Parse(k.Config.Host)
	must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(k.Config))
	must(t, err)
	proxy.FlushInterval, proxy.ErrorLog = -1, silent
	return proxy
}

// serveAPI returns the path of a kubeconfig that leads to the handler.
func serveAPI(t testing.TB, handler http.Handler, token, namespace string) string {
	t.Helper()
	// A client sends its token only over TLS.
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2, server.Config.ErrorLog = true, silent
	server.StartTLS()
	t.Cleanup(server.Close)

	path, authority := filepath.Join(t.TempDir(), "kubeconfig"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	must(t, writeKubeconfig(path, server.URL, authority, token, namespace))
	return path
}
