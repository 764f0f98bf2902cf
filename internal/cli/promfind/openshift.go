package promfind

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

// querier is OpenShift's own. It asks for a token, which the API server's proxy doesn't pass on, so the way to it is its Route.
var querier = Candidate{Product: "OpenShift's Thanos querier", Namespace: "openshift-monitoring", Name: "thanos-querier", Port: 9091, TLS: true}

// byHand is how a user who can't have Tare check the Route chooses it.
const byHand = `if you trust it, pass --prometheus-url https://HOST, with the host of ` +
	"`oc get route -n openshift-monitoring thanos-querier`, and put `oc whoami -t` in TARE_PROMETHEUS_BEARER_TOKEN"

// ofOpenShift reports whether a Service belongs to the built-in monitoring, all of which needs a token.
func ofOpenShift(c Candidate) bool {
	return c.Namespace == querier.Namespace || c.Namespace == "openshift-user-workload-monitoring"
}

// platform is what the API server says of the way to the querier.
type platform struct {
	// ingress is cluster-scoped, so nobody can forge it by making a namespace of the right name.
	ingress struct {
		Spec struct{ Domain, AppsDomain string }
	}
	router struct {
		Spec struct {
			RouteAdmission struct{ NamespaceOwnership string }
		}
	}
	route struct {
		Spec struct {
			To                struct{ Name string }
			AlternateBackends []struct{}
			TLS               struct{ Termination string }
		}
		Status struct {
			Ingress []struct {
				Host, RouterName string
				Conditions       []struct{ Type, Status string }
			}
		}
	}
}

// host is the Route's, if whatever is sent there can only reach the querier.
func (p *platform) host() (string, error) {
	switch spec := p.route.Spec; {
	case spec.To.Name != querier.Name || len(spec.AlternateBackends) > 0:
		return "", errors.New("its Route leads to another Service")
	case !strings.EqualFold(spec.TLS.Termination, "reencrypt"):
		return "", errors.New("its Route doesn't re-encrypt")
	case p.router.Spec.RouteAdmission.NamespaceOwnership == "InterNamespaceAllowed":
		return "", errors.New("the router lets any namespace claim a path under its host")
	}
	for _, ingress := range p.route.Status.Ingress {
		// A Route is not admitted if another namespace had the host first.
		if ingress.RouterName != "default" || !slices.Contains(ingress.Conditions, struct{ Type, Status string }{"Admitted", "True"}) {
			continue
		}
		_, domain, _ := strings.Cut(ingress.Host, ".")
		if len(validation.IsDNS1123Subdomain(ingress.Host)) > 0 || domain == "" || domain != p.ingress.Spec.Domain && domain != p.ingress.Spec.AppsDomain {
			return "", fmt.Errorf("its host %q is not in the cluster's domain", ingress.Host)
		}
		return ingress.Host, nil
	}
	return "", errors.New("the default router has not admitted its Route")
}

// openShift returns the way to the querier, or why there is none. found is false for any other cluster.
func (s *Search) openShift(ctx context.Context) (found bool, via *route, err error) {
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	// Every user may ask which groups are served.
	if s.core.RESTClient().Get().AbsPath("/apis/route.openshift.io/v1").Do(ctx).Error() != nil {
		return false, nil, nil
	}
	host, roots, err := verifyRoute(ctx, s.Kube, s.core)
	if err != nil {
		return true, nil, fmt.Errorf("no token was sent, because %w: %s", err, byHand)
	}
	via, err = newRoute(s.Kube, host, roots)
	return true, via, err
}

// verifyRoute returns the querier's host, and the authorities that may vouch for it.
func verifyRoute(ctx context.Context, cfg *rest.Config, core *corev1client.CoreV1Client) (host string, roots *x509.CertPool, err error) {
	switch {
	case cfg.BearerToken == "" && cfg.BearerTokenFile == "" && cfg.ExecProvider == nil && cfg.AuthProvider == nil:
		return "", nil, errors.New("the kubeconfig has none, as before `oc login`")
	case cfg.Insecure || !rest.IsConfigTransportTLS(*cfg):
		return "", nil, errors.New("the kubeconfig doesn't verify the API server, which is to vouch for the Route")
	case cfg.Impersonate.UserName != "":
		return "", nil, errors.New("the kubeconfig acts as another user, and the querier would not")
	}
	var p platform
	var bundle corev1.ConfigMap
	if err := cmp.Or(
		read(ctx, core, "/apis/config.openshift.io/v1/ingresses/cluster", &p.ingress),
		read(ctx, core, "/apis/operator.openshift.io/v1/namespaces/openshift-ingress-operator/ingresscontrollers/default", &p.router),
		read(ctx, core, "/apis/route.openshift.io/v1/namespaces/"+querier.Namespace+"/routes/"+querier.Name, &p.route),
	); err != nil {
		return "", nil, fmt.Errorf("its Route can't be checked (%w)", err)
	}
	if host, err = p.host(); err != nil {
		return "", nil, err
	}
	// Without the router's own authority, a certificate from a public one still passes.
	err = read(ctx, core, "/api/v1/namespaces/openshift-config-managed/configmaps/default-ingress-cert", &bundle)
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
		return "", nil, fmt.Errorf("the router's certificate can't be read (%w)", err)
	}
	if roots, err = x509.SystemCertPool(); err != nil {
		roots = x509.NewCertPool()
	}
	roots.AppendCertsFromPEM([]byte(bundle.Data["ca-bundle.crt"]))
	return host, roots, nil
}

func read[T any](ctx context.Context, core *corev1client.CoreV1Client, path string, into *T) error {
	result := core.RESTClient().Get().AbsPath(path).SetHeader("Accept", "application/json").Do(ctx)
	if err := result.Error(); err != nil {
		return err
	}
	body, _ := result.Raw()
	return json.Unmarshal(body, into)
}
