package promfind

import (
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

// Probe asks a server for container metrics, also for those of some running pods. It fails if they can't be used.
type Probe func(ctx context.Context, url string, via http.RoundTripper, pods []string) (Answer, error)

// Answer is what a server has.
type Answer struct {
	// History is how far back its container metrics are known to reach.
	History time.Duration
	// KnowsPods is true if it has any of the pods. One that has none may serve another cluster.
	KnowsPods bool
}

func (a Answer) betterThan(b Answer) bool {
	if a.KnowsPods != b.KnowsPods {
		return a.KnowsPods
	}
	return a.History > b.History
}

// Search is what Find works with.
type Search struct {
	Kube *rest.Config
	// Namespace is the kubeconfig's.
	Namespace string
	Probe     Probe
	// Timeout is how long each Service has to answer. All are asked at once.
	Timeout time.Duration
}

// Found is a query API, and the way to it.
type Found struct {
	Candidate
	// URL leads through the API server, and works only with Via.
	URL string
	Via http.RoundTripper
	// Others would have served too.
	Others []string
}

// Find returns the Service that has this cluster's container metrics for the longest. Its error lists what was tried.
func Find(ctx context.Context, s Search) (Found, error) {
	via, err := newProxy(s.Kube)
	if err != nil {
		return Found{}, fmt.Errorf("set up access to Kubernetes: %w", err)
	}
	services, where, err := s.services(ctx)
	if err != nil {
		return Found{}, fmt.Errorf("list Services to find Prometheus: %w", err)
	}
	candidates := Candidates(services)
	if len(candidates) == 0 {
		return Found{}, fmt.Errorf("no Service %s looks like Prometheus, Thanos Query, VictoriaMetrics or Mimir (%d seen)", where, len(services))
	}
	tried := candidates[:min(len(candidates), mostTried)]
	answers, failures := s.probeAll(ctx, via, tried)

	best := -1
	var usable []string
	var report strings.Builder
	for i, c := range tried {
		if failures[i] != nil {
			// The proxy's URL is long, and says no more than the Service's name.
			fmt.Fprintf(&report, "\n  %s (%s): %s", c, c.Product, strings.ReplaceAll(failures[i].Error(), "Prometheus at "+via.url(c), "it"))
			continue
		}
		if usable = append(usable, c.String()); best < 0 || answers[i].betterThan(answers[best]) {
			best = i
		}
	}
	if best < 0 {
		return Found{}, fmt.Errorf("no Service %s gave container metrics; tried %d of %d:%s", where, len(tried), len(candidates), &report)
	}
	chosen := tried[best]
	return Found{chosen, via.url(chosen), via, slices.DeleteFunc(usable, func(name string) bool { return name == chosen.String() })}, nil
}

func (s Search) probeAll(ctx context.Context, via *proxy, candidates []Candidate) ([]Answer, []error) {
	pods := s.somePods(ctx)
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	answers, failures := make([]Answer, len(candidates)), make([]error, len(candidates))
	var probes sync.WaitGroup
	for i, c := range candidates {
		probes.Go(func() {
			answers[i], failures[i] = s.Probe(ctx, via.url(c), via, pods)
			if errors.Is(failures[i], context.DeadlineExceeded) {
				failures[i] = fmt.Errorf("no answer within %s: can the API server reach that port?", s.Timeout)
			}
		})
	}
	probes.Wait()
	return answers, failures
}

// somePods names running pods whose generated names no other cluster has. They only break a tie, so a failure gives none.
func (s Search) somePods(ctx context.Context) (names []string) {
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	core, err := corev1client.NewForConfig(s.Kube)
	if err != nil {
		return nil
	}
	pods, err := core.Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{Limit: 50, FieldSelector: "status.phase=Running"})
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

func (s Search) services(ctx context.Context) (all []corev1.Service, where string, err error) {
	ctx, cancel := context.WithTimeout(ctx, 3*s.Timeout)
	defer cancel()
	core, err := corev1client.NewForConfig(s.Kube)
	if err != nil {
		return nil, "", err
	}
	all, refusal := listServices(ctx, core, metav1.NamespaceAll)
	if !apierrors.IsForbidden(refusal) {
		return all, "in the cluster", refusal
	}
	var searched []string
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(append([]string{s.Namespace}, usualNamespaces...)))) {
		if some, err := listServices(ctx, core, namespace); err == nil {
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
