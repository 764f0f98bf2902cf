package fit

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// index spares a search a look at every pod and node. It is filled when it is asked.
type index struct {
	// labelled has the bindings with each label, and avoiding those whose anti-affinity asks for it. The zero label stands for any.
	labelled, avoiding map[domain][]int32
	bindings           int
	topologies         map[string]*topology
}

// topology is the nodes by their value of one label.
type topology struct {
	domains [][]*corev1.Node
	places  map[string]int
	nodes   int
}

func (c *Cluster) indexed() *index {
	ix := &c.index
	if ix.labelled == nil {
		ix.labelled, ix.avoiding, ix.topologies = map[domain][]int32{}, map[domain][]int32{}, map[string]*topology{}
	}
	for ; ix.bindings < len(c.bindings); ix.bindings++ {
		pod := c.bindings[ix.bindings].Rules
		if pod == nil {
			continue
		}
		for key, value := range pod.pod.Labels {
			ix.labelled[domain{key, value}] = append(ix.labelled[domain{key, value}], int32(ix.bindings))
		}
		for _, t := range pod.antiAffinity {
			for _, label := range ix.anchors(t.pods) {
				ix.avoiding[label] = append(ix.avoiding[label], int32(ix.bindings))
			}
		}
	}
	return ix
}

// anchors are labels of which each pod that a selector matches has one: the rarest such, or else the zero label.
func (ix *index) anchors(selector labels.Selector) []domain {
	requirements, matchesAny := selector.Requirements()
	if !matchesAny {
		return nil
	}
	best, fewest := []domain{{}}, -1
	for _, r := range requirements {
		if op := r.Operator(); op != selection.In && op != selection.Equals && op != selection.DoubleEquals {
			continue
		}
		var anchors []domain
		bindings := 0
		for _, value := range r.ValuesUnsorted() {
			anchors, bindings = append(anchors, domain{r.Key(), value}), bindings+len(ix.labelled[domain{r.Key(), value}])
		}
		if fewest < 0 || bindings < fewest {
			best, fewest = anchors, bindings
		}
	}
	return best
}

// candidates are the bindings that a selector may match.
func (ix *index) candidates(selector labels.Selector) (bindings []int32) {
	for _, label := range ix.anchors(selector) {
		bindings = append(bindings, ix.labelled[label]...)
		for i := 0; label == (domain{}) && i < ix.bindings; i++ {
			bindings = append(bindings, int32(i))
		}
	}
	return bindings
}

// avoiders are the bindings whose anti-affinity may match a pod with some labels.
func (ix *index) avoiders(of map[string]string) (bindings []int32) {
	for key, value := range of {
		bindings = append(bindings, ix.avoiding[domain{key, value}]...)
	}
	return append(bindings, ix.avoiding[domain{}]...)
}

// domainsOf lists the nodes of each value of a label. A spare node's own name is no domain until it is there.
func (c *Cluster) domainsOf(key string) [][]*corev1.Node {
	t := c.index.topologies[key]
	if t == nil {
		t = &topology{places: map[string]int{}}
		c.index.topologies[key] = t
		for i := 0; i < len(c.Spare) && key != corev1.LabelHostname; i++ {
			t.add(c.Spare[i], key)
		}
	}
	for ; t.nodes < len(c.nodes); t.nodes++ {
		t.add(c.nodes[t.nodes].object, key)
	}
	return t.domains
}

func (t *topology) add(node *corev1.Node, key string) {
	value, ok := node.Labels[key]
	if !ok {
		return
	}
	if _, known := t.places[value]; !known {
		t.places[value], t.domains = len(t.domains), append(t.domains, nil)
	}
	t.domains[t.places[value]] = append(t.domains[t.places[value]], node)
}
