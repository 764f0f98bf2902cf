package decide

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/tare-k8s/tare/internal/config/pricefile"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/cost"
	"github.com/tare-k8s/tare/recommender/internal/history"
)

// billed is a workload with its rows, as it enters the bill.
type billed struct {
	rows []model.Recommendation
	// template is its newest or its next pod.
	template *model.Pod
}

// draft is a bill that lacks the plans of its pods.
type draft struct {
	cost.Input
	// billed is parallel to the Workloads.
	billed []billed
}

// draftBill gives the workloads of some rows their sizes in each scenario. It is the last use of their hours, which it frees.
func (c *cluster) draftBill(all []model.Recommendation, prices *pricefile.List, partial bool) *draft {
	in := &draft{Input: cost.Input{At: c.at, Prices: prices, Nodes: c.nodes, Autoscaled: c.autoscaled, Namespaces: map[string]labels.Set{}}}
	if partial {
		in.Unknown = "only some namespaces were read, and the others' pods need nodes too: leave out --namespace"
	}
	for name, ns := range c.namespaces {
		in.Namespaces[name] = labels.Merge(ns.Labels, labels.Set{"kubernetes.io/metadata.name": name})
	}
	for hour := range in.Observed {
		in.Observed[hour] = c.history.Observed(hour + 1)
	}
	sizer := c.newSizer(len(c.replicas), !partial && len(c.nodes) > 0)
	anyFixed := slices.ContainsFunc(c.nodes, func(n *model.Node) bool { return !c.autoscaled(n) })
	for rows := range byWorkload(all) {
		if b, w := c.billed(rows, anyFixed); len(w.Pods) > 0 {
			sizes := sizer.sizesOf(b)
			for i := range w.Pods {
				c.completePod(&w.Pods[i], b, sizes)
			}
			in.billed, in.Workloads = append(in.billed, b), append(in.Workloads, w)
		}
		for i := range rows {
			c.history.ForgetHours(history.Key{Workload: rows[i].Workload, Container: rows[i].Container})
		}
	}
	in.Steps = sizer.steps()
	return in
}

// bill prices a run's decisions, and gives each row its share.
func (c *cluster) bill(d *model.Decisions, in *draft) {
	plans := make(map[[2]string]*model.PodPlan, len(d.Pods))
	for i := range d.Pods {
		plans[[2]string{d.Pods[i].Workload.Namespace, d.Pods[i].Pod}] = &d.Pods[i]
	}
	for i, w := range in.Workloads {
		for j := range w.Pods {
			if plan := plans[[2]string{w.Namespace, w.Pods[j].Name}]; plan != nil {
				c.addPlan(&w.Pods[j], in.billed[i], plan)
			}
		}
	}
	result := cost.Estimate(&in.Input)
	d.Bill, d.Rates = result.Bill, result.Rates
	for i, b := range in.billed {
		b.divide(result.Shares[i], &in.Prices.Hourly, c.applied)
	}
}

// byWorkload yields the rows of each, from rows in name order.
func byWorkload(rows []model.Recommendation) iter.Seq[[]model.Recommendation] {
	return func(yield func([]model.Recommendation) bool) {
		for len(rows) > 0 {
			n := slices.IndexFunc(rows, func(row model.Recommendation) bool { return row.Workload != rows[0].Workload })
			if n < 0 {
				n = len(rows)
			}
			if !yield(rows[:n]) {
				return
			}
			rows = rows[n:]
		}
	}
}

// billed has no pods for a workload that runs none, and is not known to come back or to have had any of late.
func (c *cluster) billed(rows []model.Recommendation, anyFixed bool) (billed, cost.Workload) {
	b, w := billed{rows: rows}, cost.Workload{Workload: rows[0].Workload}
	longest := slices.MaxFunc(rows, func(a, b model.Recommendation) int { return cmp.Compare(a.HistoryHours, b.HistoryHours) })
	key, pods := history.Key{Workload: w.Workload, Container: longest.Container}, c.podsOfWorkload[w.Workload]
	// A Job that has run for days has a size, and is a one-off all the same.
	w.OneOff = rows[0].OneOff || len(pods) > 0 && pods[0].Controller() == model.KindJob && oneOff(pods[0])
	switch {
	case !w.OneOff:
		w.Week = c.history.Replicas(key, cost.WeekHours, c.replicas[w.Workload])
	// A bare pod that runs may go on for good.
	case anyFixed && (c.replicas[w.Workload] == 0 || w.Kind == model.KindJob):
		w.Week = c.history.OneOffReplicas(key, cost.WeekHours)
	}
	switch {
	case c.replicas[w.Workload] > 0:
		b.template = newestFirst(pods)[0]
		for _, pod := range pods {
			if pod.Active() {
				w.Pods = append(w.Pods, cost.Pod{Pod: pod})
			}
		}
	// A DaemonSet without pods has no nodes, as when their pool is scaled to zero.
	case w.Week != nil && c.next[w.Workload] != nil && w.Kind != model.KindDaemonSet:
		next := c.next[w.Workload].Pod
		// The next pod will go where the last one went.
		if next.Phase = model.Finished; len(pods) > 0 {
			next.Node = newestFirst(pods)[0].Node
		}
		b.template, w.Pods = &next, []cost.Pod{{Pod: &next}}
	}
	return b, w
}

// footprint is what the scheduler reserves for a pod with some requests. A container without one counts at its usage, since it takes room all the same.
func (b billed) footprint(pod *model.Pod, requests func(*model.Recommendation, *model.Container) model.Resources) model.Resources {
	sizes := pod.Sizes()
	for i := range sizes {
		if row := b.row(pod.Containers[i].Name); row != nil {
			sizes[i].Requests = requests(row, &pod.Containers[i])
			for _, r := range model.AllResources {
				sizes[i].Requests.Set(r, cmp.Or(sizes[i].Requests.Get(r), max(row.Usage[r].Used, 0)))
			}
		}
	}
	return pod.Footprint(sizes)
}

func (b billed) row(container string) *model.Recommendation {
	for i := range b.rows {
		if b.rows[i].Container == container {
			return &b.rows[i]
		}
	}
	return nil
}

func asItRuns(_ *model.Recommendation, c *model.Container) model.Resources { return c.Current.Requests }

func (c *cluster) completePod(pod *cost.Pod, b billed, sizes *cost.Sizes) {
	pod.Requests, pod.Sizes, pod.Resident = b.footprint(pod.Pod, asItRuns), sizes, resident(pod.Pod)
	if !pod.Resident {
		pod.Pinned = c.pinned(pod.Pod)
	}
}

func (c *cluster) addPlan(pod *cost.Pod, b billed, plan *model.PodPlan) {
	targets := map[string]model.Resources{}
	for _, container := range plan.Containers {
		for _, r := range model.AllResources {
			pod.Used.Set(r, pod.Used.Get(r)+max(container.Usage[r].Used, 0))
		}
		targets[container.Name] = container.Target.Requests
	}
	// A DaemonSet's pod has the size for its own node.
	if pod.Resident && c.calibrated() {
		own, target := *pod.Sizes, b.footprint(pod.Pod, func(row *model.Recommendation, _ *model.Container) model.Resources { return targets[row.Container] })
		for _, s := range []cost.Scenario{cost.Evicting, cost.Decoupled, cost.Burstable, cost.Applied} {
			if own[s].Now == own[cost.Applied].Now {
				own[s] = cost.Size{Now: target}
			}
		}
		pod.Sizes = &own
	}
}

// pinned says why no autoscaler would move a pod; it is zero if one would.
func (c *cluster) pinned(pod *model.Pod) model.Bound {
	safe, _ := pod.Lookup(model.KeySafeToEvict)
	ranking, _ := c.subject(pod).Lookup(model.KeyEvictionRanking)
	unknownSize := len(c.namespace(pod.Namespace).Missing) > 0 && pod.Footprint(pod.Sizes()) == model.Resources{}
	switch {
	case pod.Budget != "":
		return model.Bound{Code: model.CodeBudget, Object: pod.Namespace + "/" + pod.Budget}
	case pod.Pauses(model.KeyDoNotDisrupt), strings.EqualFold(safe, "false"), len(pod.Owners) == 0 && !strings.EqualFold(safe, "true"),
		model.Ranking(ranking) == model.RankNoEviction, unknownSize:
		return model.Bound{Code: model.BoundPinnedPod, Object: pod.Namespace + "/" + pod.Name}
	}
	return model.Bound{}
}

// divide shares a workload's money among its containers: the cost by their requests, and the saving by how far those change.
func (b billed) divide(share cost.Share, prices *model.PerResource[float64], applied func(*model.Recommendation) model.Resources) {
	worth := func(r model.Resources) float64 {
		return cmp.Or(prices[model.CPU], 1)*float64(r.CPU)/float64(model.Core) + cmp.Or(prices[model.Memory], 1)*float64(r.Memory)/float64(model.GiB)
	}
	split := func(money float64, weigh func(*model.Recommendation) float64, into func(*model.Recommendation) *float64) {
		var total float64
		for i := range b.rows {
			total += weigh(&b.rows[i])
		}
		for i := range b.rows {
			if *into(&b.rows[i]) = money / float64(len(b.rows)); total > 0 {
				*into(&b.rows[i]) = money * weigh(&b.rows[i]) / total
			}
		}
	}
	split(share.Cost, func(row *model.Recommendation) float64 { return worth(row.Current.Requests) },
		func(row *model.Recommendation) *float64 { return &row.MonthlyCost })
	split(share.Saving, func(row *model.Recommendation) float64 {
		if share.Saving < 0 {
			return worth(applied(row).Beyond(row.Current.Requests))
		}
		return worth(row.Current.Requests.Beyond(applied(row)))
	}, func(row *model.Recommendation) *float64 { return &row.MonthlySaving })
}
