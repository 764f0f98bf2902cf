package admit

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// object is the members of a JSON object. With encoding/json, the patch took a third of the time to size a pod.
type object []string

func (o *object) set(key, value string) { *o = append(*o, quote(key)+":"+value) }

func (o object) encode() string { return "{" + strings.Join(o, ",") + "}" }

// quote is enough for quantities, the names of containers, and JSON made of those.
func quote(s string) string { return `"` + strings.ReplaceAll(s, `"`, `\"`) + `"` }

// quantitiesOf takes the CPU and memory of a list.
func quantitiesOf(list corev1.ResourceList) (o object) {
	for _, name := range sized {
		if q, ok := list[name]; ok {
			o.set(string(name), quote(q.String()))
		}
	}
	return o
}

// encodeResources writes the CPU and memory of a container, as kube.Sizes reads them.
func encodeResources(r corev1.ResourceRequirements) string {
	var o object
	if limits := quantitiesOf(r.Limits); len(limits) > 0 {
		o.set("limits", limits.encode())
	}
	if requests := quantitiesOf(r.Requests); len(requests) > 0 {
		o.set("requests", requests.encode())
	}
	return o.encode()
}
