package main

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/backtest"
	"github.com/tare-k8s/tare/internal/backtest/trace"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/recommender"
)

// generate writes a trace of four noisy workloads. With a scale of 0 they use nothing.
func generate(t *testing.T, days int, scale float64) string {
	t.Helper()
	random, start := rand.New(rand.NewPCG(1, 0)), time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
	var csv strings.Builder
	csv.WriteString("timestamp,workload,cpu_cores,memory_bytes\n")
	for at := start; at.Before(start.AddDate(0, 0, days)); at = at.Add(trace.Step) {
		for w := range 4 {
			fmt.Fprintf(&csv, "%d,app-%d,%.3f,%.0f\n", at.Unix(), w, scale*random.ExpFloat64(), scale*1e9*(2+random.Float64()))
		}
	}
	path := filepath.Join(t.TempDir(), "trace.csv")
	if err := os.WriteFile(path, []byte(csv.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func succeed(t *testing.T, args ...string) (tables string, scores map[string]backtest.Score) {
	t.Helper()
	var stdout, stderr strings.Builder
	if exit := run(t.Context(), args, &stdout, &stderr); exit != 0 {
		t.Fatalf("exit %d: %s", exit, &stderr)
	}
	out := strings.TrimSuffix(stdout.String(), "\n")
	last := strings.LastIndex(out, "\n")
	if err := json.Unmarshal([]byte(out[last+1:]), &scores); err != nil {
		t.Fatalf("the last line is not JSON: %v\n%s", err, out)
	}
	return out[:last], scores
}

func TestQuickScoresTheDefaults(t *testing.T) {
	path, svg := generate(t, 9, 1), filepath.Join(t.TempDir(), "quality.svg")
	tables, scores := succeed(t, "-trace", path, "-svg", svg, "-quick", "-node-size", "8,32Gi", "-autoscaler", "cluster-autoscaler")
	if got, want := slices.Sorted(maps.Keys(scores)), []string{"calibrated", "default", "krr", "max-spike", "max-spike-no-evict", "peak", "peak-no-evict", "vpa", "week-max"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if _, err := os.Stat(svg); err == nil || strings.Count(tables, "┌") != 1 {
		t.Errorf("want one table and no picture:\n%s", tables)
	}
	tr, err := trace.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	cluster, err := tr.Split(model.Resources{CPU: 8 * model.Core, Memory: 32 * model.GiB})
	if err != nil {
		t.Fatal(err)
	}
	options := backtest.DefaultOptions()
	options.Autoscaler = backtest.ClusterAutoscaler
	for _, name := range []string{"default", config.StrategyCalibrated, "max-spike-no-evict", config.StrategyPeak} {
		cfg := config.Default()
		if strategy, stays := strings.CutSuffix(name, "-no-evict"); name != "default" {
			cfg.Sizing.Strategy, cfg.Sizing.Evict = strategy, !stays
		}
		want, err := backtest.Run(t.Context(), cluster, recommender.Policy(cfg), options)
		if got := scores[name]; err != nil || got != want {
			t.Errorf("%s: got %+v; its own replay gives %+v, %v", name, got, want, err)
		}
	}
}

func TestFullRun(t *testing.T) {
	const caption, only = "Trace by A & B <2013>", "calibrated,peak,vpa,week-max"
	for name, scale := range map[string]float64{"busy": 1, "idle, so never saturated": 0} {
		t.Run(name, func(t *testing.T) {
			path, svg := generate(t, 8, scale), filepath.Join(t.TempDir(), "new", "quality.svg")
			tables, scores := succeed(t, "-trace", path, "-svg", svg, "-caption", caption, "-only", only)
			if _, quick := succeed(t, "-trace", path, "-quick", "-only", only); !maps.Equal(scores, quick) {
				t.Errorf("got %+v, but a quick run gives %+v", scores, quick)
			}
			if strings.Count(tables, "┌") != 4 || strings.Contains(tables, "NaN") || scale == 0 && strings.Contains(tables, "not crossed") {
				t.Errorf("want four tables with every value:\n%s", tables)
			}
			content, err := os.ReadFile(svg)
			if err != nil {
				t.Fatal(err)
			}
			var picture struct {
				Texts []string `xml:"g>text"`
			}
			if err := xml.Unmarshal(content, &picture); err != nil {
				t.Fatal(err)
			}
			for _, want := range append(slices.Collect(maps.Keys(scores)), "CPU", "Memory", "0.1%", caption) {
				if !slices.Contains(picture.Texts, want) {
					t.Errorf("no %q in the picture, only %q", want, picture.Texts)
				}
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		args []string
		exit int
		says string
	}{
		{nil, 2, "pass -trace FILE"},
		{[]string{"-only", "vpa,best"}, 2, `"best" is not one of`},
		{[]string{"-node-size", "16"}, 2, "such as 16,64Gi"},
		{[]string{"-autoscaler", "keda"}, 2, "karpenter or cluster-autoscaler"},
		{[]string{"-trace", filepath.Join(t.TempDir(), "absent.csv")}, 1, "absent.csv"},
		{[]string{"-trace", generate(t, 7, 1)}, 1, "covers 7.0 days"},
	} {
		var stdout, stderr strings.Builder
		if exit := run(t.Context(), c.args, &stdout, &stderr); exit != c.exit || stdout.Len() > 0 || !strings.Contains(stderr.String(), c.says) {
			t.Errorf("%v: exit %d, stdout %q, stderr %q; want %d and %q", c.args, exit, &stdout, &stderr, c.exit, c.says)
		}
	}
}
