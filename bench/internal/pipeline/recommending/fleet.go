package recommending

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

const (
	day = 24 * time.Hour
	// The fleet is scaled by its containers, in these proportions.
	nodesPerHundred     = 3
	namespaceSize       = 250
	daemonSets          = 3
	sidecar, mainName   = "istio-proxy", "app"
	mostRolloutsPerWeek = 2
)

// fleet is a cluster: what runs now, and every container that it has had.
type fleet struct {
	model.Inventory
	tenants []tenant
	// running counts the containers of the inventory.
	running int
	random  *rand.Rand
	// requested is each node's, in millicores.
	requested []model.Millicores
}

// tenant is one container of one pod, which lives for the hours in [from, to).
type tenant struct {
	model.SeriesKey
	model.Lineage
	habit
	from, to time.Time
}

// workload is what the pods of one controller have in common.
type workload struct {
	namespace  *model.Namespace
	ref        model.Ref
	containers []model.Container
	habits     []habit
	qos        model.QoSClass
	// rollouts are the starts of its generations of pods.
	rollouts []time.Time
}

// newFleet has exactly so many running containers, on nodes that have room for their requests.
func newFleet(containers int, since, now time.Time) *fleet {
	f := &fleet{Inventory: model.Inventory{At: now}, random: rand.New(rand.NewPCG(1, uint64(containers)))}
	for i := range containers * nodesPerHundred / 100 {
		size := model.Resources{CPU: 32 * model.Core, Memory: 128 * model.GiB}
		f.Nodes = append(f.Nodes, model.Node{
			Name: fmt.Sprintf("ip-10-%d-%d-%d.eu-west-1.compute.internal", i/1000, i/10%100, 11*(i%10)), Capacity: size,
			Allocatable: model.Resources{CPU: size.CPU - 200, Memory: size.Memory - 4*model.GiB},
			Meta:        model.Meta{Labels: map[string]string{"node-role.kubernetes.io/worker": ""}},
			Addresses:   []string{fmt.Sprintf("10.%d.%d.%d", i/1000, i/10%100, 11*(i%10))},
		})
	}
	f.requested = make([]model.Millicores, len(f.Nodes))
	for i := range max(containers/namespaceSize, 4) {
		labels := map[string]string{"team": fmt.Sprint("team-", i/3), model.KeyMode: string([]model.Mode{model.ModeApply, model.ModeRecommend}[i%2])}
		f.Namespaces = append(f.Namespaces, model.Namespace{Name: fmt.Sprintf("product-%03d", i), Meta: model.Meta{Labels: labels}})
	}
	for i := 0; f.running < containers; i++ {
		kind, replicas := f.shape(i)
		w := f.newWorkload(model.Ref{Kind: kind, Name: fmt.Sprintf("service-%s-%d", f.word(6), i)}, since, now)
		if left := containers - f.running; left < len(w.containers) {
			w.containers = w.containers[:left]
		}
		for replica := range min(replicas, (containers-f.running)/len(w.containers)) {
			f.addReplica(&w, replica, now)
		}
	}
	return f
}

// shape begins with the DaemonSets. Most other workloads are small, and a few are large.
func (f *fleet) shape(i int) (kind string, replicas int) {
	switch roll := f.random.IntN(100); {
	case i < daemonSets:
		return model.KindDaemonSet, len(f.Nodes)
	case roll < 10:
		return model.KindStatefulSet, 3
	case roll < 45:
		return "Deployment", 1
	case roll < 80:
		return "Deployment", 2 + f.random.IntN(2)
	case roll < 97:
		return "Deployment", 4 + f.random.IntN(6)
	}
	return "Deployment", 10 + f.random.IntN(40)
}

func (f *fleet) newWorkload(ref model.Ref, since, now time.Time) workload {
	w := workload{namespace: &f.Namespaces[f.random.IntN(len(f.Namespaces))], ref: ref, qos: model.Burstable, rollouts: []time.Time{since}}
	names := []string{mainName}
	if ref.Kind != model.KindDaemonSet && f.random.IntN(3) == 0 {
		names = append(names, sidecar)
	}
	if f.random.IntN(10) == 0 {
		w.qos = model.Guaranteed
	} else if ref.Kind == "Deployment" && f.random.IntN(10) == 0 {
		w.namespace.HPAs = append(w.namespace.HPAs, model.HPA{Name: ref.Name, Target: ref, Resource: model.CPU})
	}
	for _, name := range names {
		h := newHabit(f.random)
		spare := 1.5 + 3*f.random.Float64()
		requests := model.Resources{CPU: model.Millicores(math.Ceil(h.cores*spare*20) * 50), Memory: model.Bytes(math.Ceil(h.bytes*spare/(64<<20))) * 64 * model.MiB}
		size := model.Size{Requests: requests, Limits: model.Resources{Memory: 2 * requests.Memory}}
		if w.qos == model.Guaranteed {
			size.Limits = requests
		}
		w.habits = append(w.habits, h)
		w.containers = append(w.containers, model.Container{
			Name: name, Image: fmt.Sprintf("registry.example.com/%s/%s:%s", w.namespace.Name, ref.Name, f.word(12)), Declared: size, Current: size,
		})
	}
	if ref.Kind == "Deployment" {
		for n := f.random.IntN(mostRolloutsPerWeek + 1); n > 0; n-- {
			ago := time.Duration(3+(n-1)*80+f.random.IntN(80)) * time.Hour
			w.rollouts = append(w.rollouts, now.Truncate(time.Hour).Add(-ago))
		}
	}
	f.Owners = append(f.Owners, model.Owner{Namespace: w.namespace.Name, Ref: ref, Meta: model.Meta{Labels: map[string]string{"team": w.namespace.Labels["team"]}}})
	return w
}

// addReplica adds a running pod, and those that it has replaced.
func (f *fleet) addReplica(w *workload, replica int, now time.Time) {
	// The emptier of two nodes spreads the pods about as the scheduler does.
	node, other := f.random.IntN(len(f.Nodes)), f.random.IntN(len(f.Nodes))
	if w.ref.Kind == model.KindDaemonSet {
		node = replica
	} else if f.requested[other] < f.requested[node] {
		node = other
	}
	pod := model.Pod{
		Namespace: w.namespace.Name, UID: f.word(36), Node: f.Nodes[node].Name, Phase: model.Running, QoS: w.qos, Containers: w.containers,
	}
	for i, from := range w.rollouts {
		suffix := fmt.Sprintf("-%s%03x", f.word(2), replica)
		pod.Name, pod.Owners, pod.Created, pod.ReadySince = w.ref.Name+suffix, []model.Ref{w.ref}, from, from.Add(20*time.Second)
		switch w.ref.Kind {
		case model.KindStatefulSet:
			pod.Name = fmt.Sprint(w.ref.Name, "-", replica)
		case "Deployment":
			set := fmt.Sprintf("%s-%x", w.ref.Name, from.Unix())
			pod.Name, pod.Owners = set+suffix, []model.Ref{{Kind: "ReplicaSet", Name: set}, w.ref}
		}
		to := now.Add(day)
		if i+1 < len(w.rollouts) {
			to = w.rollouts[i+1]
		}
		for j, c := range w.containers {
			key := model.SeriesKey{Namespace: pod.Namespace, Pod: pod.Name, Container: c.Name}
			f.tenants = append(f.tenants, tenant{key, pod.Lineage(), w.habits[j].ofReplica(f.random), from, to})
		}
	}
	f.Pods, f.running = append(f.Pods, pod), f.running+len(pod.Containers)
	f.requested[node] += pod.Footprint(pod.Sizes()).CPU
}

func (f *fleet) word(length int) string {
	const letters = "bcdfghjklmnpqrstvwxz2456789"
	word := make([]byte, length)
	for i := range word {
		word[i] = letters[f.random.IntN(len(letters))]
	}
	return string(word)
}
