package sim

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

// Churn is a steady stream of short Jobs with names of their own, as a CI system makes. Only WriteSeries shows them.
type Churn struct {
	Namespace string
	PerDay    int
	Life      time.Duration
}

// jobMeters holds the counters of the Jobs that have started and not ended, by their number.
type jobMeters map[int]*Exporter

// jobSeries is what some consecutive scrapes show of the Jobs.
func (f *Fleet) jobSeries(running jobMeters, times []time.Time) (series []testenv.Series) {
	c := f.Churn
	if c.PerDay == 0 {
		return nil
	}
	apart, last := 24*time.Hour/time.Duration(c.PerDay), times[len(times)-1]
	for n := max(int((times[0].Sub(f.Start)-c.Life)/apart), 0); ; n++ {
		start := f.Start.Add(time.Duration(n) * apart).Truncate(time.Second)
		if start.After(last) {
			return series
		}
		var alive []time.Time
		for _, t := range times {
			if t.After(start) && t.Sub(start) <= c.Life {
				alive = append(alive, t)
			}
		}
		if len(alive) == 0 {
			continue
		}
		job, pod := f.job(n, start)
		if running[n] == nil {
			running[n] = NewExporter([]Workload{job}, nil)
			running[n].lifecycle, running[n].last = true, start
		}
		b := running[n].newBatch(alive)
		running[n].cadvisor(b, &Snapshot{Nodes: []corev1.Node{*f.Nodes[n%len(f.Nodes)].object(0)}, Pods: []corev1.Pod{*pod}})
		running[n].kubeStateMetrics(b, &Snapshot{Pods: []corev1.Pod{*pod}})
		addOwner(b, "kube_job_owner", labels.Merge(kubeStateTarget, labels.Set{"namespace": job.Namespace, "job_name": job.Name}), &metav1.ObjectMeta{})
		series = append(series, b.series...)
		if last.Sub(start) >= c.Life {
			delete(running, n)
		}
	}
}

func (f *Fleet) job(n int, start time.Time) (Workload, *corev1.Pod) {
	job := Workload{
		Namespace: f.Churn.Namespace, Name: fmt.Sprint("build-", n), Resources: burstable("500m", "512Mi", "1Gi"),
		Usage: func(t time.Time, _ int) (Sample, bool) {
			load := 0.5 + random(uint64(n), 0, t.Unix())
			return Sample{Cores: 0.2 * load, Bytes: 200 * mebibyte * load, CPUWait: 0.01 * load}, true
		},
	}
	template := job.template()
	name := job.Name + "-" + digest(job.Namespace, job.Name)[:5]
	pod := &corev1.Pod{ObjectMeta: ownedBy(model.Ref{Kind: model.KindJob, Name: job.Name}, job.Namespace, name), Spec: template.Spec}
	pod.Labels, pod.Spec.NodeName = template.Labels, f.Nodes[n%len(f.Nodes)].Name
	StartPod(pod, start)
	pod.Status.QOSClass = corev1.PodQOSBurstable
	return job, pod
}
