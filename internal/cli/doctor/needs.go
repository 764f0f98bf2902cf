package doctor

import (
	"slices"
	"strings"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
)

// need is the rights that one feature of a component takes.
type need struct {
	what string
	// without is the status if a right is missing.
	without Status
	lost    string
	rights  rights
}

// situation is what needs depend on.
type situation struct {
	*config.Config
	// uses has the rights that the chart grants for each use.
	uses map[string]rights
	// applying lists the namespaces that opted in.
	applying []string
	// serving is the status of a missing right that only a long-running command needs.
	// It is Fail for an account, and Warn for a person, who may only mean to scan.
	serving Status
	// registered is true if the cluster has Tare's webhook.
	registered bool
	// hasVPA and hasHardware say whether those CRDs are installed.
	hasVPA, hasHardware bool
}

// runs reports whether something that is switched on takes a component.
func (s situation) runs(part component) bool {
	switch part {
	case asApplier:
		return s.Sizing.Mode == model.ModeApply || len(s.applying) > 0 || s.Applier.Webhook.On() || s.Sizing.Evict || s.Applier.DecoupleHPAs ||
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
	inventory := slices.Concat(s.uses["inventory"], when(s.hasVPA, s.uses["vpas"]...)).in(chosen...)
	return slices.Concat([]need{
		{"inventory", Fail, "`tare collect` and `tare scan` stop with an error.", inventory.with(right{verbs: "list"})},
		{"watching", s.serving, "A long-running collector's inventory lags. `tare scan` doesn't watch.", inventory.with(right{verbs: "watch"})},
		{"budgets", Warn, "The bill may count on a node that a disruption budget keeps.", s.uses["budgets"].in(chosen...).with(right{verbs: "list watch"})},
		{"owners", Warn, "Chains of owners end at these kinds, and their labels are unknown.", s.uses["owners"].in(chosen...).with(right{verbs: "list watch"})},
		{"autoscaler detection", Warn, "A Cluster Autoscaler that runs outside the cluster goes unnoticed.", s.uses["autoscalerDetection"]},
	}, when(s.hasHardware, need{
		"hardware", either(s.Power.Enabled, Warn, Info), "Nodes' hardware and caps are known only from their labels.", slices.Concat(s.uses["readHardware"], s.uses["readCaps"]),
	}))
}

func (s situation) applierNeeds() []need {
	resizing := need{"resizing", Info, "A pod that opts in with tare.sh/mode would not be resized.", s.uses["resizing"]}
	switch {
	case s.Sizing.Mode == model.ModeApply:
		resizing.without, resizing.lost = Fail, "No pod is resized."
	case len(s.applying) > 0:
		resizing = need{"resizing", s.serving, "No pod is resized, though these namespaces opted in.", s.uses["resizing"].in(s.applying...)}
	}
	writes := s.runs(asApplier)
	return slices.Concat([]need{
		{"reading", s.serving, "The applier doesn't start.", s.uses["inventory"].in()},
		{"owners", Warn, "The applier can't see the settings on these kinds.", s.uses["owners"]},
		resizing,
	},
		when(s.hasVPA, need{"VPAs", either(writes, s.serving, Warn), "The applier can't tell which pods a VPA manages, and sizes none.", s.uses["vpas"]}),
		when(s.Applier.LeaderElect, need{"leader election", s.serving, "No replica leads, so nothing is applied.", s.uses["leaderElection"]}),
		when(writes, need{"events", Warn, "Changes show in tare.actions, but not as Events.", s.uses["events"].in(when(s.Sizing.Mode != model.ModeApply, s.applying...)...)}),
	)
}

func (s situation) featureNeeds() []need {
	w, x, q := s.Applier.Webhook, s.Placement.Extender, s.QoS.ConfigMap
	loopback := strings.HasPrefix(x.Listen, "127.") || strings.HasPrefix(x.Listen, "localhost:") || strings.HasPrefix(x.Listen, "[::1]:")
	ownCertificate := x.CertDir == "" && x.Mutual(loopback)
	webhook := slices.Concat(s.uses["webhook"], when(w.CertDir == "", s.uses["webhookCertificate"]...)).with(right{name: w.Name})
	reservations := slices.Concat(s.uses["liveObjects"].on("pods"), s.uses["reservations"])
	return slices.Concat(
		when(w.On() || s.registered, need{"webhook", either(w.On(), Fail, Warn), "No pod is sized at admission.", webhook}),
		when(s.Sizing.Evict,
			need{"eviction", Fail, "No pod is evicted from a node that doesn't fit.", s.uses["eviction"]},
			need{"pool growth", Warn, "A pod is evicted only to room that exists, never in the hope of a new node.", s.uses["poolGrowth"]},
			need{"volumes", Warn, "No pod with a persistent volume is evicted.", s.uses["volumes"]}),
		when(s.Applier.DecoupleHPAs, need{"HPA decoupling", Fail, "No HPA is decoupled, so its pods keep their declared requests.", s.uses["hpaDecoupling"]}),
		when(s.Applier.LoadTaint.Enabled, need{"load taint", Fail, "No node is tainted.", s.uses["loadTaint"]}),
		when(s.Power.Enabled, need{"power", Fail, "No node is labelled or capped.", slices.Concat(s.uses["liveObjects"].on("nodes"), s.uses["power"])}),
		when(s.QoS.Enabled,
			need{"qos", Fail, "No pod gets a QoS level.", slices.Concat(s.uses["qos"], s.uses["qosPolicies"].in(q.Namespace).with(right{name: q.Name}))},
			need{"qos backup", Warn, "After a restart with invalid policies, none are in force.", s.uses["qosBackup"]}),
		when(s.Placement.Enabled, need{"placement", Fail, "ResourcePolicies are not followed.", s.uses["placement"]}),
		when(x.Listen != "", need{"extender", Fail, "The scheduler's extender doesn't answer.",
			slices.Concat(when(s.Placement.Enabled, reservations...), when(ownCertificate, s.uses["extenderCertificate"]...))}),
	)
}

func (s situation) agentNeeds() []need {
	nodes := s.uses["ownNode"]
	if s.Agent.Mode == config.AgentPool {
		nodes = s.uses["poolOfNodes"]
	}
	return slices.Concat(
		[]need{{"twins", Fail, "The agent never becomes ready.", slices.Concat(nodes, s.uses["readTwins"])}},
		when(s.hasHardware, need{"hardware", either(s.Power.Enabled, Fail, Warn), "Its node's hardware is not published.", s.uses["publishHardware"]}),
		when(s.Power.Enabled, need{"power", Fail, "The caps in force go unreported.", s.uses["reportCaps"]}),
		when(s.Power.Enabled && s.Power.Policy == config.PolicyPodCaps, need{"pod caps", Fail, "No pod's GPU is capped.", s.uses["podCaps"]}),
		when(s.Agent.Suppression.Enabled, need{"suppression", Fail, "No pod is held back.", s.uses["suppression"]}),
	)
}
