package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/store/localpg"
)

const tokenPath = "/var/run/secrets/kubernetes.io/serviceaccount"

// Remap fits a container to this machine.
type Remap struct {
	// Addresses are pairs of old and new text, for arguments, variables and ConfigMaps.
	Addresses []string
	// Root stands for the container's file system, under which every mount goes, the host's too. It comes from ContainerRoot.
	Root string
	// Flags follow the container's own arguments.
	Flags []string
}

// WebhookAt gives the Addresses that move the webhook from its Service to a loopback address.
func WebhookAt(address string) []string {
	return []string{"--webhook-service=tare-webhook", "--webhook-url=https://" + address, "--webhook-listen=:9443", "--webhook-listen=" + address}
}

// ContainerRoot returns an empty folder that PostgreSQL's user can reach, and that is short enough for a socket.
func ContainerRoot(t testing.TB) string {
	t.Helper()
	dir, err := sharedDir()
	must(t, err)
	return dir
}

// Container is a pod's container, running as a process. Without a token it has no PodProxy.
type Container struct {
	*Process
	*PodProxy
}

// Start runs a pod's init containers to their end, and starts its container, with the arguments, variables, files and token of its spec.
func (r *Release) Start(t testing.TB, pod *corev1.Pod, remap Remap) Container {
	t.Helper()
	if remap.Root == "" {
		remap.Root = ContainerRoot(t)
	}
	for i := range pod.Spec.InitContainers {
		c := r.start(t, pod, &pod.Spec.InitContainers[i], Remap{Addresses: remap.Addresses, Root: remap.Root})
		c.Succeeds(t)
	}
	return r.start(t, pod, &pod.Spec.Containers[0], remap)
}

func (r *Release) start(t testing.TB, pod *corev1.Pod, spec *corev1.Container, remap Remap) (c Container) {
	t.Helper()
	pairs := slices.Concat(remap.Addresses, []string{"--listen=:8080", "--listen=127.0.0.1:0"})
	hasToken := pod.Spec.AutomountServiceAccountToken != nil && *pod.Spec.AutomountServiceAccountToken
	for _, mount := range spec.VolumeMounts {
		hasToken = hasToken || mount.MountPath == tokenPath
		pairs = append(pairs, mount.MountPath, remap.Root+mount.MountPath)
	}
	local := strings.NewReplacer(pairs...)
	var variables []string
	if hasToken {
		c.PodProxy = r.kube.PodProxy(t, pod)
		variables = append(variables, "KUBECONFIG="+c.Kubeconfig)
	}
	for _, mount := range spec.VolumeMounts {
		must(t, os.MkdirAll(remap.Root+mount.MountPath, 0o755))
		volume := pod.Spec.Volumes[slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })]
		for name, text := range r.files(t, pod.Namespace, &volume) {
			text = local.Replace(text)
			// In a pod, the scheduler needs no kubeconfig. Outside one, it takes it only from this file.
			if strings.Contains(text, "kind: KubeSchedulerConfiguration") {
				text += "\nclientConnection: {kubeconfig: " + c.Kubeconfig + "}\n"
			}
			must(t, os.WriteFile(filepath.Join(remap.Root, mount.MountPath, name), []byte(text), 0o644))
		}
	}
	for _, v := range spec.Env {
		variables = append(variables, local.Replace(v.Name+"="+r.variable(t, pod, v)))
	}
	args := slices.Concat(spec.Command, spec.Args)
	for i := range args {
		args[i] = local.Replace(args[i])
	}
	cmd, path := command(t, spec, remap.Root, append(args, remap.Flags...))
	c.Process = startProcess(t, cmd, append(variables, "PATH="+path)...)
	return c
}

// command stands in for the three images: Tare's, the scheduler's and PostgreSQL's.
func command(t testing.TB, spec *corev1.Container, root string, args []string) (cmd *exec.Cmd, path string) {
	t.Helper()
	postgres, err := Tool("postgres")
	must(t, err)
	tools := filepath.Dir(postgres)
	switch {
	case len(spec.Command) == 0:
		cmd = exec.Command(Binary(t), args...)
	case args[0] == "sh":
		cmd, err = localpg.Command(tools, root, "sh", args[1:]...)
		must(t, err)
	default:
		cmd = exec.Command(filepath.Join(tools, args[0]), args[1:]...)
	}
	return cmd, tools + string(os.PathListSeparator) + os.Getenv("PATH")
}

// files gives what a volume of a ConfigMap or of Secrets holds, by name. Any other volume starts empty.
func (r *Release) files(t testing.TB, namespace string, volume *corev1.Volume) map[string]string {
	t.Helper()
	files := map[string]string{}
	add := func(secret string, items []corev1.KeyToPath) {
		for _, item := range items {
			files[item.Path] = r.Secret(t, secret, item.Key)
		}
	}
	switch {
	case volume.ConfigMap != nil:
		var object corev1.ConfigMap
		must(t, r.kube.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: volume.ConfigMap.Name}, &object))
		return object.Data
	case volume.Secret != nil:
		add(volume.Secret.SecretName, volume.Secret.Items)
	case volume.Projected != nil:
		for _, source := range volume.Projected.Sources {
			if source.Secret != nil {
				add(source.Secret.Name, source.Secret.Items)
			}
		}
	}
	return files
}

func (r *Release) variable(t testing.TB, pod *corev1.Pod, v corev1.EnvVar) string {
	t.Helper()
	switch from := v.ValueFrom; {
	case from == nil:
	case from.SecretKeyRef != nil:
		return r.Secret(t, from.SecretKeyRef.Name, from.SecretKeyRef.Key)
	case from.FieldRef != nil && from.FieldRef.FieldPath == "spec.nodeName":
		return pod.Spec.NodeName
	default:
		t.Fatalf("can't resolve the variable %s", v.Name)
	}
	return v.Value
}

// Secret waits for a key of a Secret in the release's namespace, as the kubelet does.
func (r *Release) Secret(t testing.TB, name, key string) string {
	t.Helper()
	var secret corev1.Secret
	Eventually(t, "the key "+key+" of Secret "+name, func() bool {
		must(t, r.kube.Client.Get(t.Context(), client.ObjectKey{Namespace: ReleaseNamespace, Name: name}, &secret))
		return len(secret.Data[key]) > 0
	})
	return string(secret.Data[key])
}
