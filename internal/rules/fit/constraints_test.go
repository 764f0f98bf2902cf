package fit

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/tare-k8s/tare/internal/model"
)

func fill[T any](t *testing.T, object *T, manifest string) *T {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(manifest), object); err != nil {
		t.Fatal(err)
	}
	return object
}

// scene has the pod "web" leave the node a1. a2 is in the same zone, b1 and b2 are in another, and bare is in none.
type scene struct {
	// spec is that of web, which has the labels app=web and hash=2.
	spec string
	// neighbours gives the pod on a node, which has the label app=db unless it says otherwise.
	neighbours map[string]string
	// volume is the one behind web's claim "data". The nodes of zone b run its driver "disk", and b2 attaches one volume.
	volume string
}

// allowed lists the nodes that web may have, and "new" if it may have one like its own.
func (s scene) allowed(t *testing.T) string {
	web := Pod{Pod: newPod("web", "a1", asking(corev1.ResourceCPU, "1")), Drivers: map[string][]storagev1.CSINodeDriver{
		"b1": {{Name: "disk"}}, "b2": {{Name: "disk", Allocatable: &storagev1.VolumeNodeResources{Count: new(int32(1))}}},
	}}
	web.Labels = map[string]string{"app": "web", "hash": "2"}
	fill(t, &web.Spec, s.spec)
	if s.volume != "" {
		web.Volumes = append(web.Volumes, fill(t, &corev1.PersistentVolume{}, s.volume))
	}
	var allowed []string
	for _, only := range []string{"a2", "b1", "b2", "bare", "new"} {
		var nodes []Node
		for _, name := range []string{"a1", "a2", "b1", "b2", "bare"} {
			node, pods, needed := newNode(name), []*corev1.Pod{}, model.Resources{}
			if node.Labels = map[string]string{corev1.LabelHostname: name, "local": name}; name != "bare" {
				node.Labels["zone"], node.Labels[corev1.LabelTopologyZone] = name[:1], name[:1]
			}
			if manifest, ok := s.neighbours[name]; ok {
				other := newPod("on-"+name, name)
				other.Labels = map[string]string{"app": "db"}
				pods = append(pods, fill(t, other, manifest))
			}
			if name == "a1" {
				pods = append(pods, web.Pod)
			}
			if name != only {
				needed.CPU = 4 * model.Core
			}
			nodes = append(nodes, NewNode(node, pods, needed))
		}
		cluster := NewCluster(nodes, map[string]labels.Set{"other": {"team": "red"}})
		if _, fits := cluster.Place(web); fits || only == "new" && cluster.PlaceOnNewNode(web) {
			allowed = append(allowed, only)
		}
	}
	return strings.Join(allowed, " ")
}

func TestWhichNodesAConstraintLeaves(t *testing.T) {
	const (
		all, db, peer = "a2 b1 b2 bare new", "{}", "metadata: {labels: {app: web, hash: '1'}}"
		elsewhere     = "metadata: {namespace: other}"
		leaving       = "metadata: {labels: {app: web}, deletionTimestamp: '2026-01-01T00:00:00Z'}"
		mountsData    = "spec: {volumes: [{persistentVolumeClaim: {claimName: data}}]}"
	)
	required := func(kind, key, app, more string) string {
		return "affinity: {" + kind + ": {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: " + key +
			", labelSelector: {matchLabels: {app: " + app + "}}, " + more + "}]}}"
	}
	spread := func(key, more string) string {
		return "topologySpreadConstraints: [{topologyKey: " + key + ", maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}, " + more + "}]"
	}
	port := func(more string) string { return "[{name: app, ports: [{hostPort: 80, " + more + "}]}]" }
	onNodes := func(key, value string) string {
		return "spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: " + key + ", operator: In, values: [" + value + "]}]}]}}}"
	}
	type on = map[string]string
	for name, c := range map[string]struct {
		scene
		want string
	}{
		"none": {scene{}, all},

		"anti-affinity by zone":              {scene{spec: required("podAntiAffinity", "zone", "db", ""), neighbours: on{"b1": db}}, "a2 bare new"},
		"to its own kind, and not to itself": {scene{spec: required("podAntiAffinity", "zone", "web", ""), neighbours: on{"b1": peer}}, "a2 bare new"},
		"only in its namespace":              {scene{spec: required("podAntiAffinity", "zone", "db", ""), neighbours: on{"b1": elsewhere}}, all},
		"or in those selected":               {scene{spec: required("podAntiAffinity", "zone", "db", "namespaceSelector: {matchLabels: {team: red}}"), neighbours: on{"a2": db, "b1": elsewhere}}, "a2 bare new"},
		"another pod's anti-affinity":        {scene{neighbours: on{"a1": "spec: {" + required("podAntiAffinity", "zone", "web", "") + "}"}}, "b1 b2 bare"},

		"affinity by zone":             {scene{spec: required("podAffinity", "zone", "db", ""), neighbours: on{"b1": db}}, "b1 b2"},
		"to a pod on its own node":     {scene{spec: required("podAffinity", corev1.LabelHostname, "db", ""), neighbours: on{"a1": db}}, ""},
		"to a pod that doesn't exist":  {scene{spec: required("podAffinity", "zone", "db", "")}, ""},
		"to its kind, as the only one": {scene{spec: required("podAffinity", "zone", "web", ""), neighbours: on{"b1": leaving}}, "a2 b1 b2 new"},

		"spread over zones":            {scene{spec: spread("zone", ""), neighbours: on{"b1": peer}}, "a2 new"},
		"evenly already":               {scene{spec: spread("zone", ""), neighbours: on{"a2": peer, "b1": peer}}, "a2 b1 b2 new"},
		"over too few domains":         {scene{spec: spread("zone", "minDomains: 3"), neighbours: on{"a2": peer, "b1": peer}}, ""},
		"over nodes":                   {scene{spec: spread(corev1.LabelHostname, ""), neighbours: on{"a2": peer, "b1": peer, "b2": leaving}}, "b2 bare new"},
		"for one revision":             {scene{spec: spread("zone", "matchLabelKeys: [hash]"), neighbours: on{"b1": peer}}, "a2 b1 b2 new"},
		"among the selected nodes":     {scene{spec: "nodeSelector: {zone: b}\n" + spread("zone", ""), neighbours: on{"b1": peer}}, "b1 b2"},
		"among all, if it says so":     {scene{spec: "nodeSelector: {zone: b}\n" + spread("zone", "nodeAffinityPolicy: Ignore"), neighbours: on{"b1": peer}}, ""},
		"a spread that is only a wish": {scene{spec: strings.Replace(spread("zone", ""), "DoNotSchedule", "ScheduleAnyway", 1), neighbours: on{"b1": peer}}, all},

		"a host port": {scene{spec: "initContainers: " + strings.Replace(port("hostIP: 10.0.0.1"), "name: app", "restartPolicy: Always", 1), neighbours: on{
			"a2": "spec: {containers: " + port("") + "}", "b1": "spec: {containers: " + port("protocol: UDP") + "}", "b2": "spec: {containers: " + port("hostIP: 10.0.0.2") + "}",
		}}, "b1 b2 bare new"},

		"a zonal volume":              {scene{volume: onNodes("zone", "a")}, "a2 new"},
		"one with only a label":       {scene{volume: "metadata: {labels: {failure-domain.beta.kubernetes.io/zone: a__c}}"}, "a2 new"},
		"a local one":                 {scene{volume: onNodes("local", "a1")}, ""},
		"its driver":                  {scene{volume: "spec: {csi: {driver: disk}}"}, "b1 b2"},
		"no more volumes":             {scene{volume: "spec: {csi: {driver: disk}}", neighbours: on{"b1": mountsData, "b2": mountsData}}, "b1"},
		"one that a neighbour mounts": {scene{volume: "spec: {claimRef: {name: data}, accessModes: [ReadWriteOnce]}", neighbours: on{"a1": mountsData}}, ""},
		"unless many nodes can":       {scene{volume: "spec: {claimRef: {name: data}, accessModes: [ReadWriteMany]}", neighbours: on{"a1": mountsData}}, all},
	} {
		equal(t, name, c.allowed(t), c.want)
	}
}

func TestAPlacedPodCountsWhereItGoesAndNotWhereItWas(t *testing.T) {
	apart := func(pod *corev1.Pod) {
		pod.Labels = map[string]string{"app": "web"}
		fill(t, &pod.Spec, "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {}}]}}")
	}
	first, second := newPod("first", "b", apart), newPod("second", "c", apart)
	var nodes []Node
	for i, pods := range [][]*corev1.Pod{nil, {first}, {second}} {
		node := newNode("abc"[i : i+1])
		node.Labels[corev1.LabelHostname] = node.Name
		nodes = append(nodes, NewNode(node, pods, model.Resources{}))
	}
	start := NewCluster(nodes, nil)
	for range 2 {
		cluster := start.Clone()
		for i, pod := range []*corev1.Pod{first, second} {
			got, _ := cluster.Place(Pod{Pod: pod})
			equal(t, pod.Name, got, "ab"[i:i+1])
		}
	}
}

func TestWhatCannotBeChecked(t *testing.T) {
	for spec, want := range map[string]string{
		"volumes: [{emptyDir: {}}, {configMap: {}}, {persistentVolumeClaim: {claimName: data}}, {name: tmp, ephemeral: {}}]": "",
		"schedulerName: second":              "",
		"schedulerName: volcano":             "the rules of the scheduler volcano",
		"resourceClaims: [{name: gpu}]":      "its resource claims",
		"volumes: [{name: data, iscsi: {}}]": "its volume data, which has no claim",
	} {
		pod := newPod("web", "")
		fill(t, &pod.Spec, spec)
		equal(t, spec, Unchecked(pod, "second"), want)
	}
}
