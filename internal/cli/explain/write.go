package explain

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/tare-k8s/tare/internal/cli/words"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/sizing"
	"github.com/tare-k8s/tare/internal/store/row"
)

// mostPods keeps the text of a workload with hundreds of replicas readable.
const mostPods = 10

// page lines up the cells of consecutive lines.
type page struct{ cells strings.Builder }

// line keeps names and reasons, which others wrote, from sending control codes to the terminal.
func (p *page) line(cells ...string) {
	for i, cell := range cells {
		cells[i] = words.Printable(cell, ' ')
	}
	p.cells.WriteString(strings.Join(cells, "\t") + "\n")
}

// WriteText writes the containers' steps, the first pods, and the actions.
func WriteText(w io.Writer, e *Explanation) error {
	var p page
	p.line(fmt.Sprintf("%s/%s/%s in cluster %s", e.Namespace, e.Kind, e.Workload, e.Cluster))
	p.line(fmt.Sprintf("Run of %s, with usage through %s", moment(e.ComputedAt), moment(e.UsageThrough)))
	if len(e.Namespaces) > 0 {
		p.line("Only " + strings.Join(e.Namespaces, ", ") + " was read. The whole cluster may have enough history to share more headroom,")
		p.line("which changes THIS HOUR: pass --all-namespaces to see.")
	}
	if e.Stale != nil {
		p.line("STALE: " + *e.Stale)
	}
	if slices.ContainsFunc(e.Actions, func(a Action) bool { return a.Outcome == model.OutcomeApplied && a.At.After(e.UsageThrough) }) {
		p.line("Current sizes are as last collected, and may not show the newest actions yet.")
	}
	for i := range e.Containers {
		p.container(&e.Containers[i])
	}
	for _, h := range e.HPAs {
		p.hpa(h.plan)
	}
	p.pods(e)
	p.actions(e.Actions)
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(out, p.cells.String()); err != nil {
		return err
	}
	return out.Flush()
}

func (p *page) container(c *Container) {
	r := c.recommendation
	p.line()
	p.line(fmt.Sprintf("Container %s: %s, mode %s, status %s", r.Container, words.Counted(r.Replicas, "replica"), r.Mode, r.Status))
	p.line()
	p.line("", "", "DECLARED", "CURRENT", "THIS HOUR", "STATIC")
	for _, res := range model.AllResources {
		p.line("", title(res)+" request", setting(res, r.Declared.Requests), setting(res, r.Current.Requests),
			setting(res, r.Admission.Requests), setting(res, r.Static))
	}
	for _, res := range model.AllResources {
		p.line("", title(res)+" limit", setting(res, r.Declared.Limits), setting(res, r.Current.Limits), setting(res, r.Admission.Limits))
	}
	p.line()
	p.line("", "", "CPU", "MEMORY", "OF THE HIGHEST REPLICA")
	for _, s := range c.Steps {
		if s.CPU != "" {
			p.line("", s.Name, s.CPU, s.Memory, s.Text)
		}
	}
	p.line()
	for _, s := range c.Steps {
		if s.CPU == "" {
			p.line("", s.Name, s.Text)
		}
	}
	if len(c.Rules)+len(c.StaticRules) == 0 {
		p.line("", "Rules", "none changed the size")
	}
	p.rules("Rule", c.Rules)
	p.rules("Rule (static)", c.StaticRules)
}

func (p *page) rules(name string, notes model.Notes) {
	for _, n := range notes {
		p.line("", name, fmt.Sprintf("%s: %s", n.Code, n.Text))
	}
}

func (p *page) pods(e *Explanation) {
	p.line()
	if len(e.Pods) == 0 {
		p.line("No pod runs on a known node.")
		return
	}
	p.line(fmt.Sprintf("Pods, each with its own base and its part of the node's headroom pool (%s)", e.Strategy))
	p.line()
	for _, r := range model.AllResources {
		p.line("", title(r)+" saturation", saturation(e.Overload[r], e.Strategy, e.evict))
	}
	for _, pod := range e.Pods[:min(len(e.Pods), mostPods)] {
		p.line()
		p.line(fmt.Sprintf("  %s on %s: %s", pod.Name, pod.Node, podSummary(&pod)))
		for _, c := range pod.Containers {
			name := "  "
			if len(e.Containers) > 1 {
				name += c.Name + " "
			}
			p.line("", name+"CPU", c.CPU)
			p.line("", name+"Memory", c.Memory)
			for _, r := range model.AllResources {
				if from, to := setting(r, c.plan.Current.Limits), setting(r, c.plan.Target.Limits); from != to {
					p.line("", name+title(r)+" limit", fmt.Sprintf("%s (from %s)", to, from))
				}
			}
			p.rules(name+"Rule", c.Rules)
		}
	}
	if more := len(e.Pods) - mostPods; more > 0 {
		p.line()
		p.line(fmt.Sprintf("  and %d more, which -o json lists", more))
	}
}

// saturation sets a resource's risk beside the saturation seen, in one sentence.
func saturation(o row.Overload, strategy string, evict bool) string {
	observed := "nothing observed yet"
	if o.Observed != nil {
		observed = fmt.Sprintf("observed %.3g%% over %.0f node-hours", 100**o.Observed, o.ObservedNodeHours)
	}
	promised := fmt.Sprintf("promised %.3g%%, %s; ", 100*o.Promised, observed)
	switch {
	case strategy != config.StrategyCalibrated:
		return fmt.Sprintf("%s; %s promises nothing", observed, strategy)
	case o.Calibrated:
		return promised + fmt.Sprintf("level %.0f of %d would have kept it over %.0f packed node-hours", *o.Multiplier, sizing.Levels-1, o.EvidenceNodeHours)
	}
	standIn := "the most in the history"
	if evict {
		standIn = "the peak of the hours ahead"
	}
	return promised + fmt.Sprintf("%s stands in, with %.0f of the %.0f node-hours of evidence needed", standIn, o.EvidenceNodeHours, o.NeededNodeHours)
}

func podSummary(pod *Pod) string {
	pool, eviction := fmt.Sprintf("a preview, as its mode is %s", pod.Mode), ""
	if pod.Pool != nil {
		size := model.Resources(*pod.Pool)
		pool = fmt.Sprintf("pool of %s and %s", amount(model.CPU, size.Get(model.CPU)), amount(model.Memory, size.Get(model.Memory)))
	}
	switch {
	case pod.Evict:
		eviction = "the node fits only without this pod"
	case pod.EvictionOrder != nil:
		eviction = fmt.Sprintf("candidate %d for eviction, as the node doesn't fit", *pod.EvictionOrder)
	}
	return words.Join("; ", pool, "eviction ranking "+string(pod.Ranking), eviction)
}

func (p *page) actions(actions []Action) {
	if actions == nil {
		return
	}
	p.line()
	if len(actions) == 0 {
		p.line("No actions are on record.")
		return
	}
	p.line("Last actions, newest first")
	p.line()
	for _, a := range actions {
		what, pod := a.Action+" "+string(a.Outcome), "-"
		if a.Code != nil && *a.Code != model.CodeOK {
			what += " (" + string(*a.Code) + ")"
		}
		if a.Pod != nil {
			pod = *a.Pod
		}
		p.line("", moment(a.At), what, pod, a.Description)
	}
}
