package promfind

import (
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// service takes "name port:number... label=value... >selector=value...", where k/ stands for app.kubernetes.io/.
func service(text string) corev1.Service {
	words := strings.Fields(strings.ReplaceAll(text, "k/", "app.kubernetes.io/"))
	s := corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "m", Name: words[0], Labels: map[string]string{}}}
	s.Spec.Selector = map[string]string{}
	for _, word := range words[1:] {
		if key, value, ok := strings.Cut(word, "="); !ok {
			name, number, _ := strings.Cut(word, ":")
			port, _ := strconv.Atoi(number)
			s.Spec.Ports = append(s.Spec.Ports, corev1.ServicePort{Name: name, Port: int32(port)})
		} else if key, selects := strings.CutPrefix(key, ">"); selects {
			s.Spec.Selector[key] = value
		} else {
			s.Labels[key] = value
		}
	}
	return s
}

func TestCandidates(t *testing.T) {
	for name, c := range map[string]struct{ services, want []string }{
		"kube-prometheus-stack": {[]string{
			"prometheus-operated http-web:9090 grpc:10901 >k/name=prometheus",
			"prometheus-stack-kube-prom-prometheus reloader-web:8080 http-web:9090 app=kube-prometheus-stack-prometheus >k/name=prometheus",
			"prometheus-stack-kube-prom-alertmanager http-web:9093 >k/name=alertmanager", "alertmanager-operated http-web:9093",
			"prometheus-stack-kube-prom-operator https:443 k/name=kube-prometheus-stack-prometheus-operator",
			"prometheus-stack-kube-prom-thanos-discovery grpc:10901 http:10902 >k/name=prometheus",
			"prometheus-stack-kube-prom-coredns http-metrics:9153", "prometheus-stack-kube-prom-kubelet https-metrics:10250",
			"prometheus-grafana http-web:80 k/name=grafana", "prometheus-kube-state-metrics http:8080", "prometheus-adapter https:443",
			"prometheus-prometheus-node-exporter http-metrics:9100", "prometheus-agent-operated web:9090 >k/name=prometheus-agent",
		}, []string{"http://prometheus-stack-kube-prom-prometheus.m.svc:9090", "http://prometheus-operated.m.svc:9090"}},
		"the community chart": {[]string{
			"metrics http:80 k/name=prometheus k/component=server", "prometheus-server-headless http:80 k/name=prometheus k/component=server",
			"push http:9091 app=prometheus component=pushgateway", "prometheus-prometheus-pushgateway http:9091", "alerts http:80 app=prometheus component=alertmanager",
		}, []string{"http://metrics.m.svc:80"}},
		"Thanos": {[]string{
			"thanos-query grpc:10901 http:9090", "q http:10902 k/name=thanos k/component=query", "thanos-query-grpc grpc:10901 k/name=thanos k/component=query",
			"thanos-storegateway http:9090 k/name=thanos k/component=storegateway", "thanos-querier https-web:9091",
		}, []string{"http://q.m.svc:10902", "https://thanos-querier.m.svc:9091", "http://thanos-query.m.svc:9090"}},
		"VictoriaMetrics": {[]string{
			"vmselect-main http:8481 k/name=vmselect", "vminsert-main http:8480 k/name=vminsert", "vmagent-main http:8429 k/name=vmagent",
			"vmsingle-main http:8429 k/name=vmsingle", "vm-victoria-metrics-single-server http:8428", "vm-victoria-metrics-cluster-vmselect http:8481",
		}, []string{
			"http://vm-victoria-metrics-single-server.m.svc:8428", "http://vmsingle-main.m.svc:8429",
			"http://vm-victoria-metrics-cluster-vmselect.m.svc:8481/select/0/prometheus", "http://vmselect-main.m.svc:8481/select/0/prometheus",
		}},
		"Mimir, and not Loki": {[]string{
			"lgtm-query-frontend http-metrics:8080 grpc:9095 k/name=mimir k/component=query-frontend", "mimir-nginx http-metric:80",
			"mimir-ingester http-metrics:8080 k/name=mimir k/component=ingester", "loki-query-frontend http-metrics:3100 k/name=loki k/component=query-frontend",
		}, []string{"http://lgtm-query-frontend.m.svc:8080/prometheus", "http://mimir-nginx.m.svc:80/prometheus"}},
		"unusual ports": {[]string{"prometheus :9999", "other-prometheus grpc:10901"}, []string{"http://prometheus.m.svc:9999"}},
	} {
		var services []corev1.Service
		for _, text := range c.services {
			services = append(services, service(text))
		}
		var got []string
		for _, candidate := range Candidates(services) {
			got = append(got, candidate.DirectURL())
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
