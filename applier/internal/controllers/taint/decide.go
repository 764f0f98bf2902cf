package taint

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// The gap between the two loads per core keeps a node near one of them from flapping.
const (
	addAbove    = 1.0
	removeBelow = 0.8
)

// node is what the decision needs to know of one.
type node struct {
	name    string
	tainted bool
	// open is true if, this taint aside, an ordinary pod can be scheduled there.
	open bool
	load float64
	// noLoad says why no load may justify the taint; zero if load does count.
	noLoad model.Note
}

// change wants a node tainted or not. One whose note is a skip is not to be made.
type change struct {
	node    string
	tainted bool
	why     model.Note
}

// measured is a plan's load, or the reason why it doesn't count.
func measured(plan model.NodePlan, now time.Time, staleAfter time.Duration) (float64, model.Note) {
	if plan.Load == nil || now.Sub(plan.LoadAt) > staleAfter {
		return 0, model.Note{Code: model.CodeLoadUnknown, Text: "the node's load is unknown or old, or may be Tare's own doing"}
	}
	return *plan.Load, model.Note{}
}

// most is how many of a cluster's nodes may carry the taint.
func most(nodes, percent int) int {
	if nodes < 2 || percent == 0 {
		return 0
	}
	return max(nodes*percent/100, 1)
}

// decide lists the removals, and then the additions.
func decide(nodes []node, maxPercent int) []change {
	// A tainted node keeps its place against a busier one, or two would swap with every plan.
	nodes = slices.SortedFunc(slices.Values(nodes), func(a, b node) int {
		if a.tainted != b.tainted {
			if a.tainted {
				return -1
			}
			return 1
		}
		return cmp.Or(cmp.Compare(b.load, a.load), cmp.Compare(a.name, b.name))
	})
	slots, open := most(len(nodes), maxPercent), 0
	for _, n := range nodes {
		if n.open {
			open++
		}
	}
	var changes []change
	for _, n := range nodes {
		load := fmt.Sprintf("the load is %.2f per core", n.load)
		var against model.Note
		switch {
		case !n.tainted && (n.noLoad != model.Note{} || n.load <= addAbove):
			continue
		case n.noLoad != model.Note{}:
			against = n.noLoad
		case n.load < removeBelow:
			against = model.Note{Code: model.CodeLoadFell, Text: load}
		case n.open && open == 1:
			against = guard.Clamp(model.CodeLastNode, "%s, but no other node takes pods", load)
		case slots == 0:
			against = guard.Clamp(model.CodeTaintLimit, "%s, but at most %d of %d nodes carry the taint", load, most(len(nodes), maxPercent), len(nodes))
		default:
			if slots--; n.open {
				open--
			}
			if !n.tainted {
				changes = append(changes, change{n.name, true, model.Note{Code: model.CodeOverloaded, Text: load}})
			}
			continue
		}
		against.Skip = !n.tainted
		changes = append(changes, change{n.name, !n.tainted, against})
	}
	return changes
}
