package taint

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

func free(name string, load float64) node { return node{name: name, open: true, load: load} }

func tainted(name string, load float64) node {
	return node{name: name, open: true, load: load, tainted: true}
}

func closed(n node) node { n.open = false; return n }

func unknown(n node) node { n.noLoad = model.Note{Code: model.CodeLoadUnknown}; return n }

func TestDecide(t *testing.T) {
	idle := free("idle", 0)
	for name, c := range map[string]struct {
		nodes   []node
		percent int
		want    string
	}{
		"above 1 adds":                 {[]node{free("a", 1.01), free("b", 1), idle}, 100, "+a overloaded"},
		"below 0.8 removes":            {[]node{tainted("a", 0.79), tainted("b", 0.8), idle}, 100, "-a load_fell"},
		"an unknown load":              {[]node{unknown(tainted("a", 2)), unknown(free("b", 2)), idle}, 100, "-a load_unknown"},
		"the highest load first":       {[]node{free("a", 2), free("b", 3), idle}, 20, "+b overloaded, ?a taint_limit"},
		"no swap for a busier node":    {[]node{tainted("a", 0.9), free("b", 3), idle}, 20, "?b taint_limit"},
		"a removal frees its place":    {[]node{tainted("a", 0.1), free("b", 3), idle}, 20, "-a load_fell, +b overloaded"},
		"over the limit":               {[]node{tainted("a", 2), tainted("b", 3), idle}, 20, "-a taint_limit"},
		"never the last node":          {[]node{free("a", 2), free("b", 3)}, 100, "+b overloaded, ?a last_node"},
		"a cordoned one doesn't count": {[]node{free("a", 2), closed(idle)}, 100, "?a last_node"},
		"the others were cordoned":     {[]node{tainted("a", 2), closed(idle)}, 100, "-a last_node"},
		"a dedicated node":             {[]node{closed(free("a", 2)), idle}, 100, "+a overloaded"},
	} {
		var got []string
		for _, change := range decide(c.nodes, c.percent) {
			sign := "-"
			if change.why.Skip {
				sign = "?"
			} else if change.tainted {
				sign = "+"
			}
			got = append(got, fmt.Sprint(sign, change.node, " ", change.why.Code))
		}
		if got := strings.Join(got, ", "); got != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}

func TestMost(t *testing.T) {
	for _, c := range []struct{ nodes, percent, want int }{{1, 100, 0}, {2, 20, 1}, {9, 20, 1}, {10, 20, 2}, {100, 20, 20}, {10, 0, 0}} {
		if got := most(c.nodes, c.percent); got != c.want {
			t.Errorf("%d%% of %d nodes = %d, want %d", c.percent, c.nodes, got, c.want)
		}
	}
}

func TestOnlyARecentLoadCounts(t *testing.T) {
	now := time.Now()
	for name, c := range map[string]struct {
		plan model.NodePlan
		want model.Code
	}{
		"recent": {model.NodePlan{Load: new(2.0), LoadAt: now.Add(-time.Minute)}, ""},
		"old":    {model.NodePlan{Load: new(2.0), LoadAt: now.Add(-time.Hour)}, model.CodeLoadUnknown},
		"none":   {model.NodePlan{LoadAt: now}, model.CodeLoadUnknown},
	} {
		if _, noLoad := measured(c.plan, now, 15*time.Minute); noLoad.Code != c.want {
			t.Errorf("%s: %q, want %q", name, noLoad.Code, c.want)
		}
	}
}
