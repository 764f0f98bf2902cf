package trace

import (
	"cmp"
	"errors"
	"slices"

	"github.com/tare-k8s/tare/internal/model"
)

// Trace has what was recorded as a file does. Each container of each workload becomes one workload of the
// trace, with its highest replica's demand. Like a row of a file, a step needs both resources.
func (r *Recorder) Trace() (*Trace, error) {
	rec, err := r.recording()
	if err != nil {
		return nil, err
	}
	histories := map[string]*history{}
	for _, w := range rec.workloads {
		for container, highest := range w.highest() {
			h := &history{}
			for step, d := range highest.running {
				if d[model.CPU] != model.Missing {
					h.samples = append(h.samples, sample{step * stepSeconds, min(float64(d[model.CPU])/1e6, mostCores), float64(d[model.Memory])})
				}
			}
			if len(h.samples) > 0 {
				histories[w.name+"/"+container] = h
				rec.noteEnds(h, w, container)
				noteRequests(h, w, container)
			}
		}
	}
	if len(histories) == 0 {
		return nil, errors.New("no container has both CPU and memory in that time, so there is nothing to export")
	}
	return layOut(histories)
}

// noteEnds marks the last sample before each time in which no pod had the container.
func (rec *recording) noteEnds(h *history, w *recordedWorkload, container string) {
	var lives []life
	for _, pod := range w.pods {
		if pod.containers[container] != nil {
			lives = append(lives, rec.lives(pod)...)
		}
	}
	slices.SortFunc(lives, func(a, b life) int { return cmp.Compare(a.from, b.from) })
	until := lives[0].to
	for _, next := range append(lives, life{from: rec.last + 1}) {
		if next.from > until {
			if after, _ := slices.BinarySearchFunc(h.samples, until, func(s sample, step int64) int { return cmp.Compare(s.unix/stepSeconds, step) }); after > 0 {
				h.ends = append(h.ends, h.samples[after-1].unix/stepSeconds)
			}
		}
		until = max(until, next.to)
	}
}

// noteRequests takes the highest that any active replica declares, or else the newest one's.
func noteRequests(h *history, w *recordedWorkload, container string) {
	var shown []*model.Pod
	if w.newest != nil {
		shown = append(shown, w.newest)
	}
	for _, pod := range w.pods {
		if pod.present != nil && pod.present.Active() {
			shown = append(shown, pod.present)
		}
	}
	for _, pod := range shown {
		if c := pod.Container(container); c != nil {
			h.requestCores.observe(0, float64(c.Declared.Requests.CPU)/float64(model.Core))
			h.requestBytes.observe(0, float64(c.Declared.Requests.Memory))
		}
	}
}
