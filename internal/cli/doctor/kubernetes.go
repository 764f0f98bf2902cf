package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

// Cluster checks an API server, and Tare's rights on it.
type Cluster struct {
	client kubernetes.Interface
	// objects reads only metadata, so no Secret's content is fetched.
	objects metadata.Interface
	host    string
	// namespace is the kubeconfig's, or the pod's.
	namespace string
	config    *config.Config
	accounts  Accounts
}

// NewCluster doesn't contact the server. accounts may be empty.
func NewCluster(access *rest.Config, namespace string, cfg *config.Config, accounts Accounts) (*Cluster, error) {
	server, _, err := rest.DefaultServerUrlFor(access)
	if err != nil {
		return nil, err
	}
	access = rest.CopyConfig(access)
	// A review is cheap, and there are a hundred or so.
	access.QPS, access.Burst, access.WarningHandler = 200, 400, rest.NoWarnings{}
	client, err := kubernetes.NewForConfig(access)
	if err != nil {
		return nil, err
	}
	objects, err := metadata.NewForConfig(access)
	return &Cluster{client, objects, server.Scheme + "://" + server.Host, namespace, cfg, accounts}, err
}

// namespaceSettings is what the namespaces' labels and annotations say.
type namespaceSettings struct {
	clusterPaused    bool
	paused, applying []string
}

// Check looks at the cluster, and then at the rights.
func (c *Cluster) Check(ctx context.Context) []Finding {
	version, err := c.client.Discovery().ServerVersionWithContext(ctx)
	var canResize bool
	if err == nil {
		// Anyone may read the version, so only this shows that the credentials are good.
		canResize, err = c.serves(ctx, corev1.SchemeGroupVersion.WithResource("pods/resize"))
	}
	if err != nil {
		return []Finding{finding(Fail, "connection", "%s: %s", c.host, reason(err)).
			withFix("The collector and the applier don't start.", "Check --kubeconfig and --context, the network, and that the credentials have not expired.")}
	}
	m, unread := c.namespaceSettings(ctx)
	applying := c.config.Sizing.Mode == model.ModeApply || len(m.applying) > 0
	webhook, registered := c.webhook(ctx, applying)
	return slices.Concat(
		[]Finding{
			finding(OK, "connection", "Kubernetes %s at %s", version.GitVersion, c.host),
			resize(version.GitVersion, canResize, applying),
			unless(unread, pause(m)),
			webhook,
		},
		c.crds(ctx),
		c.power(ctx),
		c.qosPolicies(ctx),
		c.rights(ctx, situation{Config: c.config, applying: m.applying, registered: registered}),
	)
}

func (c *Cluster) ownNamespace(s subject) string {
	return cmp.Or(c.config.Applier.Namespace, s.account.Namespace, c.namespace)
}

func (c *Cluster) serves(ctx context.Context, resource schema.GroupVersionResource) (bool, error) {
	served, err := c.client.Discovery().ServerResourcesForGroupVersionWithContext(ctx, resource.GroupVersion().String())
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil && slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == resource.Resource }), err
}

func (c *Cluster) namespaceSettings(ctx context.Context) (m namespaceSettings, err error) {
	list, err := c.client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return m, err
	}
	for i := range list.Items {
		meta, name := kube.Meta(&list.Items[i], model.Keys()), list.Items[i].Name
		m.clusterPaused = m.clusterPaused || name == metav1.NamespaceSystem && meta.Pauses(model.KeyClusterPaused)
		if meta.Pauses(model.KeyPaused) {
			m.paused = append(m.paused, name)
		}
		if mode, _ := meta.Lookup(model.KeyMode); model.Mode(mode) == model.ModeApply {
			m.applying = append(m.applying, name)
		}
	}
	slices.Sort(m.paused)
	slices.Sort(m.applying)
	return m, nil
}

func resize(version string, served, applying bool) Finding {
	const check = "in-place resize"
	switch {
	case !served:
		return finding(either(applying, Fail, Warn), check, "%s doesn't serve pods/resize", version).
			withFix("Running pods can't be resized. Recommendations, and sizing at admission, still work.", "Upgrade to Kubernetes 1.33 or later.")
	case kube.OldResize(version):
		return finding(Info, check, "served, but %s can't add or lower a memory limit in place", version).
			withFix("Such a limit changes only in new pods.", "Upgrade to Kubernetes 1.34 or later.")
	}
	return finding(OK, check, "pods/resize is served")
}

func pause(m namespaceSettings) Finding {
	switch {
	case m.clusterPaused:
		return finding(Warn, "pause", "the whole cluster is paused").withFix("Tare changes nothing.", "Run `tare resume`.")
	case len(m.paused) > 0:
		return finding(Warn, "pause", "paused in namespace %s", some(m.paused)).
			withFix("Tare changes nothing there.", fmt.Sprintf("Run `tare resume -n %s`.", m.paused[0]))
	}
	return finding(OK, "pause", "none is in force")
}
