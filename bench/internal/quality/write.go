package quality

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/tare-k8s/tare/bench/internal/peer"
	"github.com/tare-k8s/tare/internal/backtest"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
)

// Write prints the tables, and then one line of JSON with each strategy's score at its defaults.
func (r *Report) Write(w io.Writer) error {
	tables := []string{r.scores("At the defaults", func(s *Strategy) backtest.Score { return s.Default })}
	if calibrated := r.named(config.StrategyCalibrated); calibrated.Sweep != nil {
		tables = append(tables,
			r.scores("With every decision one step late", func(s *Strategy) backtest.Score { return s.Late }),
			promises("Calibrated at each risk", calibrated.Sweep),
			promises(fmt.Sprintf("Calibrated at each risk, reshuffled every %.0f h", reshuffle.Hours()), calibrated.Reshuffled),
			r.margins(), r.equalRisk(calibrated))
	}
	scores := map[string]backtest.Score{}
	for _, s := range r.Strategies {
		scores[s.Name] = s.Default
	}
	line, err := json.Marshal(scores)
	if err != nil {
		return fmt.Errorf("encoding the scores: %w", err)
	}
	_, err = fmt.Fprintf(w, "%s\n\n%s\n", strings.Join(tables, "\n\n"), line)
	return err
}

func (r *Report) scores(title string, pick func(*Strategy) backtest.Score) string {
	rows := []table.Row{{"strategy", "CPU reserved", "÷ VPA", "overload", "unserved", "memory reserved", "÷ VPA", "overload", "unserved", "OOMs", "churn"}}
	vpa := pick(r.named(peer.VPA().Name))
	for _, s := range r.Strategies {
		row, score := table.Row{s.Name}, pick(s)
		for _, resource := range model.AllResources {
			got := Of(score, resource)
			row = append(row, number(got.Reserved), ratio(got.Reserved, Of(vpa, resource).Reserved), percent(got.Overload), percent(got.Unserved))
		}
		rows = append(rows, append(row, number(score.OOMs), number(score.Churn)))
	}
	return render(title+" (OOMs per 1,000 workload-days, churn per container-day)", rows)
}

func promises(title string, sweep []Point) string {
	rows := []table.Row{{"risk", "CPU reserved", "overload", "÷ promised", "memory reserved", "overload", "÷ promised", "churn"}}
	for _, p := range sweep {
		row := table.Row{percent(p.Setting)}
		for _, resource := range model.AllResources {
			got := Of(p.Score, resource)
			row = append(row, number(got.Reserved), percent(got.Overload), ratio(got.Overload, p.Setting))
		}
		rows = append(rows, append(row, number(p.Churn)))
	}
	return render(title, rows)
}

func (r *Report) margins() string {
	rows := []table.Row{{"peer", "margin", "CPU reserved", "overload", "memory reserved", "overload", "OOMs"}}
	for _, s := range r.Strategies {
		if !s.Peer {
			continue
		}
		for _, p := range s.Sweep {
			rows = append(rows, table.Row{s.Name, signedPercent(p.Setting),
				number(p.CPU.Reserved), percent(p.CPU.Overload), number(p.Memory.Reserved), percent(p.Memory.Overload), number(p.OOMs)})
		}
	}
	return render("The peers at each margin (VPA has no setting for a negative one, nor KRR for one on CPU)", rows)
}

func (r *Report) equalRisk(calibrated *Strategy) string {
	rows := []table.Row{{"peer", "resource", "overload", "margin", "reserved", "calibrated", "÷ peer"}}
	for _, s := range r.Strategies {
		if !s.Peer {
			continue
		}
		for _, resource := range model.AllResources {
			ours := Of(calibrated.Default, resource)
			margin, reserved := none, "not crossed"
			theirs, found := cross(s.Sweep, resource, ours.Overload)
			if found {
				margin, reserved = signedPercent(theirs.setting), number(theirs.reserved)
			}
			rows = append(rows, table.Row{s.Name, resource.String(), percent(ours.Overload), margin, reserved, number(ours.Reserved), ratio(ours.Reserved, theirs.reserved)})
		}
	}
	return render("The peers, interpolated at the overload of calibrated's defaults", rows)
}

// render takes the header as the first row.
func render(title string, rows []table.Row) string {
	t := table.NewWriter()
	t.SetStyle(table.StyleLight)
	t.Style().Format.Header = text.FormatDefault
	t.AppendHeader(rows[0])
	t.AppendRows(rows[1:])
	var columns []table.ColumnConfig
	for n := 2; n <= len(rows[0]); n++ {
		columns = append(columns, table.ColumnConfig{Number: n, Align: text.AlignRight, AlignHeader: text.AlignRight})
	}
	t.SetColumnConfigs(columns)
	return title + "\n" + t.Render()
}

const none = "-"

func number(x float64) string { return fmt.Sprintf("%.2f", x) }

func percent(share float64) string { return fmt.Sprintf("%.3f%%", 100*share) }

func signedPercent(share float64) string { return fmt.Sprintf("%+.0f%%", 100*share) }

func ratio(a, b float64) string {
	if b == 0 {
		return none
	}
	return fmt.Sprintf("%.3f", a/b)
}
