package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/tare-k8s/tare/internal/cli/report/money"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store/row"
)

const mostGPURows = 20

func (r Report) gpuRows() []row.GPU { return row.FromGPUUse(r.cluster, r.at, r.gpus) }

// WriteGPUsJSON writes the rows of the view gpu_recommendations as an array.
func WriteGPUsJSON(w io.Writer, r Report) error { return Indented(w, r.gpuRows()) }

// WriteGPUsCSV writes a line for each of them.
func WriteGPUsCSV(w io.Writer, r Report) error { return writeCSV(w, r.gpuRows()) }

// WriteGPUs writes the idle time and the advice for a person, the dearest first.
func WriteGPUs(w io.Writer, r Report) error {
	rows := r.gpuRows()
	var out strings.Builder
	var notes []string
	switch {
	case len(rows) > 0:
		out.WriteString(paragraphs(money.IdleGPUs(rows)) + "\n" + r.gpuTables(rows))
	case len(r.Namespaces) > 0:
		notes = append(notes, fmt.Sprintf("No pod in %s held a measured GPU in the last 7 days. Leave out --namespace to see the whole cluster.",
			strings.Join(r.Namespaces, " or ")))
	case r.gpus.FreeHours > 0:
		notes = append(notes, "No pod held a GPU in the last 7 days. If some did, run dcgm-exporter with DCGM_EXPORTER_KUBERNETES=true, so that it names them.")
	default:
		notes = append(notes, "No GPU was measured in the last 7 days. Tare reads DCGM_FI_DEV_GPU_UTIL or, under MIG, DCGM_FI_PROF_GR_ENGINE_ACTIVE "+
			"from dcgm-exporter, or tare_agent_gpu_utilisation_ratio from its agent.")
	}
	if r.gpus.FreeHours >= 1 {
		notes = append(notes, fmt.Sprintf("The cluster had %s GPU-hours that no pod held, which cost %s %s.",
			money.Whole(r.gpus.FreeHours), money.Whole(r.gpus.FreeCost), r.gpus.Currency))
	}
	if slices.ContainsFunc(rows, func(g row.GPU) bool { return g.PriceSource == model.PricePlaceholder }) {
		notes = append(notes, "Some or all GPUs have a placeholder price: pass --price-file or --gpu-price.")
	}
	_, err := io.WriteString(w, strings.TrimRight(out.String()+paragraphs(notes...), "\n")+"\n")
	return err
}

func (r Report) gpuTables(rows []row.GPU) string {
	use := newTable("WORKLOAD", "GPUS", "MEASURED", "MEAN USE", "IDLE GPU-HOURS", "IDLE "+r.gpus.Currency, "ADVICE", "CONFIDENCE")
	why, shown := newTable("WORKLOAD", "REASON"), r.most(mostGPURows, len(rows))
	for i := range rows[:shown] {
		g, name := &rows[i], nameOf(r.gpus.Workloads[i].Workload)
		use.add(name, money.GPUsHeld(g), fmt.Sprintf("%.0f h", g.HistoryHours), fmt.Sprintf("%.0f%%", 100*g.Utilisation),
			money.Whole(g.IdleGPUHours), money.Whole(g.IdleCost), money.GPUAction(g), g.Confidence)
		why.add(name, g.Reason)
	}
	return use.right(3, 4, 5, 6).cut(1, 2) + more(len(rows)-shown, "workload", "--all") + "\n\n" + why.wrapped(1, 2) + "\n\n"
}

// idleGPUs is the line of a scan; empty unless a GPU-hour was idle.
func idleGPUs(use *model.GPUUse) string {
	if !slices.ContainsFunc(use.Workloads, func(p model.GPUPlan) bool { return p.IdleHours >= 1 }) {
		return ""
	}
	return paragraphs(money.IdleGPUs(row.FromGPUUse("", time.Time{}, use)) + " See `tare gpus`.")
}
