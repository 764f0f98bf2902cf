package report

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/tare-k8s/tare/internal/backtest"
	"github.com/tare-k8s/tare/internal/backtest/trace"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
)

// Backtest is the scores of some strategies on one trace.
type Backtest struct {
	Trace   *trace.Trace
	Options backtest.Options
	Sizing  config.Sizing
	// Scores is parallel to Strategies.
	Strategies []string
	Scores     []backtest.Score
}

// WriteJSON writes an object with a key for each strategy.
func (b *Backtest) WriteJSON(w io.Writer) error {
	scores := map[string]backtest.Score{}
	for i, strategy := range b.Strategies {
		scores[strategy] = b.Scores[i]
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(scores)
}

var resourceTitles = model.PerResource[string]{model.CPU: "CPU", model.Memory: "memory"}

const backtestLegend = `Reserved is requests ÷ usage. Overload is the share of time in which a node uses more than it requests,
and unserved the share of usage above that. OOMs are per 1,000 workload-days; churn is resizes per container-day.`

// WriteTable writes a column for each strategy, between what was replayed and how to read it.
func (b *Backtest) WriteTable(w io.Writer) error {
	t := newTable(slices.Concat([]string{""}, b.Strategies)...)
	add := func(title string, cell func(strategy string, s backtest.Score) string) {
		row := table.Row{title}
		for i, strategy := range b.Strategies {
			row = append(row, cell(strategy, b.Scores[i]))
		}
		t.AppendRow(row)
	}
	for _, r := range model.AllResources {
		add(resourceTitles[r]+" reserved", func(_ string, s backtest.Score) string { return fmt.Sprintf("%.2f×", shares(s, r).Reserved) })
		add(resourceTitles[r]+" overload", func(strategy string, s backtest.Score) string {
			if strategy == config.StrategyCalibrated {
				return fmt.Sprintf("%s (promised %.4g%%)", percentage(shares(s, r).Overload), 100*b.Sizing.Risk[r])
			}
			return percentage(shares(s, r).Overload)
		})
		add(resourceTitles[r]+" unserved", func(_ string, s backtest.Score) string { return percentage(shares(s, r).Unserved) })
	}
	add("OOMs", func(_ string, s backtest.Score) string { return fmt.Sprintf("%.1f", s.OOMs) })
	add("churn", func(_ string, s backtest.Score) string { return fmt.Sprintf("%.1f", s.Churn) })

	paragraphs := []string{b.replayed(), t.Render(), b.declared(), b.fallback(), backtestLegend}
	_, err := fmt.Fprintln(w, strings.Join(slices.DeleteFunc(paragraphs, func(p string) bool { return p == "" }), "\n\n"))
	return err
}

func (b *Backtest) replayed() string {
	tr, o := b.Trace, b.Options
	const minute = "2006-01-02 15:04"
	workloads, warmUp := len(tr.Workloads), int(o.WarmUp/trace.Step)
	text := fmt.Sprintf("Replayed %s on %s, from %s to %s UTC: %s scored, after %s of warm-up.",
		counted(workloads, "workload"), counted((workloads+backtest.NodeSize-1)/backtest.NodeSize, "node"),
		tr.Start.Format(minute), tr.Time(tr.Steps).Format(minute), length(tr.Time(tr.Steps).Sub(tr.Time(warmUp))), length(o.WarmUp))
	if o.Reshuffle > 0 {
		text += fmt.Sprintf("\nThe workloads were dealt to the nodes anew every %s, with seed %d.", length(o.Reshuffle), o.Seed)
	}
	if o.Late {
		text += "\nEvery decision was one step late."
	}
	missing := 0
	for i := range tr.Workloads {
		for step := warmUp; step < tr.Steps; step++ {
			if !tr.Workloads[i].Has(step) {
				missing++
			}
		}
	}
	if share := float64(missing) / float64(workloads*(tr.Steps-warmUp)); share >= 0.01 {
		text += fmt.Sprintf("\n%.0f%% of the scored samples are missing; each counts as the one before it.", 100*share)
	}
	return text
}

func (b *Backtest) declared() string {
	var parts []string
	for r, d := range backtest.AsDeclared(b.Trace, b.Options.WarmUp) {
		if d.Reserved == 0 {
			continue
		}
		part := fmt.Sprintf("%.2f× the %s used", d.Reserved, resourceTitles[r])
		if d.Workloads < len(b.Trace.Workloads) {
			part += fmt.Sprintf(" (by the %s with a request)", counted(d.Workloads, "workload"))
		}
		parts = append(parts, part)
	}
	if len(parts) == 0 {
		return ""
	}
	return "As declared, the requests reserve " + strings.Join(parts, " and ") + "."
}

// fallback tells from equal scores that calibrated never left peak, and else gives the rule.
func (b *Backtest) fallback() string {
	calibrated, peak := slices.Index(b.Strategies, config.StrategyCalibrated), slices.Index(b.Strategies, config.StrategyPeak)
	if calibrated < 0 {
		return ""
	}
	var same []string
	for _, r := range model.AllResources {
		if peak >= 0 && shares(b.Scores[calibrated], r) == shares(b.Scores[peak], r) {
			same = append(same, resourceTitles[r])
		}
	}
	const rule = "calibrated sizes as peak does until it has evidence enough, which takes longer on few nodes or at a low risk."
	if len(same) == 0 {
		return rule
	}
	return rule + "\nHere the two scored alike for " + strings.Join(same, " and ") + ": the history may be too short to tell them apart."
}

func shares(s backtest.Score, r model.Resource) backtest.Shares {
	if r == model.CPU {
		return s.CPU
	}
	return s.Memory
}

func percentage(share float64) string {
	if share > 0 && share < 0.000005 {
		return "<0.001%"
	}
	return fmt.Sprintf("%.3f%%", 100*share)
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func length(d time.Duration) string {
	amount, unit := d.Minutes(), "minute"
	switch {
	case d > 24*time.Hour:
		amount, unit = d.Hours()/24, "day"
	case d >= time.Hour:
		amount, unit = d.Hours(), "hour"
	}
	text := strings.TrimSuffix(fmt.Sprintf("%.1f", amount), ".0")
	if text != "1" {
		unit += "s"
	}
	return text + " " + unit
}
