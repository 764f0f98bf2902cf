package suppress

import "testing"

// The file's name, keys and values, and the mark on a lowered quota, are those that the first release leaves on a node.
func TestAStoredQuotaIsPutBack(t *testing.T) {
	n := newNode(t, true)
	n.put("state/cpu-quotas.json", `{"kubepods/burstable/poda-1": 200000}`)
	n.kubeletWrites(podCgroup, "5037")
	n.pods = nil
	n.pass(1, 0, 0)
	n.want("after an upgrade", podCgroup, "200000")
}
