package row

import (
	"math"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

// Bill is what `tare cost` prints. The keys that end in after are null if Unknown says why.
type Bill struct {
	Cluster      string    `json:"cluster"`
	ComputedAt   time.Time `json:"computed_at"`
	Currency     string    `json:"currency"`
	MonthlyNow   float64   `json:"monthly_now"`
	MonthlyAfter *float64  `json:"monthly_after"`
	NodesNow     int       `json:"nodes_now"`
	NodesAfter   *int      `json:"nodes_after"`
	// MonthlyUnresized is the bill after with the requests as they are, and MonthlyStatic with the static ones.
	MonthlyUnresized *float64 `json:"monthly_after_without_resizing"`
	MonthlyStatic    *float64 `json:"monthly_after_static"`
	Placeholders     bool     `json:"prices_are_placeholders"`
	Pools            []Pool   `json:"pools"`
	Further          []Step   `json:"further_savings"`
	Notes            []string `json:"notes"`
}

// Pool is a row of the view node_pools.
type Pool struct {
	Cluster              string            `json:"cluster"`
	ComputedAt           time.Time         `json:"computed_at"`
	Pool                 string            `json:"pool"`
	InstanceType         *string           `json:"instance_type"`
	CapacityType         string            `json:"capacity_type"`
	Zones                []string          `json:"zones"`
	Autoscaled           bool              `json:"autoscaled"`
	Currency             string            `json:"currency"`
	PricePerHour         float64           `json:"price_per_hour"`
	PriceSource          model.PriceSource `json:"price_source"`
	NodesNow             int               `json:"nodes_now"`
	NodesAfter           *int              `json:"nodes_after"`
	NodesAtPeak          *int              `json:"nodes_at_peak"`
	NodeHoursNow         float64           `json:"node_hours_now"`
	NodeHoursAfter       *float64          `json:"node_hours_after"`
	MonthlyNow           float64           `json:"monthly_now"`
	MonthlyAfter         *float64          `json:"monthly_after"`
	BoundBy              *string           `json:"bound_by"`
	BoundByObject        *string           `json:"bound_by_object"`
	CheaperInstanceType  *string           `json:"cheaper_instance_type"`
	CheaperNodes         *int              `json:"cheaper_nodes"`
	CheaperMonthlySaving *float64          `json:"cheaper_monthly_saving"`
}

// Step is a row of the view further_savings.
type Step struct {
	Cluster       string  `json:"cluster"`
	Step          string  `json:"step"`
	Currency      string  `json:"currency"`
	MonthlySaving float64 `json:"monthly_saving"`
	NodesSaved    float64 `json:"nodes_saved"`
}

// FromBill flattens a run's bill. Its totals are those of the rounded rows, so that they add up as they are shown.
func FromBill(cluster string, at time.Time, b *model.Bill) Bill {
	out := Bill{Cluster: cluster, ComputedAt: asStored(at), Currency: b.Currency, Pools: []Pool{}, Further: []Step{}, Notes: b.Notes()}
	var after float64
	for i := range b.Pools {
		p := &b.Pools[i]
		row := Pool{
			Cluster: cluster, ComputedAt: out.ComputedAt, Pool: p.Pool.Name, InstanceType: NonZero(p.Pool.InstanceType), CapacityType: p.Pool.CapacityType,
			Zones: append([]string{}, p.Zones...), Autoscaled: p.Autoscaled, Currency: b.Currency, PricePerHour: math.Round(p.Price*1e6) / 1e6, PriceSource: p.Source,
			NodesNow: p.NodesNow, NodeHoursNow: hundredths(p.HoursNow), MonthlyNow: hundredths(p.MonthlyNow),
			CheaperInstanceType: NonZero(p.Cheaper.InstanceType), CheaperNodes: NonZero(p.Cheaper.Nodes), CheaperMonthlySaving: NonZero(hundredths(p.Cheaper.Saving)),
		}
		if b.Unknown == "" {
			row.NodesAfter, row.NodesAtPeak, row.NodeHoursAfter, row.MonthlyAfter = &p.NodesAfter, &p.NodesAtPeak, new(hundredths(p.HoursAfter)), new(hundredths(p.MonthlyAfter))
			row.BoundBy, row.BoundByObject = new(string(p.Bound.Code)), NonZero(p.Bound.Object)
		}
		out.Pools, out.Placeholders = append(out.Pools, row), out.Placeholders || p.Source == model.PricePlaceholder
		out.NodesNow, out.MonthlyNow, after = out.NodesNow+p.NodesNow, hundredths(out.MonthlyNow+row.MonthlyNow), after+hundredths(p.MonthlyAfter)
	}
	if b.Unknown != "" || len(b.Pools) == 0 {
		return out
	}
	total := b.Total()
	out.NodesAfter, out.MonthlyAfter = &total.NodesAfter, new(hundredths(after))
	out.MonthlyUnresized, out.MonthlyStatic = new(hundredths(out.MonthlyNow-b.Unneeded)), new(hundredths(after+b.Static-total.MonthlyAfter))
	for _, s := range b.Steps {
		out.Further = append(out.Further, Step{cluster, s.Setting, b.Currency, hundredths(s.Saving), hundredths(s.Nodes)})
	}
	return out
}
