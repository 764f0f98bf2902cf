package page

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store/row"
)

func written(t *testing.T, p Page) string {
	t.Helper()
	var out strings.Builder
	if err := p.Write(&out, &model.Snapshot{Hours: func(func(model.SeriesHour, error) bool) {}}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// read gives what a reader sees without scripts, with single spaces between the words.
func read(t *testing.T, p Page) string {
	t.Helper()
	_, body, _ := strings.Cut(written(t, p), "<main>")
	body, _, _ = strings.Cut(body, "</main>")
	return strings.Join(strings.Fields(regexp.MustCompile(`<[^>]*>|&nbsp;`).ReplaceAllString(body, " ")), " ")
}

// billed has a bill that falls from 1,000 to 600, of which 100 takes no resize.
func billed() Page {
	d := &model.Decisions{Bill: model.Bill{
		Currency: "EUR", Unneeded: 100, Static: 600, Steps: []model.Step{{Setting: model.StepEvict, Saving: 99.6}, {Setting: model.StepDecouple}},
		Pools: []model.PoolBill{{
			Pool: model.Pool{Name: "general", InstanceType: "m6i.xlarge", CapacityType: model.Spot}, Autoscaled: true, Price: 0.137, Source: model.PriceFromFile,
			NodesNow: 10, NodesAfter: 6, NodesAtPeak: 7, MonthlyNow: 1000, MonthlyAfter: 600, Bound: model.Bound{Code: model.BoundAntiAffinity, Object: "bank/ledger"},
		}},
	}}
	large, small := model.Resources{CPU: 2000, Memory: 4 * model.GiB}, model.Resources{CPU: 500, Memory: model.GiB}
	add := func(rec *model.Recommendation, namespace string, labels map[string]string, cost, saving float64) {
		rec.Workload.Namespace, rec.Labels, rec.MonthlyCost, rec.MonthlySaving = namespace, labels, cost, saving
		d.Workloads = append(d.Workloads, *rec)
	}
	add(sized(4, large, small), "shop", map[string]string{"team": "web"}, 400.004, 250)
	add(sized(2, large, small), "blog", map[string]string{"team": "web"}, 200, 80.5)
	add(sized(1, small, large), "bank", nil, 50, -30.5)
	return Page{Decisions: d}
}

func TestThePageTellsTheBill(t *testing.T) {
	only := func(p *Page, bound model.Bound) {
		p.Namespaces, p.Decisions.Workloads, p.Decisions.Bill.Pools[0].Bound = []string{"shop"}, p.Decisions.Workloads[:1], bound
	}
	for name, c := range map[string]struct {
		change     func(*Page, *model.Bill)
		has, lacks []string
	}{
		"the whole cluster": {func(*Page, *model.Bill) {}, []string{
			"Bill now 1,000 EUR a month 10 nodes With Tare 600 EUR a month 6 nodes Saving 400 EUR a month 40% of the bill",
			"general m6i.xlarge, spot · 0.137 an hour, price file Bound by: anti-affinity of bank/ledger 10 → 6, peak 7 nodes 1,000 → 600",
			"100 EUR a month --evict Sizes follow", "no node goes tare.sh/hpa=decouple", "100 EUR of the saving takes no resizing",
			"team Cost Saving Cores GiB web 600.00 330.50 9.00 18.00 (none) 50.00 −30.50 −1.50 −3.00 " +
				"No workload (idle room) 350.00 100.00 – – Total 1,000.00 400.00 7.50 15.00",
			"Namespace Cost Saving Cores GiB shop 400.00 250.00 6.00 12.00 blog 200.00 80.50",
		}, []string{"placeholder", "whole cluster", "Is added"}},
		"placeholders": {
			func(_ *Page, b *model.Bill) { b.Pools[0].Source = model.PricePlaceholder },
			[]string{"its money is only a guess. Bill now", "an hour, placeholder", "pass --price-file"}, nil,
		},
		"more nodes": {
			func(_ *Page, b *model.Bill) { b.Pools[0].NodesAfter, b.Pools[0].MonthlyAfter = 12, 1200 },
			[]string{"Extra cost 200 EUR", "Is added", "Total 1,000.00 −200.00"}, []string{"Goes", "of the saving"},
		},
		"raises take back some of the nodes that are not needed now": {
			func(_ *Page, b *model.Bill) { b.Unneeded = 500 },
			[]string{"Saving 400 EUR", "would save 500 EUR, but some pods need more than they request"}, []string{"of the saving"},
		},
		"one namespace": {
			func(p *Page, b *model.Bill) { only(p, b.Pools[0].Bound) },
			[]string{
				"the whole cluster's", "Bill now 1,000", "Cost of shop 400 EUR a month Saving: 250 EUR", "anti-affinity of a workload in another namespace",
				"The rest of the cluster 600.00 150.00",
			}, []string{"bank", "ledger", "blog"},
		},
		"another namespace's budget": {
			func(p *Page, _ *model.Bill) { only(p, model.Bound{Code: model.CodeBudget, Object: "shop-2/ledger"}) },
			[]string{"disruption budget in another namespace"}, []string{"shop-2", "ledger"},
		},
		"the namespace's own pod": {
			func(p *Page, _ *model.Bill) { only(p, model.Bound{Code: model.BoundPinnedPod, Object: "shop/web-0"}) },
			[]string{"pod shop/web-0 may not move"}, nil,
		},
		"no bill after": {
			func(_ *Page, b *model.Bill) { b.Unknown = "only some were read" },
			[]string{"Bill now 1,000", "With Tare Unknown", "since only some were read", "Namespace Cost Cores GiB", "Total 1,000.00 7.50"},
			[]string{"Bound by", "Further", "Goes", `"savings":true`},
		},
		"no node": {
			func(_ *Page, b *model.Bill) { b.Pools, b.Unknown = nil, "no node is known" },
			[]string{"since no node is known", "Namespace Cores GiB", "Total 7.50 15.00"}, []string{"Bill now", "EUR a month", `"costs":true`},
		},
		"many namespaces": {
			func(p *Page, _ *model.Bill) {
				for i := range 20 {
					rec := sized(1, model.Resources{}, model.Resources{})
					rec.Workload.Namespace, rec.MonthlyCost = fmt.Sprint("small-", i), 1.5
					p.Decisions.Workloads = append(p.Decisions.Workloads, *rec)
				}
			},
			[]string{"15 more 71.00 −30.50 −1.50 −3.00 No workload (idle room) 320.00", "The other 15, one by one", "bank 50.00"}, nil,
		},
	} {
		p := billed()
		c.change(&p, &p.Decisions.Bill)
		text, html := read(t, p), written(t, p)
		for _, want := range c.has {
			if !strings.Contains(text, want) {
				t.Errorf("%s: no %q in\n%s", name, want, text)
			}
		}
		_, data, _ := strings.Cut(html, `<script id="data"`)
		data, _, _ = strings.Cut(data, "</script>")
		for _, unwanted := range c.lacks {
			if strings.Contains(text+data, unwanted) {
				t.Errorf("%s: the page has %q", name, unwanted)
			}
		}
	}
}

func TestEndedOneOffsShareARow(t *testing.T) {
	d := &model.Decisions{}
	for _, name := range []string{"import-1", "import-2"} {
		d.Workloads = append(d.Workloads, model.Recommendation{Workload: model.Workload{Namespace: "shop", Kind: "Job", Name: name}, OneOff: true})
	}
	if html := written(t, Page{Decisions: d}); strings.Contains(html, "import-1") || !strings.Contains(html, "2 one-offs have ended") {
		t.Error("each has a row of its own")
	}
}

func TestASmallPoolHasASquareForEachNode(t *testing.T) {
	for name, c := range map[string]struct {
		pool row.Pool
		want []fate
	}{
		"shrinks": {row.Pool{NodesNow: 4, NodesAfter: new(1), NodesAtPeak: new(2)}, []fate{stays, peakOnly, goes, goes}},
		"grows":   {row.Pool{NodesNow: 1, NodesAfter: new(3), NodesAtPeak: new(4)}, []fate{stays, added, added, peakOnly}},
		"unknown": {row.Pool{NodesNow: 2}, []fate{stays, stays}},
	} {
		var got []fate
		for _, b := range picture(&c.pool) {
			got = append(got, b.Fate)
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAPictureFitsAndShowsEveryFate(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nodes := rapid.IntRange(0, 5000)
		p := row.Pool{NodesNow: nodes.Draw(t, "now"), NodesAfter: new(nodes.Draw(t, "after")), NodesAtPeak: new(nodes.Draw(t, "peak"))}
		boxes, widths, end := picture(&p), map[fate]int{}, 0
		for _, b := range boxes {
			if b.X < end {
				t.Fatalf("%v overlap", boxes)
			}
			widths[b.Fate], end = widths[b.Fate]+b.Width, b.X+b.Width
		}
		for i, n := range nodesByFate(&p) {
			if n > 0 != (widths[fates[i]] > 0) || end > mostSquares*pitch || len(boxes) > mostSquares {
				t.Fatalf("%d nodes are %q in %v", n, fates[i], boxes)
			}
		}
	})
}
