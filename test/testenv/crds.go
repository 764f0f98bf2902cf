package testenv

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/test/checkout"
)

// Kube.Client uses this scheme, which can't be added to safely once clients are running.
func init() { utilruntime.Must(v1alpha1.AddToScheme(scheme.Scheme)) }

// InstallCRDs makes NodeTwin and NodeHardware usable, through k.Client too. It may be called again.
func InstallCRDs(t testing.TB, k *Kube) {
	t.Helper()
	must(t, k.InstallCRDs(t.Context()))
}

// InstallCRDs creates the CRDs that are missing, and waits until they are served.
func (k *Kube) InstallCRDs(ctx context.Context) error {
	files, err := filepath.Glob(checkout.Path("deploy", "crds", "*.yaml"))
	if err != nil {
		return err
	}
	for _, file := range files {
		if err := k.createCRD(ctx, file); err != nil {
			return fmt.Errorf("install %s: %w", file, err)
		}
	}
	for _, list := range []client.ObjectList{&v1alpha1.NodeTwinList{}, &v1alpha1.NodeHardwareList{}} {
		err := wait.PollUntilContextTimeout(ctx, 25*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
			// A client of its own, so that discovery is known to be complete for the next new one.
			fresh, err := client.New(k.Config, client.Options{})
			if err == nil {
				err = fresh.List(ctx, list)
			}
			if err == nil || meta.IsNoMatchError(err) {
				return err == nil, nil
			}
			return false, client.IgnoreNotFound(err)
		})
		if err != nil {
			return fmt.Errorf("wait for %T to be served: %w", list, err)
		}
	}
	return nil
}

func (k *Kube) createCRD(ctx context.Context, file string) error {
	manifest, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	var crd unstructured.Unstructured
	if err := yaml.Unmarshal(manifest, &crd); err != nil {
		return err
	}
	return client.IgnoreAlreadyExists(k.Client.Create(ctx, &crd))
}
