package applier_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	certutil "k8s.io/client-go/util/cert"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/controllers/admit"
	"github.com/tare-k8s/tare/applier/internal/endpoint"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

// servedEndpoint is one replica's endpoint, with a clock of its own and a handler that marks each pod.
type servedEndpoint struct {
	hooked
	address string
	clock   *clocktesting.FakeClock
	writes  int
}

type countedWrites struct {
	client.Writer
	count *int
}

func (w countedWrites) Create(ctx context.Context, o client.Object, opts ...client.CreateOption) error {
	*w.count++
	return w.Writer.Create(ctx, o, opts...)
}

func (w countedWrites) Update(ctx context.Context, o client.Object, opts ...client.UpdateOption) error {
	*w.count++
	return w.Writer.Update(ctx, o, opts...)
}

func (h hooked) endpointAt(address string, now time.Time) *servedEndpoint {
	e := &servedEndpoint{hooked: h, address: address, clock: clocktesting.NewFakeClock(now)}
	o := endpoint.Options{
		Webhook: h.config.Applier.Webhook, Namespace: h.config.Applier.Namespace, Exempt: []string{"kube-system"},
		Reader: h.kube.Client, Writer: countedWrites{h.kube.Client, &e.writes}, Clock: e.clock, Log: slog.New(slog.DiscardHandler),
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			request, _ := admit.Read(w, r)
			// Each review then needs a handshake.
			w.Header().Set("Connection", "close")
			admit.Allow(w, request.UID, []byte(`[{"op":"add","path":"/metadata/annotations","value":{"`+model.KeyAdmittedResources+`":"{}"}}]`))
		}),
	}
	o.Listen = address
	server, err := endpoint.New(o)
	must(h.t, err)
	equal(h.t, "ready before it runs", server.Ready() == nil, false)
	h.background(server.Start)
	return e
}

// after lets time pass, and waits for the round that follows.
func (e *servedEndpoint) after(d time.Duration) {
	testenv.Eventually(e.t, "a round to end", e.clock.HasWaiters)
	e.clock.Step(d)
	testenv.Eventually(e.t, "a round to end", e.clock.HasWaiters)
}

func (h hooked) registration() *registrationv1.MutatingWebhookConfiguration {
	var found registrationv1.MutatingWebhookConfiguration
	must(h.t, h.kube.Client.Get(h.t.Context(), client.ObjectKey{Name: h.name}, &found))
	return &found
}

// served is the certificate at an address, which the registered authorities must vouch for.
func (h hooked) served(address string) (*x509.Certificate, error) {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(h.registration().Webhooks[0].ClientConfig.CABundle)
	conn, err := tls.Dial("tcp", address, &tls.Config{RootCAs: roots})
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.ConnectionState().PeerCertificates[0], nil
}

func (h hooked) mustServe(address string) *x509.Certificate {
	h.t.Helper()
	c, err := h.served(address)
	must(h.t, err)
	return c
}

func TestAdmissionOnAReplicaThatDoesNotLead(t *testing.T) {
	h := newHooked(t)
	h.config.Applier.LeaderElect = true
	called := h.config.Applier.Webhook.Listen
	h.config.Applier.Webhook.Listen = loopbackAddress(t)
	h.start()
	testenv.Eventually(t, "a leader", func() bool {
		var leases coordinationv1.LeaseList
		must(t, h.kube.Client.List(t.Context(), &leases, client.InNamespace(h.config.Applier.Namespace)))
		return len(leases.Items) > 0
	})
	leader := h.config.Applier.Webhook.Listen
	h.config.Applier.Webhook.Listen = called
	h.serve(h.row("app", weekOf(200, 300*mi)))
	h.create(h.newPod(asDeclared))
	h.awaitAction("web", "admission applied ok")
	equal(t, "one certificate for both", h.mustServe(leader).Equal(h.mustServe(called)), true)
}

func TestAdmissionCertificateRotates(t *testing.T) {
	h := newHooked(t)
	// The API server's clock is real, so the replicas start in the past and catch up.
	const age = 250 * 24 * time.Hour
	a, b := h.endpointAt(h.config.Applier.Webhook.Listen, time.Now().Add(-age)), h.endpointAt(loopbackAddress(t), time.Now().Add(-age))
	a.after(time.Minute)
	b.after(time.Minute)
	h.awaitProbe(true)
	first := h.mustServe(a.address)
	check := func(when string, aRenewed, bRenewed bool) {
		t.Helper()
		equal(t, when+": a has a new certificate", !h.mustServe(a.address).Equal(first), aRenewed)
		equal(t, when+": b has a new certificate", !h.mustServe(b.address).Equal(first), bRenewed)
	}
	check("after the race to make one", false, false)

	a.after(age - 2*time.Hour)
	b.after(age - 2*time.Hour)
	check("with the next authority registered", false, false)
	equal(t, "called before the change", h.probe(), true)
	a.after(90 * time.Minute)
	check("while b lags", true, false)
	h.awaitProbe(true)
	b.after(90 * time.Minute)
	check("at the end", true, true)
	equal(t, "one certificate for both", h.mustServe(a.address).Equal(h.mustServe(b.address)), true)
}

func TestAdmissionRegistrationIsRepaired(t *testing.T) {
	h := newHooked(t)
	e := h.endpointAt(h.config.Applier.Webhook.Listen, time.Now())
	e.after(time.Minute)
	right, writes := h.registration(), e.writes
	hook := right.Webhooks[0]
	equal(t, "failurePolicy", *hook.FailurePolicy, registrationv1.Ignore)
	equal(t, "a time-out of at most 3 s", *hook.TimeoutSeconds <= 3, true)
	equal(t, "sideEffects", *hook.SideEffects, registrationv1.SideEffectClassNoneOnDryRun)
	equal(t, "namespaceSelector", metav1.FormatLabelSelector(hook.NamespaceSelector), "kubernetes.io/metadata.name notin (kube-system)")
	e.after(time.Minute)
	equal(t, "writes while all is right", e.writes, writes)

	damaged := right.DeepCopy()
	damaged.Webhooks[0].FailurePolicy, damaged.Webhooks[0].NamespaceSelector, damaged.Webhooks[0].ClientConfig.CABundle = new(registrationv1.Fail), nil, nil
	must(t, h.kube.Client.Update(t.Context(), damaged))
	e.after(time.Minute)
	equal(t, "repair", cmp.Diff(right.Webhooks, h.registration().Webhooks), "")

	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: h.config.Applier.Namespace, Name: h.name}}
	must(t, h.kube.Client.Patch(t.Context(), secret, client.RawPatch(types.MergePatchType, []byte(`{"stringData":{"tls.key":"lost"}}`))))
	must(t, h.kube.Client.Delete(t.Context(), right))
	e.after(time.Minute)
	h.awaitProbe(true)
}

func TestAdmissionWithAMountedCertificate(t *testing.T) {
	h := newHooked(t)
	dir := t.TempDir()
	h.config.Applier.Webhook.CertDir = dir
	_, err := endpoint.New(endpoint.Options{Webhook: h.config.Applier.Webhook})
	equal(t, "an empty folder is an error", err != nil, true)
	mount := func() (chain []byte) {
		chain, key, err := certutil.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
		must(t, err)
		must(t, os.WriteFile(filepath.Join(dir, "tls.crt"), chain, 0o600))
		must(t, os.WriteFile(filepath.Join(dir, "tls.key"), key, 0o600))
		return chain
	}

	// Without ca.crt the field is cert-manager's.
	injected := h.registration()
	injected.Webhooks[0].ClientConfig.CABundle = mount()
	must(t, h.kube.Client.Update(t.Context(), injected))
	e := h.endpointAt(h.config.Applier.Webhook.Listen, time.Now())
	h.awaitProbe(true)

	renewed := mount()
	must(t, os.WriteFile(filepath.Join(dir, "ca.crt"), renewed, 0o600))
	e.after(time.Minute)
	equal(t, "caBundle is ca.crt", bytes.Equal(h.registration().Webhooks[0].ClientConfig.CABundle, renewed), true)
	testenv.Eventually(t, "the new certificate to be served", func() bool { _, err := h.served(e.address); return err == nil })
	h.awaitProbe(true)
	err = h.kube.Client.Get(t.Context(), client.ObjectKey{Namespace: h.config.Applier.Namespace, Name: h.name}, &corev1.Secret{})
	equal(t, "no Secret", apierrors.IsNotFound(err), true)
}
