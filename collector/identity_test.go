package collector_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

// declares is kube-state-metrics' word on the CPU request of a pod's container.
func (s scrapes) declares(pod string, cores float64) []testenv.Series {
	return []testenv.Series{s.gauge("kube_pod_container_resource_requests", "job=ksm namespace=shop container=app resource=cpu pod="+pod, cores)}
}

// templates maps each workload with a template to what its first container declares.
func (s *sink) templates() map[string]model.Size {
	all := map[string]model.Size{}
	for _, pod := range s.inventory.Templates {
		all[pod.Workload().Kind+"/"+pod.Workload().Name] = pod.Containers[0].Declared
	}
	return all
}

func TestAWorkloadWithoutAPodShowsItsLastOne(t *testing.T) {
	first, second := scrapes{ago(time.Hour), ago(45 * time.Minute), 30 * time.Second}, scrapes{ago(40 * time.Minute), ago(25 * time.Minute), 30 * time.Second}
	r := newRig(prometheus(t,
		first.pod("pod=a", "Job/monday"), first.declares("a", 9), second.pod("pod=b", "Job/tuesday"), second.declares("b", 8),
		last(time.Hour).pod("pod=web", "StatefulSet/web"), last(time.Hour).declares("web", 1),
		[]testenv.Series{first.owned("job", "job_name=monday", "CronJob/report"), second.owned("job", "job_name=tuesday", "CronJob/report")},
	).URL)
	c := r.collector(t)
	for _, at := range []time.Time{ago(time.Minute), end} {
		must(t, c.Once(t.Context(), at))
		equal(t, "templates", r.templates(), map[string]model.Size{"CronJob/report": {Requests: model.Resources{CPU: 8000}}})
	}
}

func TestTemplatesFromKubernetesHaveTheDefaultsOfAPod(t *testing.T) {
	const cronJob = `{apiVersion: batch/v1, kind: CronJob, metadata: {namespace: idle, name: report}, spec: {schedule: '@daily', jobTemplate: {
metadata: {annotations: {tare.sh/mode: "off"}},
spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: app, env: [{name: GOMEMLIMIT, value: 1GiB}], resources: {limits: {cpu: 8}}}]}}}}}}`
	create(t, "{apiVersion: v1, kind: Namespace, metadata: {name: idle}}", cronJob,
		"{apiVersion: v1, kind: LimitRange, metadata: {namespace: idle, name: l}, spec: {limits: [{type: Container, default: {memory: 2Gi}, defaultRequest: {cpu: 1, memory: 1Gi}}]}}",
		object("idle", "Deployment/busy", ""), object("idle", "ReplicaSet/one", "Deployment/busy"), object("idle", "Pod/a", "ReplicaSet/one"))
	r := kubeRig(t, prometheus(t, last(time.Hour).usage("namespace=idle pod=a", 1, mib)).URL, "idle").once(t)
	equal(t, "templates", r.templates(), map[string]model.Size{"CronJob/report": {
		Requests: model.Resources{CPU: 8000, Memory: model.GiB}, Limits: model.Resources{CPU: 8000, Memory: 2 * model.GiB},
	}})
	equal(t, "the Job's settings", r.inventory.Templates[0].Annotations, map[string]string{model.KeyMode: "off"})
	equal(t, "its ceiling", r.inventory.Templates[0].Containers[0].MemoryCeiling, model.GiB)
}

func TestALabelGroupsJobsAndBarePodsAlsoOnceTheyAreGone(t *testing.T) {
	past, now := scrapes{ago(time.Hour), ago(30 * time.Minute), 30 * time.Second}, last(30*time.Minute)
	r := newRig(prometheus(t,
		past.pod("pod=a", "Job/run-1"), now.pod("pod=b", "Job/run-2"), past.pod("pod=c", ""), now.pod("pod=d", ""), now.pod("pod=e", "StatefulSet/db"),
		past.pod("pod=f", "Job/run-3"),
		[]testenv.Series{
			past.owned("job", "job_name=run-1", ""), now.owned("job", "job_name=run-2", ""), past.owned("job", "job_name=run-3", ""),
			past.gauge("kube_job_labels", "namespace=shop job_name=run-1 label_task=export", 1),
			now.gauge("kube_job_labels", "namespace=shop job_name=run-2 label_task=export", 1),
			past.gauge("kube_pod_labels", "namespace=shop pod=c label_task=build", 1),
			now.gauge("kube_pod_labels", "namespace=shop pod=d label_task=build", 1),
			now.gauge("kube_pod_labels", "namespace=shop pod=e label_task=build", 1),
			past.gauge("kube_pod_annotations", "namespace=shop pod=f annotation_tare_sh_workload=import", 1),
		}).URL)
	r.GroupByLabel, r.Keep = "task", []string{"task"}
	equal(t, "workloads", r.once(t).workloads(), map[string]string{
		"a/app": "Job/export", "b/app": "Job/export", "c/app": "Pod/build", "d/app": "Pod/build", "e/app": "StatefulSet/db@e", "f/app": "Job/import",
	})
	var live []string
	for _, pod := range r.inventory.Pods {
		live = append(live, pod.Workload().Name)
	}
	equal(t, "those of the inventory", live, []string{"export", "build", "db"})
}

func TestPodsOfAnotherKindKeepWhatTheyDeclaredOnceTheyAreGone(t *testing.T) {
	past, now := scrapes{ago(time.Hour), ago(30 * time.Minute), 30 * time.Second}, last(30*time.Minute)
	r := newRig(prometheus(t,
		past.pod("pod=a", "Workflow/etl"), past.declares("a", 1), past.pod("pod=b", "Workflow/etl"), past.declares("b", 8),
		now.pod("pod=c", "Workflow/etl"), now.declares("c", 1),
	).URL).once(t)
	workloads := r.workloads()
	equal(t, "the one that is alike", workloads["a/app"], fmt.Sprint("Workflow/etl@", r.inventory.Pods[0].Variant()))
	if other := workloads["b/app"]; other == workloads["a/app"] || other == "Workflow/etl" {
		t.Errorf("the larger pod has the lineage %s", other)
	}
}
