package quality

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/tare-k8s/tare/bench/internal/peer"
	"github.com/tare-k8s/tare/internal/backtest"
)

// Write prints the tables, and then one line of JSON with each strategy's score at its defaults.
func (r *Report) Write(w io.Writer) error {
	tables := slices.DeleteFunc([]string{r.defaults(), r.risks(), r.margins(), r.equalSaturation()}, func(t string) bool { return t == "" })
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

func (r *Report) defaults() string {
	rows := []table.Row{{"strategy", "nodes", "÷ VPA", "CPU saturated", "memory saturated", "moves", "churn", "CPU reserved", "memory reserved", "OOMs"}}
	var vpaNodes float64
	if vpa := r.named(peer.VPA().Name); vpa != nil {
		vpaNodes = vpa.Default.Nodes
	}
	for _, s := range r.Strategies {
		got := s.Default
		rows = append(rows, table.Row{s.Name, number(got.Nodes), ratio(got.Nodes, vpaNodes), percent(got.CPU.Saturated), percent(got.Memory.Saturated),
			number(got.Moves), number(got.Churn), number(got.CPU.Reserved), number(got.Memory.Reserved), number(got.OOMs)})
	}
	return render("At the defaults: "+r.Conditions+"\n(moves and churn per pod-day, OOMs per 1,000 workload-days)", rows)
}

func (r *Report) risks() string {
	rows := []table.Row{{"strategy", "CPU risk", "nodes", "CPU saturated", "÷ promised", "memory saturated", "moves", "churn"}}
	for _, s := range r.Strategies {
		for _, p := range s.Sweep {
			if !s.Peer {
				rows = append(rows, table.Row{s.Name, s.setting(p.Setting), number(p.Nodes), percent(p.CPU.Saturated), ratio(p.CPU.Saturated, p.Setting),
					percent(p.Memory.Saturated), number(p.Moves), number(p.Churn)})
			}
		}
	}
	return render("Tare at each risk", rows)
}

func (r *Report) margins() string {
	rows := []table.Row{{"peer", "margin", "nodes", "CPU saturated", "memory saturated", "moves", "churn", "OOMs"}}
	for _, s := range r.Strategies {
		for _, p := range s.Sweep {
			if s.Peer {
				rows = append(rows, table.Row{s.Name, s.setting(p.Setting), number(p.Nodes), percent(p.CPU.Saturated),
					percent(p.Memory.Saturated), number(p.Moves), number(p.Churn), number(p.OOMs)})
			}
		}
	}
	return render("The peers at each margin (VPA has no setting for a negative one, nor KRR for one on CPU)", rows)
}

// equalSaturation sets each of Tare's sweeps beside each peer's default, and the reverse.
func (r *Report) equalSaturation() string {
	rows := []table.Row{{"strategy", "beside", "CPU saturated", "setting", "nodes", "÷ the other's", "memory saturated"}}
	for _, s := range r.Strategies {
		for _, other := range r.Strategies {
			if s.Peer == other.Peer || len(s.Sweep) == 0 || len(other.Sweep) == 0 {
				continue
			}
			row := table.Row{s.Name, other.Name, percent(other.Default.CPU.Saturated)}
			if at, found := s.cross(other.Default.CPU.Saturated); found {
				rows = append(rows, append(row, s.setting(at.setting), number(at.nodes), ratio(at.nodes, other.Default.Nodes), percent(at.memory)))
			} else {
				rows = append(rows, append(row, none, "not crossed", none, none))
			}
		}
	}
	return render("Each sweep, interpolated at the CPU saturation of another's defaults", rows)
}

func (s *Strategy) setting(value float64) string {
	if s.Peer {
		return fmt.Sprintf("%+.0f%%", 100*value)
	}
	return fmt.Sprintf("%.2g%%", 100*value)
}

// render takes the header as the first row. It is empty if there is no other.
func render(title string, rows []table.Row) string {
	if len(rows) == 1 {
		return ""
	}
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

func ratio(a, b float64) string {
	if b == 0 {
		return none
	}
	return fmt.Sprintf("%.3f", a/b)
}
