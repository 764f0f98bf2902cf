package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store/localpg"
	"github.com/tare-k8s/tare/test/sim"
	"github.com/tare-k8s/tare/test/testenv"
)

// stack is everything that the demo has started. A field is nil until its part runs.
type stack struct {
	binary string
	source usageSource
	// before is the pods as they were declared.
	before []corev1.Pod
	// results is printed at the end, below the progress.
	results bytes.Buffer
	// bill is printed last.
	bill string

	dir             string
	postgres        *localpg.Server
	prom            *testenv.Prom
	kube            *testenv.Kube
	simulation      *sim.Simulation
	tare            *testenv.Service
	tareAddress     string
	extenderAddress string
	power           *powerNodes
}

func (s *stack) startServers(ctx context.Context) (err error) {
	step("Starting Prometheus, PostgreSQL, etcd and the Kubernetes control plane on loopback")
	if s.dir, err = testenv.TempDir("tare-demo-"); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		s.postgres, err = testenv.StartPostgres(ctx, filepath.Join(s.dir, "database"))
		return err
	})
	group.Go(func() (err error) {
		s.prom, err = testenv.StartPrometheus(ctx, filepath.Join(s.dir, "prometheus"))
		return err
	})
	group.Go(func() (err error) {
		s.kube, err = testenv.StartFullCluster(ctx, filepath.Join(s.dir, "kubernetes"))
		return err
	})
	return group.Wait()
}

func (s *stack) startSimulation(ctx context.Context) (err error) {
	var namespaces []string
	for _, w := range s.source.workloads {
		if !slices.Contains(namespaces, w.Namespace) {
			namespaces = append(namespaces, w.Namespace)
		}
	}
	step("Labelling namespaces %s=%s: %s", model.KeyMode, model.ModeApply, strings.Join(namespaces, ", "))
	for _, name := range namespaces {
		optIn := map[string]string{model.KeyMode: string(model.ModeApply), teamLabel: name + "-team"}
		if err := s.kube.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: optIn}}); client.IgnoreAlreadyExists(err) != nil {
			return fmt.Errorf("create namespace %s: %w", name, err)
		}
	}

	if s.source.generated {
		if err := s.create(ctx, quota()); err != nil {
			return err
		}
	}
	if err := os.WriteFile(s.priceFile(), priceList(s.source.pools), 0o600); err != nil {
		return err
	}

	nodes := nodesOf(s.source.pools)
	step("Deploying %d workloads on %d simulated nodes, and loading 8 days of %s", len(s.source.workloads), len(nodes), s.source.label)
	progress := seldom(progressInterval)
	s.simulation, err = sim.Start(ctx, s.kube, s.prom, sim.Options{
		Workloads: s.source.workloads, Nodes: nodes, History: history,
		Progress: func(share float64) { progress("  %.0f%% loaded", 100*share) },
	})
	return err
}

func (s *stack) startTare(context.Context) (err error) {
	step("Starting `tare run`: it catches up, then recommends every minute")
	if s.tareAddress, err = testenv.LoopbackAddress(); err != nil {
		return err
	}
	if s.extenderAddress, err = testenv.LoopbackAddress(); err != nil {
		return err
	}
	s.tare, err = testenv.StartCommand(s.binary, s.dir, nil, "run", "--prometheus-url", s.prom.URL, "--kubeconfig", s.kube.Kubeconfig,
		"--database-url", s.postgres.PublicURL(), "--listen", s.tareAddress, "--schedule", "* * * * *", "--labels", teamLabel, "--price-file", s.priceFile(),
		// The canary still goes first, but in one step and with the minutes of its soak cut short.
		"--canary-soak", "1s", "--canary-step-percent", "100", "--canary-per-minute", "60000",
		"--power", "--power-guard", "2s", "--power-interval", "2s", "--power-node-selector", managed,
		"--placement", "--extender-listen", s.extenderAddress, "--qos", "--qos-config-map", batchNamespace+"/"+qosConfigMap)
	return err
}

func (s *stack) create(ctx context.Context, objects ...client.Object) error {
	for _, object := range objects {
		if err := s.kube.Client.Create(ctx, object); err != nil {
			return fmt.Errorf("create %T %s: %w", object, object.GetName(), err)
		}
	}
	return nil
}

// runTare runs a command on the database to its end, and returns what it prints.
func (s *stack) runTare(ctx context.Context, args ...string) (string, error) {
	var logs strings.Builder
	cmd := exec.CommandContext(ctx, s.binary, append(args, "--database-url", s.postgres.PublicURL())...)
	// The user's own TARE_ settings must not reach it.
	cmd.Env, cmd.Stderr = []string{}, &logs
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("run `tare %s`: %w: %s", strings.Join(args, " "), err, &logs)
	}
	return string(out), nil
}

// stop ends each part before those that it depends on. Their errors no longer matter.
func (s *stack) stop() {
	s.tare.Close()
	if s.power != nil {
		s.power.stop()
	}
	if s.simulation != nil {
		_ = s.simulation.Stop()
	}
	if s.kube != nil {
		s.kube.Stop()
	}
	if s.prom != nil {
		s.prom.Stop()
	}
	if s.postgres != nil {
		_ = s.postgres.Stop()
	}
	if err := os.RemoveAll(s.dir); err != nil {
		step("Stopped, but files are left: %v", err)
		return
	}
	step("Stopped and cleaned up")
}
