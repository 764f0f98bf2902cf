package testenv

import (
	"fmt"
	"os"
	"path/filepath"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// StartScheduler runs a further kube-scheduler from a KubeSchedulerConfiguration, to which it adds only the
// kubeconfig. The scheduler's files go in dir. It ends with the cluster, or on stop. Pods wait for it to start.
func (k *Kube) StartScheduler(dir string, configuration []byte) (stop func(), err error) {
	var object unstructured.Unstructured
	if err := yaml.Unmarshal(configuration, &object); err != nil {
		return nil, fmt.Errorf("read the scheduler's configuration: %w", err)
	}
	if err := unstructured.SetNestedField(object.Object, k.Kubeconfig, "clientConnection", "kubeconfig"); err != nil {
		return nil, err
	}
	if configuration, err = yaml.Marshal(&object); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, "scheduler.yaml"), configuration, 0o600); err != nil {
		return nil, err
	}
	s, err := k.start(dir, "kube-scheduler", "--config=scheduler.yaml", "--secure-port=0")
	return s.Close, err
}
