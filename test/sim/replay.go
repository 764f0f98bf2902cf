package sim

import (
	"crypto/sha256"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/backtest/trace"
)

// Replay returns a one-pod Deployment for each workload of a trace, shifted in time so that the trace ends at end.
// After that, its last week repeats. An unknown request becomes the workload's highest usage.
func Replay(tr *trace.Trace, namespace string, end time.Time) []Workload {
	start := end.Add(-time.Duration(tr.Steps) * trace.Step)
	workloads := make([]Workload, len(tr.Workloads))
	for i := range tr.Workloads {
		w := &tr.Workloads[i]
		cpu := fmt.Sprintf("%.0fm", math.Ceil(1000*request(w.RequestCores, w.Cores)))
		memory := fmt.Sprintf("%.0fMi", math.Ceil(request(w.RequestBytes, w.Bytes)/mebibyte))
		workloads[i] = Workload{
			Namespace: namespace,
			Name:      objectName(w.Name),
			Resources: corev1.ResourceRequirements{Requests: Resources(cpu, memory)},
			Usage:     replayed(w, start, tr.Steps),
		}
	}
	return workloads
}

// request is never 0: a BestEffort pod can't be resized.
func request(known float64, usage []float64) float64 {
	if known > 0 {
		return known
	}
	highest := 0.001
	for _, value := range usage {
		if value > highest { // Unlike max, this passes over NaN.
			highest = value
		}
	}
	return highest
}

func replayed(w *trace.Workload, start time.Time, steps int) Usage {
	loop := min(steps, int(7*24*time.Hour/trace.Step))
	return func(t time.Time, _ int) (Sample, bool) {
		if t.Before(start) {
			return Sample{}, false
		}
		step := int(t.Sub(start) / trace.Step)
		if step >= steps {
			step = steps - loop + (step-steps)%loop
		}
		// Jitter in a trace's timestamps empties single steps. Only longer gaps are real.
		if !w.Has(step) {
			step--
		}
		if !w.Has(step) {
			return Sample{}, false
		}
		cores, bytes := w.At(step)
		return Sample{Cores: cores, Bytes: bytes}, true
	}
}

var notInNames = regexp.MustCompile(`[^a-z0-9]+`)

// objectName keeps a name that Kubernetes accepts. It cleans any other, and adds a hash to keep it unique.
func objectName(name string) string {
	const longest = 40
	clean := notInNames.ReplaceAllString(strings.ToLower(name), "-")
	clean = strings.Trim(clean[:min(len(clean), longest)], "-")
	if clean == name {
		return name
	}
	hash := sha256.Sum256([]byte(name))
	return strings.TrimPrefix(fmt.Sprintf("%s-%x", clean, hash[:4]), "-")
}
