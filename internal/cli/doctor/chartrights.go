package doctor

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/yaml"

	"github.com/tare-k8s/tare/deploy/chart"
)

// right is some verbs on a resource, written as kubectl does: nodetwins.joulie.io/status.
type right struct{ verbs, resource, namespace, name string }

type rights []right

// chartRights has the rights of each use that the chart's rules name, and those on "owners".
// own stands for Tare's namespace.
func chartRights(own string) map[string]rights {
	var roles map[string][]struct {
		rbacv1.PolicyRule
		For []string
	}
	var values struct {
		OwnerKinds []struct {
			Group     string
			Resources []string
		}
	}
	utilruntime.Must(errors.Join(yaml.Unmarshal(chart.Rights, &roles), yaml.Unmarshal(chart.Values, &values)))

	byUse := map[string]rights{}
	add := func(use, group string, resources []string, r right) {
		for _, resource := range resources {
			kind, _, _ := strings.Cut(resource, "/")
			r.resource = schema.GroupResource{Group: group, Resource: kind}.String() + resource[len(kind):]
			byUse[use] = append(byUse[use], r)
		}
	}
	for _, role := range slices.Sorted(maps.Keys(roles)) {
		for _, rule := range roles[role] {
			r := right{verbs: strings.Join(rule.Verbs, " "), name: strings.Join(rule.ResourceNames, "")}
			if role == "applierInOwnNamespace" {
				r.namespace = own
			} else if r.name == "cluster-autoscaler-status" {
				r.namespace = "kube-system"
			}
			// Tare creates an object that it updates by name, unless the chart already has.
			if r.name != "" && slices.Contains(rule.Verbs, "update") {
				r.verbs += " create"
			}
			for _, use := range rule.For {
				add(use, rule.APIGroups[0], rule.Resources, r)
			}
		}
	}
	for _, kinds := range values.OwnerKinds {
		add("owners", kinds.Group, kinds.Resources, right{verbs: "get list watch"})
	}
	return byUse
}

// mostNamespaces bounds the reviews.
const mostNamespaces = 10

// in repeats the rights on namespaced kinds for each of some namespaces, or else for all. The others come first.
func (all rights) in(namespaces ...string) rights {
	global := func(r right) bool { return r.resource == "nodes" || r.resource == "namespaces" }
	out := slices.DeleteFunc(slices.Clone(all), func(r right) bool { return !global(r) })
	if len(namespaces) == 0 {
		namespaces = []string{""}
	}
	for _, namespace := range namespaces[:min(len(namespaces), mostNamespaces)] {
		for _, r := range all {
			if r.namespace = namespace; !global(r) {
				out = append(out, r)
			}
		}
	}
	return out
}

func (all rights) on(resource string) rights {
	return slices.DeleteFunc(slices.Clone(all), func(r right) bool { return r.resource != resource })
}

// with replaces the verbs and the name, where those of other are set.
func (all rights) with(other right) (out rights) {
	for _, r := range all {
		out = append(out, right{cmp.Or(other.verbs, r.verbs), r.resource, r.namespace, cmp.Or(other.name, r.name)})
	}
	return out
}
