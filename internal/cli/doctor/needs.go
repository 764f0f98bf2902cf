package doctor

import (
	"slices"
	"strings"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
)

// right is some verbs on a resource, written as kubectl does: nodetwins.joulie.io/status.
type right struct{ verbs, resource, namespace, name string }

// need is the rights that one thing takes.
type need struct {
	what string
	// without is the status if a right is missing.
	without Status
	lost    string
	rights  []right
}

// situation is what needs depend on.
type situation struct {
	*config.Config
	// own is Tare's namespace, and applying lists the namespaces that opted in.
	own      string
	applying []string
	// serving is Fail for an account, and Warn for a person, who may only mean to scan.
	serving Status
	// registered is true if the cluster has Tare's webhook.
	registered bool
	// hasVPA and hasHardware say whether those CRDs are installed.
	hasVPA, hasHardware bool
}

const (
	twins    = "nodetwins.joulie.io"
	hardware = "nodehardwares.joulie.io"
	policies = "resourcepolicies.scheduling.sigs.x-k8s.io"
	leases   = "leases.coordination.k8s.io"
	vpas     = "verticalpodautoscalers.autoscaling.k8s.io"
	// mostNamespaces bounds the reviews.
	mostNamespaces = 10
)

var (
	globalKinds     = []string{"nodes", "namespaces"}
	namespacedKinds = []string{"pods", "limitranges", "resourcequotas", "horizontalpodautoscalers.autoscaling"}
	ownerKinds      = []string{"replicasets.apps", "deployments.apps", "statefulsets.apps", "daemonsets.apps", "jobs.batch", "cronjobs.batch"}
)

// on is the same verbs on several resources, in some namespaces or else in all.
func on(verbs string, namespaces []string, resources ...string) (rights []right) {
	if len(namespaces) == 0 {
		namespaces = []string{""}
	}
	for _, namespace := range namespaces[:min(len(namespaces), mostNamespaces)] {
		for _, resource := range resources {
			rights = append(rights, right{verbs: verbs, resource: resource, namespace: namespace})
		}
	}
	return rights
}

// keeps is the rights to one object that Tare makes, unless the chart already has.
func keeps(resource, namespace, name string) []right {
	return []right{{"get update create", resource, namespace, name}}
}

func when[T any](condition bool, values ...T) []T {
	if condition {
		return values
	}
	return nil
}

// runs reports whether something that is switched on takes a component.
func (s situation) runs(part component) bool {
	switch part {
	case asApplier:
		return s.Sizing.Mode == model.ModeApply || len(s.applying) > 0 || s.Applier.Webhook.On() || s.Sizing.Evict ||
			s.Applier.LoadTaint.Enabled || s.Power.Enabled || s.QoS.Enabled || s.Placement.Enabled
	case asAgent:
		return s.Power.Enabled || s.Agent.Suppression.Enabled
	}
	return true
}

func (s situation) needs(part component) []need {
	switch part {
	case asCollector:
		return s.collectorNeeds()
	case asApplier:
		return slices.Concat(s.applierNeeds(), s.featureNeeds())
	}
	return s.agentNeeds()
}

func (s situation) collectorNeeds() []need {
	chosen := s.Collector.Namespaces
	inventory := func(verb string) []right {
		return slices.Concat(on(verb, nil, globalKinds...), on(verb, chosen, slices.Concat(namespacedKinds, when(s.hasVPA, vpas))...))
	}
	return slices.Concat([]need{
		{"inventory", Fail, "`tare collect` and `tare scan` stop with an error.", inventory("list")},
		{"watching", s.serving, "A long-running collector's inventory lags. `tare scan` doesn't watch.", inventory("watch")},
		{"owners", Warn, "Chains of owners end at these kinds, and their labels are unknown.", on("list watch", chosen, ownerKinds...)},
		{"autoscaler detection", Warn, "A Cluster Autoscaler that runs outside the cluster goes unnoticed.",
			[]right{{"get", "configmaps", "kube-system", "cluster-autoscaler-status"}}},
	}, when(s.hasHardware, need{"hardware", either(s.Power.Enabled, Warn, Info), "Nodes' hardware is known only from their labels.", on("list watch", nil, hardware)}))
}

func (s situation) applierNeeds() []need {
	resizing := need{"resizing", Info, "A pod that opts in with tare.sh/mode would not be resized.", on("patch", nil, "pods", "pods/resize")}
	switch {
	case s.Sizing.Mode == model.ModeApply:
		resizing.without, resizing.lost = Fail, "No pod is resized."
	case len(s.applying) > 0:
		resizing = need{"resizing", s.serving, "No pod is resized, though these namespaces opted in.", on("patch", s.applying, "pods", "pods/resize")}
	}
	writes := s.runs(asApplier)
	const noStart = "The applier doesn't start."
	return slices.Concat([]need{
		{"reading", s.serving, noStart, on("list watch", nil, slices.Concat(globalKinds, namespacedKinds)...)},
		{"owners", Warn, "The applier can't see the settings on these kinds.", on("get list watch", nil, ownerKinds...)},
		resizing,
	},
		when(s.hasVPA, need{"VPAs", either(writes, s.serving, Warn), "The applier can't tell which pods a VPA manages, and sizes none.", on("list watch", nil, vpas)}),
		when(s.Applier.LeaderElect, need{"leader election", s.serving, "No replica leads, so nothing is applied.", keeps(leases, s.own, "tare-applier")}),
		when(writes, need{"events", Warn, "Changes show in tare.actions, but not as Events.", on("create patch", when(s.Sizing.Mode != model.ModeApply, s.applying...), "events")}),
	)
}

func (s situation) featureNeeds() []need {
	w, x, q := s.Applier.Webhook, s.Placement.Extender, s.QoS.ConfigMap
	loopback := strings.HasPrefix(x.Listen, "127.") || strings.HasPrefix(x.Listen, "localhost:") || strings.HasPrefix(x.Listen, "[::1]:")
	ownCertificate := x.CertDir == "" && (x.Auth == config.ExtenderAuthTLS || x.Auth == config.ExtenderAuthAuto && !loopback)
	return slices.Concat(
		when(w.On() || s.registered, need{"webhook", either(w.On(), Fail, Warn), "No pod is sized at admission.", slices.Concat(
			keeps("mutatingwebhookconfigurations.admissionregistration.k8s.io", "", w.Name), when(w.CertDir == "", keeps("secrets", s.own, w.Name)...))}),
		when(s.Sizing.Evict, need{"eviction", Fail, "No pod is evicted from a node that doesn't fit.",
			slices.Concat(on("create", nil, "pods/eviction"), keeps(leases, s.own, "tare-evictions"))},
			need{"pool growth", Warn, "A pod is evicted only to room that exists, never in the hope of a new node.",
				append(on("get", nil, "nodepools.karpenter.sh"), right{"get", "configmaps", "kube-system", "cluster-autoscaler-status"})}),
		when(s.Applier.LoadTaint.Enabled, need{"load taint", Fail, "No node is tainted.", on("patch", nil, "nodes")}),
		when(s.Power.Enabled, need{"power", Fail, "No node is labelled or capped.",
			slices.Concat(on("get patch", nil, "nodes"), on("get list watch create patch delete", nil, twins), on("patch", nil, twins+"/status"))}),
		when(s.QoS.Enabled,
			need{"qos", Fail, "No pod gets a QoS level.", append(on("patch", nil, "pods"), right{"list watch", "configmaps", q.Namespace, q.Name})},
			need{"qos backup", Warn, "After a restart with invalid policies, none are in force.", keeps("configmaps", s.own, "tare-qos-last-valid")}),
		when(s.Placement.Enabled, need{"placement", Fail, "ResourcePolicies are not followed.",
			slices.Concat(on("list watch", nil, policies), on("update", nil, policies+"/status"), on("patch", nil, "pods"))}),
		when(x.Listen != "", need{"extender", Fail, "The scheduler's extender doesn't answer.", slices.Concat(
			when(s.Placement.Enabled, append(on("get patch", nil, "pods"), keeps("configmaps", s.own, "tare-extender")...)...),
			when(ownCertificate, keeps("secrets", s.own, "tare-extender")...))}),
	)
}

func (s situation) agentNeeds() []need {
	nodeVerb := "get"
	if s.Agent.Mode == config.AgentPool {
		nodeVerb = "list"
	}
	return slices.Concat(
		[]need{{"twins", Fail, "The agent never becomes ready.", slices.Concat(on(nodeVerb, nil, "nodes"), on("list watch", nil, twins))}},
		when(s.hasHardware, need{"hardware", either(s.Power.Enabled, Fail, Warn), "Its node's hardware is not published.",
			append(on("list create", nil, hardware), on("update", nil, hardware+"/status")...)}),
		when(s.Power.Enabled, need{"power", Fail, "The caps in force go unreported.", on("patch", nil, twins+"/status")}),
		when(s.Agent.Suppression.Enabled, need{"suppression", Fail, "No pod is held back.", append(on("list watch", nil, "pods"), on("get watch", nil, "namespaces")...)}),
	)
}
