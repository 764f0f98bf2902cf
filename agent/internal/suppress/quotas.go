package suppress

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tare-k8s/tare/agent/internal/statefile"
	"github.com/tare-k8s/tare/internal/model"
)

const (
	// mark is the last two digits of each quota that the agent writes. The kubelet's are whole millicores, which end
	// in 00. So a quota itself tells who wrote it last: after a resize, a reload of systemd, a crash or a reboot alike.
	mark = 37
	// leastQuota is the kernel's, in microseconds.
	leastQuota = 1000
)

func (b bandwidth) ours() bool { return b.quota%100 == mark }

// lowered is the bandwidth for a limit, or the original quota if that is no higher.
func (b bandwidth) lowered(limit model.Millicores, original int64) bandwidth {
	b.quota = max(int64(limit)*b.period/1000, leastQuota)/100*100 + mark
	if original != unlimited && original <= b.quota {
		b.quota = original
	}
	return b
}

// quotas lowers cgroups' quotas and puts them back. Its only memory is a file of the kubelet's, by cgroup.
type quotas struct {
	tree tree
	file string
}

// enforce brings these cgroups to their limits, and releases all others. It returns those that are below the kubelet's quota.
func (q quotas) enforce(limits map[string]model.Millicores) (map[string]bool, error) {
	saved, err := statefile.Load[int64](q.file)
	if err != nil {
		return nil, fmt.Errorf("read the kubelet's quotas in %s: %w: repair the file, or remove it and restart the suppressed pods", q.file, err)
	}
	var failures []error
	fail := func(cgroup string, err error) bool {
		if err == nil || !q.tree.has(cgroup) {
			return false
		}
		failures = append(failures, err)
		return true
	}
	originals, read := maps.Clone(saved), map[string]bandwidth{}
	for _, cgroup := range slices.Sorted(maps.Keys(saved)) {
		if _, limited := limits[cgroup]; !limited && !fail(cgroup, q.release(cgroup, saved[cgroup])) {
			delete(originals, cgroup)
		}
	}
	for _, cgroup := range slices.Sorted(maps.Keys(limits)) {
		now, err := q.tree.bandwidth(cgroup)
		if fail(cgroup, err); err != nil {
			continue
		}
		read[cgroup] = now
		if _, known := originals[cgroup]; !now.ours() {
			originals[cgroup] = now.quota
		} else if !known {
			// The file was lost. The cgroups above or below this one still have the pod's limits.
			originals[cgroup] = unlimited
		}
	}
	if !maps.Equal(saved, originals) {
		if err := statefile.Store(q.file, originals); err != nil {
			return nil, fmt.Errorf("save the kubelet's quotas: %w: is --state-dir writable?", err)
		}
	}
	lowered := map[string]bool{}
	for _, cgroup := range slices.Sorted(maps.Keys(read)) {
		to := read[cgroup].lowered(limits[cgroup], originals[cgroup])
		lowered[cgroup] = !fail(cgroup, q.swap(cgroup, read[cgroup], to)) && to.ours()
	}
	return lowered, errors.Join(failures...)
}

// swap leaves for the next interval a quota that the kubelet wrote while the file was being saved.
func (q quotas) swap(cgroup string, from, to bandwidth) error {
	if now, err := q.tree.bandwidth(cgroup); err != nil || now != from || now == to {
		return err
	}
	return q.tree.setQuota(cgroup, to)
}

func (q quotas) release(cgroup string, original int64) error {
	now, err := q.tree.bandwidth(cgroup)
	if err != nil || !now.ours() {
		return err
	}
	return q.tree.setQuota(cgroup, bandwidth{original, now.period})
}
