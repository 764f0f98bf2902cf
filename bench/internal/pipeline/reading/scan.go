package reading

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/tare-k8s/tare/bench/internal/pipeline/rig"
)

func (w *world) scanSpeedup(ctx context.Context) error {
	fmt.Fprintln(w.Progress, "Scanning, as Tare and as KRR")
	var out []byte
	scan, err := w.spend(ctx, func() (c rig.Cost, err error) {
		out, c, err = w.Run(ctx, "scan", "-o", "json", "--prometheus-url", w.prom.URL, "--at", now.Format(time.RFC3339))
		return c, err
	})
	if err != nil {
		return err
	}
	if err := json.Unmarshal(out, &w.scanned); err != nil {
		return err
	}
	if err := w.allSized(w.scanned); err != nil {
		return fmt.Errorf("tare scan: %w", err)
	}
	queries := krrQueries(w.fleet)
	krr, err := w.askAll(ctx, queries)
	if err != nil {
		return err
	}
	fmt.Fprintf(w.Out, "  tare scan: %s\n", scan)
	fmt.Fprintf(w.Out, "  KRR's %d queries: %.1f s (CPU: Prometheus %.1f s)\n", len(queries), krr.Wall.Seconds(), krr.prometheus.Seconds())
	w.Figures["scan_speedup"] = krr.Wall.Seconds() / scan.Wall.Seconds()
	return nil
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
	if len(rows) != len(w.fleet.Workloads) {
		return fmt.Errorf("%d recommendations for %d Deployments", len(rows), len(w.fleet.Workloads))
	}
	for _, row := range rows {
		if row.Status != "ok" || row.HistoryHours < history.Hours()-1 || row.CPURequest == 0 || row.MemoryRequest == 0 {
			return fmt.Errorf("not sized from all the history: %+v", row)
		}
	}
	return nil
}
