package applier_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

func newHookedOnDefaults(t *testing.T) hooked {
	h := newHooked(t)
	h.config.Sizing = config.Default().Sizing
	return h
}

func TestAdmissionLowersAndAddsNoLimit(t *testing.T) {
	h := newHookedOnDefaults(t)
	h.serve(h.row("app", weekOf(160, 400*mi)))
	roomy, guaranteed := limited(requests(1000, 2*gi), 0, 4*gi), limited(requests(1500, 4*gi), 1500, 4*gi)
	tighten := annotated(model.KeyTightenLimits, "true")
	running := func(image string, args []string, env ...corev1.EnvVar) func(*corev1.Pod) {
		return func(p *corev1.Pod) {
			tighten(p)
			p.Spec.Containers[0].Image, p.Spec.Containers[0].Args, p.Spec.Containers[0].Env = image, args, env
		}
	}
	under := func(limit model.Bytes) model.Size { return limited(requests(160, 400*mi), 0, limit) }
	for name, c := range map[string]struct {
		declared model.Size
		change   func(*corev1.Pod)
		want     model.Size
	}{
		"a limit":                  {roomy, func(*corev1.Pod) {}, under(4 * gi)},
		"no limit":                 {requests(1000, 4*gi), func(*corev1.Pod) {}, under(0)},
		"Guaranteed":               {guaranteed, func(*corev1.Pod) {}, guaranteed},
		"Guaranteed, opting out":   {guaranteed, annotated(model.KeyKeepGuaranteed, "false"), limited(requests(160, 400*mi), 1500, 4*gi)},
		"tightened":                {roomy, tighten, under(800 * mi)},
		"tightened and Guaranteed": {guaranteed, tighten, limited(requests(1500, 800*mi), 1500, 800*mi)},
		"Redis":                    {roomy, running("redis:7", []string{"--maxmemory", "3gb"}), under(3840 * mi)},
		"Go":                       {roomy, running("app", nil, corev1.EnvVar{Name: "GOMEMLIMIT", Value: "3600MiB"}), under(4 * gi)},
		"Node.js":                  {roomy, running("app", nil, corev1.EnvVar{Name: "NODE_OPTIONS", Value: "--max-old-space-size=3584"}), under(4 * gi)},
	} {
		equal(t, name, containerSize(h.try(h.newPod(c.declared, c.change)), "app"), c.want)
	}
}

func TestAdmissionCoversTheHistoryUnlessRoomCanBeHadBack(t *testing.T) {
	night := weekOf(250, 1536*mi)
	night.Usage[model.CPU].Highest, night.Usage[model.Memory].Highest = model.Millicores(1400).Amount(), (6 * gi).Amount()
	for name, c := range map[string]struct {
		strategy                        string
		runEvicts, applierEvicts, quota bool
		want                            model.Size
	}{
		"by default":                    {want: requests(1400, 6*gi)},
		"with evictions":                {runEvicts: true, applierEvicts: true, want: requests(250, 1536*mi)},
		"which the applier won't make":  {runEvicts: true, want: requests(1400, 6*gi)},
		"by the run's strategy":         {strategy: config.StrategyPeak, want: requests(250, 1536*mi)},
		"under a quota, by any of them": {strategy: config.StrategyPeak, quota: true, want: requests(1400, 6*gi)},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHookedOnDefaults(t)
			h.config.Sizing.Evict = c.applierEvicts
			if c.quota {
				h.create(&corev1.ResourceQuota{ObjectMeta: h.meta("quota"), Spec: corev1.ResourceQuotaSpec{Hard: kube.Requirements(requests(100_000, 100*gi)).Requests}})
			}
			pod, row := h.newPod(requests(2000, 8*gi), h.replicaSetOf("shop")), h.deploymentRow("shop")
			row.Evidence, row.HoursAhead = night, c.runEvicts
			for _, r := range model.AllResources {
				u := &row.Usage[r]
				if u.Request = u.Highest; c.runEvicts {
					u.Request = u.Peak
				}
			}
			h.serve()
			h.publishRun(model.Decisions{Strategy: c.strategy, Evict: c.runEvicts, Workloads: []model.Recommendation{row}})
			testenv.Eventually(t, "the run to be used", func() bool { return containerSize(h.try(pod), "app") != requests(2000, 8*gi) })
			equal(t, "size", containerSize(h.try(pod), "app"), c.want)
		})
	}
}

func TestAdmissionKnowsAPodsWorkloadAsTheRunDoes(t *testing.T) {
	h := newHookedOnDefaults(t)
	h.config.Sizing.GroupByLabel = "task"
	of := func(apiVersion, kind, name string) func(*corev1.Pod) {
		return func(p *corev1.Pod) {
			p.OwnerReferences = []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: name, UID: "owner", Controller: new(true)}}
			p.Labels["task"] = "export"
		}
	}
	small, large := requests(1000, gi), requests(3000, gi)
	variant := func(size model.Size) string { return new(kube.Pod(h.newPod(size), nil, nil)).Variant() }
	row := func(ref model.Ref, variant string, cpu model.Millicores) model.Recommendation {
		return model.Recommendation{Workload: ref.In(h.name), Container: "app", Variant: variant, Evidence: weekOf(cpu, gi)}
	}
	h.serve(
		row(model.Ref{Kind: "Job", Name: "export"}, "", 100),
		row(model.Ref{Kind: "StatefulSet", Name: "db"}, "", 200),
		row(model.Ref{Kind: "StatefulSet", Name: "db", Group: "apps.kruise.io"}, "", 300),
		row(model.Ref{Kind: "Cluster", Name: "pg"}, variant(small), 400),
		row(model.Ref{Kind: "Service", Name: "dev~" + variant(large)}, variant(large), 500),
	)
	for name, c := range map[string]struct {
		declared model.Size
		owner    func(*corev1.Pod)
		want     model.Millicores
	}{
		"a Job, by its label":              {small, of("batch/v1", "Job", "run-7"), 100},
		"a StatefulSet":                    {small, of("apps/v1", "StatefulSet", "db"), 200},
		"its namesake in another group":    {small, of("apps.kruise.io/v1beta1", "StatefulSet", "db"), 300},
		"a kind whose group the run lacks": {small, of("example.com/v1", "Cluster", "pg"), 400},
		"a pod of it with another size":    {large, of("example.com/v1", "Cluster", "pg"), 3000},
		"one variant of several":           {large, of("v1", "Service", "dev"), 500},
		"a variant that is new":            {small, of("v1", "Service", "dev"), 1000},
	} {
		pod := h.newPod(c.declared, c.owner)
		// An owner of a kind that is not cached yet may take longer to find than the webhook waits.
		testenv.Eventually(t, name, func() bool { return containerSize(h.try(pod), "app").Requests.CPU == c.want })
	}
}
