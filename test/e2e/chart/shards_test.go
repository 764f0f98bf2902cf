package chart_test

import (
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
)

func TestEachShardGetsACollector(t *testing.T) {
	const url = "prometheus: {url: 'http://prometheus'}\n"
	m := render(t, url+`collector: {shards: {big: [shop, pay], "7": [batch]}}`)
	for name, want := range map[string][]string{"big": {"--shard=big", "--namespace=shop,pay"}, "7": {"--shard=7", "--namespace=batch"}} {
		spec := one[appsv1.Deployment](t, m, "Deployment/tare-collector-"+name).Spec
		if args := spec.Template.Spec.Containers[0].Args; !slices.Equal(args[len(args)-2:], want) || spec.Selector.MatchLabels["tare.sh/shard"] != name {
			t.Errorf("the shard %s has the arguments %v and the selector %v", name, args, spec.Selector)
		}
	}
	one[appsv1.Deployment](t, m, "Deployment/tare-collector")

	for values, want := range map[string]string{
		"collector: {shards: {a: [shop], b: [shop]}}":                                 "shop is in both",
		"collector: {shards: {a: [shop]}}\nconfig: {collector: {namespaces: [shop]}}": "shop is in both",
		"collector: {shards: {default: [shop]}}":                                      "default",
		"collector: {shards: {a: []}}":                                                "shards",
	} {
		if helm := template(t, url+values); helm.Wait() == 0 || !strings.Contains(helm.Stderr(), want) {
			t.Errorf("%s: %s", values, helm.Stderr())
		}
	}
}
