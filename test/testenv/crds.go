package testenv

import (
	"sync"
	"testing"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/test/checkout"
)

// Kube.Client uses this scheme, which can't be added to safely once clients are running.
func init() { utilruntime.Must(v1alpha1.AddToScheme(scheme.Scheme)) }

// InstallCRDs makes NodeTwin and NodeHardware usable, through k.Client too. It may be called again.
func InstallCRDs(t testing.TB, k *Kube) {
	t.Helper()
	must(t, k.InstallCRDs())
}

// InstallCRDs creates Tare's CRDs, and waits until they are served.
func (k *Kube) InstallCRDs() error { return k.installCRDs(checkout.Path("deploy", "crds")) }

// installing keeps two tests of one cluster from both creating a CRD.
var installing sync.Mutex

func (k *Kube) installCRDs(dir string) error {
	installing.Lock()
	defer installing.Unlock()
	_, err := envtest.InstallCRDs(k.Config, envtest.CRDInstallOptions{Paths: []string{dir}, ErrorIfPathMissing: true, MaxTime: patience})
	return err
}
