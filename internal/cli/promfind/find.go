package promfind

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

// mostTried bounds the queries in a cluster where every team runs a Prometheus.
const mostTried = 30

// usualNamespaces are searched by a user who may not list Services everywhere.
var usualNamespaces = []string{"monitoring", "prometheus", "observability", "thanos", "mimir", "victoria-metrics", "default"}

// Probe asks a server how far back its container metrics are known to reach, and whether it has any of some running pods.
// One that has none may serve another cluster. It fails if the metrics can't be used.
type Probe func(ctx context.Context, url string, via http.RoundTripper, pods []string) (history time.Duration, knowsPods bool, err error)

// Search is what Find works with.
type Search struct {
	Kube *rest.Config
	// Namespace is the kubeconfig's.
	Namespace string
	Probe     Probe
	// Timeout is how long each Service has to answer. All are asked at once.
	Timeout time.Duration

	core *corev1client.CoreV1Client
}

// Found is a query API, and the way to it.
type Found struct {
	Candidate
	// URL works only with Via. Through says which way that goes.
	URL, Through string
	Via          http.RoundTripper
	// Others would have served too.
	Others []string
}

// attempt is a way to a query API, and what came of it.
type attempt struct {
	Found
	history   time.Duration
	knowsPods bool
	err       error
}

func (a *attempt) betterThan(b *attempt) bool {
	if a.knowsPods != b.knowsPods {
		return a.knowsPods
	}
	return a.history > b.history
}

// Find returns the Service that has this cluster's container metrics for the longest. Its error lists what was tried.
func Find(ctx context.Context, s Search) (Found, error) {
	all, where, err := s.attempts(ctx)
	if err != nil {
		return Found{}, err
	}
	tried := all[:min(len(all), mostTried)]
	s.probeAll(ctx, tried)

	var best *attempt
	var usable []string
	var report strings.Builder
	for i := range tried {
		a := &tried[i]
		if a.err != nil {
			// The proxy's URL is long, and says no more than the Service's name.
			fmt.Fprintf(&report, "\n  %s (%s): %s", a.Candidate, a.Product, strings.ReplaceAll(a.err.Error(), "Prometheus at "+a.URL, "it"))
			continue
		}
		if usable = append(usable, a.String()); best == nil || a.betterThan(best) {
			best = a
		}
	}
	if best == nil {
		return Found{}, fmt.Errorf("no Service %s gave container metrics; tried %d of %d:%s", where, len(tried), len(all), &report)
	}
	best.Others = slices.DeleteFunc(usable, func(name string) bool { return name == best.String() })
	return best.Found, nil
}

// attempts lists the ways that are worth a query, the likeliest first, and says where it looked.
func (s *Search) attempts(ctx context.Context) (all []attempt, where string, err error) {
	via, err := newProxy(s.Kube)
	if err == nil {
		s.core, err = corev1client.NewForConfig(s.Kube)
	}
	if err != nil {
		return nil, "", fmt.Errorf("set up access to Kubernetes: %w", err)
	}
	services, where, err := s.services(ctx)
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, "", fmt.Errorf("list Services to find Prometheus: %w", err)
	}
	candidates := Candidates(services)
	switch isOpenShift, way, why := s.openShift(ctx); {
	case isOpenShift:
		first := attempt{Found: Found{Candidate: querier}, err: why}
		if why == nil {
			first.URL, first.Via, first.Through = way.url(), way, "its Route "+way.host+", with the kubeconfig's token"
		}
		all, candidates, where = append(all, first), slices.DeleteFunc(candidates, ofOpenShift), cmp.Or(where, "of OpenShift")
	case err != nil:
		return nil, "", fmt.Errorf("list Services to find Prometheus: %w", err)
	case len(candidates) == 0:
		return nil, "", fmt.Errorf("no Service %s looks like Prometheus, Thanos Query, VictoriaMetrics or Mimir (%d seen)", where, len(services))
	}
	for _, c := range candidates {
		all = append(all, attempt{Found: Found{Candidate: c, URL: via.url(c), Via: via, Through: "the API server"}})
	}
	return all, where, nil
}

// probeAll spares the attempts that have already failed.
func (s *Search) probeAll(ctx context.Context, attempts []attempt) {
	pods := s.somePods(ctx)
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	var probes sync.WaitGroup
	for i := range attempts {
		if a := &attempts[i]; a.err == nil {
			probes.Go(func() {
				if a.history, a.knowsPods, a.err = s.Probe(ctx, a.URL, a.Via, pods); errors.Is(a.err, context.DeadlineExceeded) {
					a.err = fmt.Errorf("no answer within %s: can it be reached through %s?", s.Timeout, a.Through)
				}
			})
		}
	}
	probes.Wait()
}

// somePods names running pods whose generated names no other cluster has. They only break a tie, so a failure gives none.
func (s *Search) somePods(ctx context.Context) (names []string) {
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	pods, err := s.core.Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{Limit: 50, FieldSelector: "status.phase=Running"})
	if err != nil {
		return nil
	}
	for _, pod := range pods.Items {
		if pod.GenerateName != "" && pod.Labels[appsv1.StatefulSetPodNameLabel] == "" {
			names = append(names, pod.Name)
		}
	}
	return names
}

func (s *Search) services(ctx context.Context) (all []corev1.Service, where string, err error) {
	ctx, cancel := context.WithTimeout(ctx, 3*s.Timeout)
	defer cancel()
	all, refusal := listServices(ctx, s.core, metav1.NamespaceAll)
	if !apierrors.IsForbidden(refusal) {
		return all, "in the cluster", refusal
	}
	var searched []string
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(append([]string{s.Namespace}, usualNamespaces...)))) {
		if some, err := listServices(ctx, s.core, namespace); err == nil {
			all, searched = append(all, some...), append(searched, namespace)
		} else if !apierrors.IsForbidden(err) {
			return nil, "", err
		}
	}
	if len(searched) == 0 {
		return nil, "", refusal
	}
	return all, "in the namespaces that this user may list (" + strings.Join(searched, ", ") + ")", nil
}

func listServices(ctx context.Context, core corev1client.ServicesGetter, namespace string) (all []corev1.Service, err error) {
	for options := (metav1.ListOptions{Limit: 1000}); ; {
		page, err := core.Services(namespace).List(ctx, options)
		if err != nil {
			return nil, err
		}
		if all, options.Continue = append(all, page.Items...), page.Continue; page.Continue == "" {
			return all, nil
		}
	}
}
