package testenv

import (
	"context"
	"crypto/rand"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/store/localpg/child"
)

// Kube is a running control plane, with RBAC on and an administrator's access to it. Only RealCluster adds a kubelet.
type Kube struct {
	Config *rest.Config
	// Kubeconfig is the path of a file with the same access as Config.
	Kubeconfig string
	// Client reads from the server, not from a cache.
	Client client.Client
	// EtcdURL serves to load more objects than the API server would take in good time.
	EtcdURL string

	dir       string
	services  []*Service
	apiServer *Service
}

// Cluster returns the etcd and API server that the package's tests share. No controllers run,
// so nothing makes pods from Deployments, or finishes deleting a namespace.
func Cluster(t testing.TB) *Kube {
	t.Helper()
	k, err := sharedCluster()
	must(t, err)
	return k
}

var sharedCluster = sharedServer(StartCluster, (*Kube).Stop)

// SharedFullCluster returns the full control plane that the package's tests share.
var SharedFullCluster = sharedServer(StartFullCluster, (*Kube).Stop)

// OwnCluster is like Cluster, but of the test's own, so that it may have outages.
func OwnCluster(t testing.TB) *Kube {
	t.Helper()
	k, err := StartCluster(t.Context(), t.TempDir())
	must(t, err)
	t.Cleanup(k.Stop)
	return k
}

// FullCluster starts a control plane of the test's own, with the scheduler and the controller manager, which gets the flags.
func FullCluster(t testing.TB, flags ...string) *Kube {
	t.Helper()
	k := OwnCluster(t)
	must(t, k.startControllers(t.Context(), flags...))
	return k
}

// StartFullCluster starts etcd, the API server, the controller manager and the scheduler with their files in dir.
// The context bounds only the start.
func StartFullCluster(ctx context.Context, dir string) (*Kube, error) {
	k, err := StartCluster(ctx, dir)
	if err != nil {
		return nil, err
	}
	if err := k.startControllers(ctx); err != nil {
		k.Stop()
		return nil, err
	}
	return k, nil
}

// Stop ends the servers. It may be called again.
func (k *Kube) Stop() {
	for _, s := range slices.Backward(k.services) {
		s.Close()
	}
}

// StartCluster starts only etcd and the API server, with their files in dir. The context bounds only the start.
func StartCluster(ctx context.Context, dir string) (*Kube, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	k := &Kube{dir: dir, Kubeconfig: filepath.Join(dir, "kubeconfig")}
	if err = k.startEtcd(ctx); err == nil {
		err = k.startAPIServer(ctx)
	}
	if err == nil {
		k.Client, err = client.New(k.Config, client.Options{})
	}
	if err != nil {
		k.Stop()
		return nil, err
	}
	return k, nil
}

// start runs a program of `make tools`, with its files in dir, until the cluster ends.
func (k *Kube) start(dir, name string, args ...string) (*Service, error) {
	program, err := Tool(name)
	if err != nil {
		return nil, err
	}
	s, err := startProgram(dir, program, args...)
	if err == nil {
		k.services = append(k.services, s)
	}
	return s, err
}

func (k *Kube) startEtcd(ctx context.Context) error {
	return onFreePort(func(address string) error {
		peer, err := LoopbackAddress()
		if err != nil {
			return err
		}
		url, peerURL := "http://"+address, "http://"+peer
		etcd, err := k.start(k.dir, "etcd", "--data-dir=etcd", "--unsafe-no-fsync", "--logger=zap",
			"--listen-client-urls="+url, "--advertise-client-urls="+url,
			"--listen-peer-urls="+peerURL, "--initial-advertise-peer-urls="+peerURL, "--initial-cluster=default="+peerURL)
		if err != nil {
			return err
		}
		k.EtcdURL = url
		return etcd.await(ctx, Answers(http.DefaultClient, url+"/health"))
	})
}

func (k *Kube) startAPIServer(ctx context.Context) error {
	token := rand.Text()
	if err := os.WriteFile(filepath.Join(k.dir, "tokens.csv"), []byte(token+",admin,admin,system:masters\n"), 0o600); err != nil {
		return err
	}
	key, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	if err := keyutil.WriteKey(filepath.Join(k.dir, "accounts.key"), key); err != nil {
		return err
	}
	return onFreePort(func(address string) (err error) {
		k.apiServer, err = k.start(k.dir, "kube-apiserver", "--etcd-servers="+k.EtcdURL, "--cert-dir=certs",
			"--secure-port="+port(address), "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
			"--endpoint-reconciler-type=none", "--allow-privileged", "--service-cluster-ip-range=10.96.0.0/16",
			"--authorization-mode=RBAC", "--token-auth-file=tokens.csv", "--enable-priority-and-fairness=false",
			"--service-account-issuer=https://kubernetes.default.svc",
			"--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key",
			// Both wait for a controller that may not run: to make the default account, and to lift the not-ready taint.
			"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition")
		if err != nil {
			return err
		}
		return k.apiServer.await(ctx, func(ctx context.Context) error { return k.connect(ctx, "https://"+address, token) })
	})
}

// connect fills in Config and writes Kubeconfig, if the server is ready.
func (k *Kube) connect(ctx context.Context, url, token string) error {
	authority, err := os.ReadFile(filepath.Join(k.dir, "certs", "apiserver.crt"))
	if err != nil {
		return err
	}
	k.Config = &rest.Config{
		Host: url, BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAData: authority}, QPS: 1000, Burst: 2000,
	}
	httpClient, err := rest.HTTPClientFor(k.Config)
	if err != nil {
		return err
	}
	if err := Answers(httpClient, url+"/readyz", url+"/api/v1/namespaces/default")(ctx); err != nil {
		return err
	}
	return writeKubeconfig(k.Kubeconfig, url, authority, token, "")
}

func writeKubeconfig(path, url string, authority []byte, token, namespace string) error {
	const name = "tare-test"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: url, CertificateAuthorityData: authority}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		CurrentContext: name,
	}, path)
}

func (k *Kube) startControllers(ctx context.Context, flags ...string) error {
	common := []string{
		"--kubeconfig=" + k.Kubeconfig, "--secure-port=0", "--leader-elect=false", "--kube-api-qps=1000", "--kube-api-burst=2000",
	}
	if _, err := k.start(k.dir, "kube-scheduler", common...); err != nil {
		return err
	}
	// The node lifecycle controller would evict pods from nodes that send no heartbeats.
	manager, err := k.start(k.dir, "kube-controller-manager", append(slices.Concat(common, flags),
		"--controllers=*,-node-lifecycle-controller", "--flex-volume-plugin-dir=volume-plugins")...)
	if err != nil {
		return err
	}
	return manager.await(ctx, func(ctx context.Context) error {
		return k.Client.Get(ctx, client.ObjectKey{Namespace: "default", Name: "default"}, &corev1.ServiceAccount{})
	})
}

// showLogs has a test that fails print the ends of some programs' logs.
func (k *Kube) showLogs(t testing.TB, programs ...string) {
	t.Cleanup(func() {
		for _, name := range programs {
			if t.Failed() {
				t.Logf("%s:\n%s", name, child.LogTail(filepath.Join(k.dir, name+".log")))
			}
		}
	})
}
