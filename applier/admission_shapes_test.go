package applier_test

import (
	"fmt"
	"math/rand/v2"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

// shapes draws pods, the rules of their namespaces, and evidence.
type shapes struct{ *rand.Rand }

func (s shapes) chance(percent int) bool { return s.IntN(100) < percent }

func oneOf[T any](s shapes, choices ...T) T { return choices[s.IntN(len(choices))] }

var sizedResources = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}

// ladders rise, and have the spellings that don't come to whole mebibytes, or even whole bytes.
var ladders = map[corev1.ResourceName][]string{
	corev1.ResourceCPU:    {"5m", "50m", "100m", "250m", "333m", "500m", "1", "1500m", "2", "4", "6"},
	corev1.ResourceMemory: {"8Mi", "64Mi", "100M", "0.2Gi", "256Mi", "512Mi", "1G", "1.1Gi", "2Gi", "3.3Gi", "8Gi"},
}

func rung(name corev1.ResourceName, i int) resource.Quantity {
	return resource.MustParse(ladders[name][min(i, len(ladders[name])-1)])
}

func (s shapes) container(name string, class model.QoSClass) corev1.Container {
	c := corev1.Container{Name: name, Image: "app:1", Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{}, Limits: corev1.ResourceList{}}}
	for _, r := range sizedResources {
		i := 1 + s.IntN(7)
		switch {
		case class == model.Guaranteed:
			c.Resources.Limits[r] = rung(r, i)
		case class == model.BestEffort || s.chance(10):
		case s.chance(2):
			c.Resources.Requests[r] = resource.MustParse("0")
			c.Resources.Limits[r] = rung(r, i)
		case s.chance(25):
			c.Resources.Requests[r] = rung(r, i-s.IntN(2))
		default:
			c.Resources.Requests[r], c.Resources.Limits[r] = rung(r, i), rung(r, i+s.IntN(3))
		}
	}
	if s.chance(15) {
		c.Resources.Limits[corev1.ResourceEphemeralStorage] = resource.MustParse("1Gi")
	}
	switch s.IntN(20) {
	case 0:
		c.Image = "eclipse-temurin:21"
	case 1:
		c.Env = []corev1.EnvVar{{Name: "N", ValueFrom: &corev1.EnvVarSource{ResourceFieldRef: &corev1.ResourceFieldSelector{Resource: oneOf(s, "limits.cpu", "limits.memory")}}}}
	case 2:
		c.ResizePolicy = []corev1.ContainerResizePolicy{{ResourceName: oneOf(s, sizedResources...), RestartPolicy: corev1.RestartContainer}}
	}
	return c
}

func (s shapes) pod(namespace, name string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	class := oneOf(s, model.BestEffort, model.Guaranteed, model.Guaranteed, model.Burstable, model.Burstable, model.Burstable, model.Burstable, model.Burstable)
	for i := range oneOf(s, 1, 1, 2, 3) {
		pod.Spec.Containers = append(pod.Spec.Containers, s.container(fmt.Sprint("main", i), class))
	}
	for i := range oneOf(s, 0, 0, 0, 1, 2) {
		c := s.container(fmt.Sprint("init", i), class)
		if c.ResizePolicy = nil; s.chance(60) {
			c.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		}
		pod.Spec.InitContainers = append(pod.Spec.InitContainers, c)
	}
	for _, setting := range [][]string{
		{model.KeyMinCPU, "300m", "main0=3"}, {model.KeyMaxCPU, "20m", "400m"}, {model.KeyMinMemory, "300Mi", "main0=3Gi"}, {model.KeyMaxMemory, "50Mi", "1G"},
		{model.KeyKeepLimits, "cpu", "memory", "true"}, {model.KeyExclude, "main0=true", "init0=true"}, {model.KeyKeepGuaranteed, "false"}, {model.KeyAllowRestart, "true"},
	} {
		if s.chance(6) {
			annotated(setting[0], oneOf(s, setting[1:]...))(pod)
		}
	}
	if s.chance(12) {
		ownedBy(oneOf(s, "ReplicaSet", "ReplicaSet", model.KindStatefulSet, model.KindDaemonSet), name)(pod)
	}
	if s.chance(10) {
		pod.Spec.ActiveDeadlineSeconds = new(int64(3600))
	}
	if s.chance(8) {
		kube.SetIncidents(pod, map[string]model.Incidents{"main0": s.incidents()})
	}
	return pod
}

func (s shapes) limitRange(namespace, name string, kind corev1.LimitType) *corev1.LimitRange {
	item := corev1.LimitRangeItem{
		Type: kind,
		Min:  corev1.ResourceList{}, Max: corev1.ResourceList{}, MaxLimitRequestRatio: corev1.ResourceList{}, Default: corev1.ResourceList{}, DefaultRequest: corev1.ResourceList{},
	}
	perContainer := item.Type == corev1.LimitTypeContainer
	for _, r := range sizedResources {
		if s.chance(40) {
			item.Min[r] = rung(r, oneOf(s, 1, 1, 2, 3))
		}
		if s.chance(40) {
			item.Max[r] = rung(r, oneOf(s, 8, 9, 9, 10))
		}
		if s.chance(30) {
			item.MaxLimitRequestRatio[r] = resource.MustParse(oneOf(s, "2", "2.5", "3", "4"))
		}
		if i := 4 + s.IntN(4); perContainer && s.chance(40) {
			item.Default[r], item.DefaultRequest[r] = rung(r, i), rung(r, i-s.IntN(2))
		} else if perContainer && s.chance(15) {
			item.DefaultRequest[r] = rung(r, 3)
		}
	}
	if perContainer && s.chance(15) {
		item.Default[corev1.ResourceEphemeralStorage] = resource.MustParse("2Gi")
	}
	return &corev1.LimitRange{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{item}}}
}

// quota has room for about one more pod, or none. Its status is filled in, as no controller runs.
func (s shapes) quota(namespace, name string) *corev1.ResourceQuota {
	q := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	q.Spec.Hard, q.Status.Used = corev1.ResourceList{}, corev1.ResourceList{}
	count := func(name corev1.ResourceName, free resource.Quantity) {
		q.Status.Used[name] = resource.MustParse("100Gi")
		free.Add(q.Status.Used[name])
		q.Spec.Hard[name] = free
	}
	if s.chance(15) {
		q.Spec.Scopes = []corev1.ResourceQuotaScope{oneOf(s, corev1.ResourceQuotaScopeBestEffort, corev1.ResourceQuotaScopeNotBestEffort)}
		count(corev1.ResourcePods, resource.MustParse("0"))
	} else {
		q.Spec.Scopes = oneOf(s, nil, nil, []corev1.ResourceQuotaScope{corev1.ResourceQuotaScopeNotBestEffort}, []corev1.ResourceQuotaScope{corev1.ResourceQuotaScopeNotTerminating})
		for _, r := range sizedResources {
			for _, prefix := range []corev1.ResourceName{oneOf[corev1.ResourceName](s, "", "requests."), "limits."} {
				if s.chance(45) {
					count(prefix+r, rung(r, 7+s.IntN(3)))
				}
			}
		}
	}
	q.Status.Hard = q.Spec.Hard
	return q
}

func (s shapes) amount(r model.Resource) model.Amount {
	most := model.PerResource[model.Amount]{(8 * model.Core).Amount(), (8 * gi).Amount()}[r]
	return model.Amount(s.Int64N(int64(most) >> s.IntN(10)))
}

func (s shapes) incidents() (in model.Incidents) {
	if s.chance(20) {
		size := requests(s.amount(model.CPU).Millicores(), model.Bytes(s.amount(model.Memory)))
		in.RollbackHold = model.RollbackHold{Until: time.Now().Add(time.Hour), Size: oneOf(s, size, model.Size{Requests: size.Requests, Limits: size.Requests})}
		return in
	}
	limit := oneOf(s, 64*mi, 256*mi, gi, 3*gi)
	for i := range oneOf(s, 1, 1, 2, 6) {
		in.Kills = append(in.Kills, model.Kill{At: time.Now().Add(time.Duration(i-10) * time.Minute), Limit: limit << i})
	}
	return in
}

func (s shapes) evidence() model.Evidence {
	e := model.Evidence{HistoryHours: 168, CoversLimit: s.chance(75), Constrained: s.chance(5), NewImage: s.chance(5)}
	for _, r := range model.AllResources {
		peak := s.amount(r)
		e.Usage[r] = model.Estimate{Base: peak / 2, Used: peak / 2, LastHour: peak, Peak: peak, SameHour: oneOf(s, peak, peak, peak, model.Missing), Highest: peak + peak*model.Amount(s.IntN(3))/2}
		if s.chance(5) {
			e.Template.Raised[r] = time.Now().Add(-time.Hour)
		}
	}
	switch s.IntN(16) {
	case 0:
		e.Insufficient, e.CoversLimit = model.Note{Code: model.CodeShortHistory, Skip: true}, false
	case 1:
		e = model.Evidence{Usage: model.PerResource[model.Estimate]{model.NoEstimate, model.NoEstimate}, Insufficient: model.Note{Code: oneOf(s, model.CodeTooLittleData, model.CodeStale), Skip: true}}
	case 2, 3:
		e.StartupCPU = s.amount(model.CPU)
	}
	if s.chance(10) {
		e.Incidents = s.incidents()
	}
	return e
}
