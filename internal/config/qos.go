package config

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
)

// QoS configures the levels that pods get by the time of day.
type QoS struct {
	Enabled   bool
	ConfigMap types.NamespacedName
	// Numbers writes "-1" in place of "BE".
	Numbers bool
}

func (q *QoS) settings() []setting {
	return []setting{
		{"qos.enabled", "qos", boolean(&q.Enabled), "false", "set pods' QoS levels by the policies in a ConfigMap"},
		{"qos.configMap", "qos-config-map", scalar(&q.ConfigMap, "namespace/name", ParseNamespacedName), "volcano-system/volcano-agent-config", "the ConfigMap with the policies"},
		{"qos.numbers", "qos-numbers", boolean(&q.Numbers), "false", "write levels as numbers, which Volcano's agent reads as 0, and not as BE, LS and LC"},
	}
}

// ParseNamespacedName reads NAMESPACE/NAME.
func ParseNamespacedName(s string) (types.NamespacedName, error) {
	namespace, name, _ := strings.Cut(s, "/")
	if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0 {
		return types.NamespacedName{}, fmt.Errorf("%q is not a namespace and a name, such as volcano-system/volcano-agent-configuration", s)
	}
	return types.NamespacedName{Namespace: namespace, Name: name}, nil
}
