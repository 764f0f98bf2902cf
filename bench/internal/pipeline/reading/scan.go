package reading

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/tare-k8s/tare/bench/internal/pipeline/rig"
)

func (w *world) scanSpeedup(ctx context.Context) (rig.Figures, error) {
	fmt.Fprintln(w.Progress, "Scanning, as Tare and as KRR")
	var out []byte
	var process rig.Cost
	scan, err := w.spend(ctx, func() (err error) {
		out, process, err = w.Run(ctx, append([]string{"scan", "-o", "json"}, w.tareFlags()...)...)
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(out, &w.scanned); err != nil {
		return nil, err
	}
	if err := w.allSized(w.scanned); err != nil {
		return nil, fmt.Errorf("tare scan: %w", err)
	}
	queries := krrQueries(w.namespaces)
	krr, err := w.spend(ctx, func() error { return w.askAll(ctx, queries) })
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(w.Out, "  tare scan: %.1f s (CPU: Prometheus %.1f s, Tare %.1f s)\n", scan.wall, scan.prometheus, process.CPU.Seconds())
	fmt.Fprintf(w.Out, "  KRR's %d queries: %.1f s (CPU: Prometheus %.1f s)\n", len(queries), krr.wall, krr.prometheus)
	return rig.Figures{"scan_speedup": krr.wall / scan.wall}, nil
}

// sizes is a row of workload_recommendations, or of a scan.
type sizes struct {
	Namespace, Workload, Status string
	HistoryHours                float64 `json:"history_hours"`
	OOMs                        int64   `json:"oom_count"`
	CPURequest                  int64   `json:"cpu_request_millicores"`
	CPUStatic                   int64   `json:"cpu_static_millicores"`
	MemoryRequest               int64   `json:"memory_request_bytes"`
	MemoryStatic                int64   `json:"memory_static_bytes"`
	MemoryLimit                 int64   `json:"memory_limit_bytes"`
}

func (w *world) allSized(rows []sizes) error {
	if len(rows) != w.deployments() {
		return fmt.Errorf("%d recommendations for %d Deployments", len(rows), w.deployments())
	}
	for _, row := range rows {
		if row.HistoryHours < week.Hours()-1 || row.CPURequest == 0 || row.MemoryRequest == 0 {
			return fmt.Errorf("not sized from a week: %+v", row)
		}
	}
	return nil
}
