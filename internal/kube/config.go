// Package kube finds the API server, and turns Kubernetes objects into model
// values. The collector and the applier share it, so both see a pod alike.
package kube

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/tare-k8s/tare/internal/config/userfile"
)

// ErrNoAccess says that the user named no cluster and that Tare doesn't run in one.
var ErrNoAccess = errors.New("no Kubernetes access: pass --kubeconfig, set KUBECONFIG, or run in a pod with a service account")

// FieldManager is the name under which the API server records Tare's writes.
const FieldManager = "tare"

const ownNamespaceFile = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"

// Config finds the API server from the flag, else KUBECONFIG, else the pod's
// account, and returns the namespace that goes with it. It never falls back to
// ~/.kube/config, whose current context may be any cluster at all.
func Config(kubeconfig, context string) (cfg *rest.Config, namespace string, err error) {
	listed := os.Getenv(clientcmd.RecommendedConfigPathEnvVar)
	switch {
	case kubeconfig != "":
		cfg, namespace, err = fromFiles(&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}, kubeconfig, context)
	case listed != "":
		cfg, namespace, err = fromFiles(&clientcmd.ClientConfigLoadingRules{Precedence: filepath.SplitList(listed)}, listed, context)
	case context != "":
		err = fmt.Errorf("--context %s needs a kubeconfig: pass --kubeconfig or set KUBECONFIG", context)
	default:
		cfg, namespace, err = fromAccount()
	}
	if err != nil {
		return nil, "", err
	}
	// The default of 5 requests a second would take minutes to page through a large cluster.
	cfg.QPS, cfg.Burst, cfg.UserAgent = 50, 100, FieldManager
	return cfg, namespace, nil
}

func fromFiles(rules *clientcmd.ClientConfigLoadingRules, name, context string) (*rest.Config, string, error) {
	for _, path := range rules.Precedence {
		if err := userfile.Check(path); err != nil {
			return nil, "", fmt.Errorf("reading kubeconfig: %w", err)
		}
	}
	raw, err := rules.Load()
	if err != nil {
		return nil, "", fmt.Errorf("reading kubeconfig %s: %w", name, err)
	}
	chosen := clientcmd.NewNonInteractiveClientConfig(*raw, context, &clientcmd.ConfigOverrides{}, rules)
	cfg, err := chosen.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", fmt.Errorf("kubeconfig %s is missing, or selects no cluster: check the path and --context", name)
	}
	if err != nil {
		return nil, "", fmt.Errorf("reading kubeconfig %s: %w", name, err)
	}
	namespace, _, err := chosen.Namespace()
	if err != nil {
		return nil, "", fmt.Errorf("reading the namespace in kubeconfig %s: %w", name, err)
	}
	return cfg, namespace, nil
}

func fromAccount() (*rest.Config, string, error) {
	cfg, err := rest.InClusterConfig()
	// A pod that mounts no token has no access either.
	if errors.Is(err, rest.ErrNotInCluster) || errors.Is(err, os.ErrNotExist) {
		return nil, "", ErrNoAccess
	}
	if err != nil {
		return nil, "", fmt.Errorf("reading the pod's service account: %w", err)
	}
	namespace, err := os.ReadFile(ownNamespaceFile)
	if err != nil {
		return nil, "", fmt.Errorf("reading the pod's namespace: %w", err)
	}
	return cfg, strings.TrimSpace(string(namespace)), nil
}
