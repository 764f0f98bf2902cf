package heal

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/applier/internal/podsize"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// mostRestarts ends the nudges, since each also resets the kubelet's back-off.
const mostRestarts = 5

// raises follows each raise until it has reached the pod's own cgroup. The kubelet (1.34) moves that
// only when it resizes a running container. One that was down comes back with the new limit, and its
// status says so, but it is still killed at the pod's old one. So it gets a nudge: 1 MiB more, while it runs.
type raises map[string]podsize.Raise

// inForce forgets a raise that has arrived, and returns the limit at which the container would be killed.
func (rs raises) inForce(status *corev1.ContainerStatus, shown model.Bytes) model.Bytes {
	r, open := rs[status.Name]
	if !open || status.State.Running != nil && r.Sent > 0 && status.RestartCount == r.SentIn && shown >= r.Sent {
		delete(rs, status.Name)
		return shown
	}
	return min(shown, r.From)
}

// nudge proposes one, if this run of the container still needs it, and reports whether it did.
func (rs raises) nudge(p *guard.Proposal, c *guard.Change, status *corev1.ContainerStatus) bool {
	r, open := rs[c.Name]
	switch {
	case !open || c.To != c.From:
	case status.RestartCount-r.Restarts > mostRestarts:
		c.Note(guard.Skip(model.CodeNeedsRestart, "the kubelet keeps the pod at its old memory limit: delete the pod, and its replacement gets the raised one"))
	case status.State.Running != nil && (r.Sent == 0 || r.SentIn != status.RestartCount || c.From.Limits.Memory < r.Sent):
		p.SetLimit(c, model.Memory, (c.From.Limits.Memory + model.MiB).Amount())
		return true
	}
	return false
}

// track notes a raise or a nudge that is about to be written.
func (rs raises) track(p *guard.Proposal, c *guard.Change, status *corev1.ContainerStatus) {
	if c.To.Limits.Memory <= c.From.Limits.Memory {
		return
	}
	unlimited := slices.ContainsFunc(p.Containers, func(c guard.Change) bool { return c.To.Limits.Memory == 0 })
	// Either the pod's cgroup has no limit, or the kubelet moves it as it restarts the container.
	if unlimited || c.RestartsOnResize[model.Memory] {
		delete(rs, c.Name)
		return
	}
	r, open := rs[c.Name]
	// An earlier try, which a quota refused, has not moved the limit.
	if !open || r.From == c.From.Limits.Memory {
		r = podsize.Raise{From: c.From.Limits.Memory, Restarts: status.RestartCount}
	}
	if status.State.Running != nil {
		r.Sent, r.SentIn = c.To.Limits.Memory, status.RestartCount
	}
	rs[c.Name] = r
}
