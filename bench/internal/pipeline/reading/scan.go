package reading

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tare-k8s/tare/bench/internal/pipeline/rig"
)

func (w *world) scanSpeedup(ctx context.Context) error {
	scan, err := w.scan(ctx)
	if err != nil {
		return err
	}
	_, page, err := w.read(ctx, "scan", "-o", "html")
	if err != nil {
		return err
	}
	one := w.fleet.Workloads[0]
	_, explain, err := w.read(ctx, "explain", one.Namespace+"/"+one.Name)
	if err != nil {
		return err
	}
	queries := krrQueries(w.fleet, w.length)
	krr, err := w.askAll(ctx, queries)
	if err != nil {
		return err
	}
	fmt.Fprintf(w.Out, "  KRR's %d queries: %s\n", len(queries), krr)
	w.Figures["scan_speedup"] = krr.Wall.Seconds() / scan.Wall.Seconds()
	w.Figures["scan_html_speedup"] = krr.Wall.Seconds() / page.Wall.Seconds()
	w.Figures["explain_share"] = explain.Wall.Seconds() / scan.Wall.Seconds()
	return nil
}

// read runs a command that needs only Prometheus.
func (w *world) read(ctx context.Context, args ...string) (out []byte, took cost, err error) {
	took, err = w.measure(ctx, func(url string) (c rig.Cost, err error) {
		out, c, err = w.Run(ctx, append(args, "--prometheus-url", url, "--at", now.Format(time.RFC3339), "--backfill", w.length.String())...)
		return c, err
	})
	if err == nil {
		fmt.Fprintf(w.Out, "  tare %s: %s\n", strings.Join(args, " "), took)
	}
	return out, took, err
}

func (w *world) scan(ctx context.Context) (cost, error) {
	out, took, err := w.read(ctx, "scan", "-o", "json")
	if err != nil {
		return took, err
	}
	if err := json.Unmarshal(out, &w.scanned); err != nil {
		return took, err
	}
	return took, w.allSized(slices.DeleteFunc(slices.Clone(w.scanned), func(row sizes) bool { return row.Namespace == w.fleet.Churn.Namespace }))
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
		if row.Status != "ok" || row.HistoryHours < w.length.Hours()-1 || row.CPURequest == 0 || row.MemoryRequest == 0 {
			return fmt.Errorf("not sized from all the history: %+v", row)
		}
	}
	return nil
}
