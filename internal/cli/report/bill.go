package report

import (
	"fmt"
	"io"
	"math"

	"github.com/tare-k8s/tare/internal/cli/report/money"
	"github.com/tare-k8s/tare/internal/cli/words"
	"github.com/tare-k8s/tare/internal/store/row"
)

// WriteBillCSV writes the rows of the view node_pools.
func WriteBillCSV(w io.Writer, b row.Bill) error { return writeCSV(w, b.Pools) }

// WriteBill writes the bill for a person.
func WriteBill(w io.Writer, b row.Bill) error {
	_, err := io.WriteString(w, headline(&b)+pools(&b, len(b.Pools))+further(&b)+paragraphs(append(money.Conditions(&b), b.Notes...)...))
	return err
}

func headline(b *row.Bill) string {
	if len(b.Pools) == 0 {
		return ""
	}
	t := newTable()
	t.add("Bill now", money.Whole(b.MonthlyNow)+" "+b.Currency+" a month", words.Counted(b.NodesNow, "node"), "")
	if b.MonthlyAfter != nil {
		t.add("With Tare", money.Whole(*b.MonthlyAfter)+" "+b.Currency+" a month", words.Counted(*b.NodesAfter, "node"), money.Change(b))
	}
	return t.right(2, 3).wrapped() + "\n\n"
}

// pools shows the dearest pools, up to most.
func pools(b *row.Bill, most int) string {
	if len(b.Pools) == 0 {
		return ""
	}
	t := newTable("POOL", "INSTANCE TYPE", "PRICE AN HOUR", "NODES", b.Currency+" A MONTH", "BOUND BY")
	for i := range b.Pools[:min(most, len(b.Pools))] {
		p := &b.Pools[i]
		nodes, monthly := fmt.Sprint(p.NodesNow), money.Whole(p.MonthlyNow)
		if p.NodesAfter != nil {
			nodes, monthly = money.Nodes(p), monthly+" → "+money.Whole(*p.MonthlyAfter)
		}
		t.add(p.Pool, money.Machine(p), fmt.Sprintf("%.3f (%s)", p.PricePerHour, p.PriceSource), nodes, monthly, money.Bound(p))
	}
	return t.wrapped(1, 2, 6) + more(len(b.Pools)-most, "pool", "`tare cost`") + "\n\n"
}

func further(b *row.Bill) string {
	t := newTable(b.Currency+" A MONTH", "WITH", "WHAT IT DOES")
	for _, s := range money.Further(b) {
		saving := money.Whole(s.Saving)
		if math.Round(s.Saving) == 0 {
			saving = "no node"
		}
		t.add(saving, s.Step, s.Effect)
	}
	if t.Length() == 0 {
		return ""
	}
	return "Further savings, each by itself\n\n" + t.right(1).wrapped(3) + "\n\n"
}
