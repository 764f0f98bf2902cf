package decide

import (
	"fmt"
	"slices"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/sizing"
	"github.com/tare-k8s/tare/recommender/internal/history"
)

const (
	// excessPercent is how far above the history's most a new image may go. The same image sets a small record now and then.
	excessPercent = 10
	// harmfulWait is the share of time spent waiting for CPU that speaks against a new image's size.
	harmfulWait = model.FullCPUWait / 4
)

// unproven reports whether a template's image has yet to run for the evidence period, which a doubt starts again.
func (c *cluster) unproven(key history.Key, t model.Template) bool {
	since := t.ImageSince
	if t.Trial.DoubtedAt.After(since) {
		since = t.Trial.DoubtedAt
	}
	return t.ImageWaiting || !since.IsZero() && !c.history.ObservedSince(key, since, c.config.ImageEvidence)
}

// tryImages watches the pods of each unproven image for a sign that the learned size doesn't suit it. The first sign stands.
func (c *cluster) tryImages() {
	for key, t := range c.tracked {
		trial := &t.template.Trial
		if !c.unproven(key, t.template) {
			*trial = model.Trial{}
			continue
		}
		pods := slices.DeleteFunc(slices.Clone(c.podsOfWorkload[key.Workload]), func(pod *model.Pod) bool {
			container := pod.Container(key.Container)
			return container == nil || container.Image != t.template.Image
		})
		if trial.Began.IsZero() {
			*trial = c.beginTrial(key, pods)
		}
		if trial.Doubt == "" {
			if trial.Doubt = c.doubt(key, t, pods); trial.Doubt != "" {
				trial.DoubtedAt = c.history.Recent().To
			}
		}
	}
}

// beginTrial notes what the history shows, before the image's own usage has become part of it.
func (c *cluster) beginTrial(key history.Key, pods []*model.Pod) model.Trial {
	trial := model.Trial{Began: c.at, Shown: c.history.BeforeRecent(key)}
	for _, pod := range pods {
		// An older pod has had its image changed in place, or is left from before a rollback.
		if pod.Created.Before(trial.Began) && pod.Created.After(c.history.Recent().From) {
			trial.Began = pod.Created
		}
	}
	return trial
}

// doubt says what speaks against the learned size in the pods of a new image; else it is empty.
func (c *cluster) doubt(key history.Key, t *tracked, pods []*model.Pod) string {
	trial := t.template.Trial
	kills := slices.Concat(t.incidents.Kills, c.history.Workload(key).Incidents.Kills)
	if slices.ContainsFunc(kills, func(k model.Kill) bool { return !k.At.Before(trial.Began) }) {
		return "a container was OOM-killed"
	}
	for _, pod := range pods {
		switch {
		case pod.Container(key.Container).Restarted && !pod.Created.Before(trial.Began):
			return pod.Name + " restarted"
		// A Pending pod waits for a node or its image, and a larger size would bring it neither.
		case pod.Phase == model.Running && !pod.Terminating && pod.ReadySince.IsZero() && c.at.Sub(pod.Created) > c.config.StartupGrace:
			return pod.Name + " is not Ready"
		case c.history.CPUWait(pod, key.Container) >= harmfulWait:
			return pod.Name + " waits for CPU"
		}
		for _, r := range model.AllResources {
			shown := sizing.RoundRequest(r, trial.Shown[r])
			if used := c.history.RecentMost(pod, key.Container, r); used > shown+shown*excessPercent/100 {
				return fmt.Sprintf("%s used %s of %s, and the most before was %s", pod.Name, r.Format(used.RoundUp(r.Step())), r, r.Format(shown))
			}
		}
	}
	return ""
}
