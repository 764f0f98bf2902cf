// Package sim simulates a cluster from a description of its workloads. Start runs them on a real control plane, with
// kubelets that run no containers. A Fleet needs none, and gives them as objects, Prometheus series or Tare's rows.
package sim

import (
	"cmp"
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tare-k8s/tare/test/testenv"
)

// Options describe a simulation.
type Options struct {
	Workloads []Workload
	// Nodes defaults to NodesFor(Workloads).
	Nodes []Node
	// History is how long the pods are said to have run, and how much usage is loaded.
	History time.Duration
	// Progress, if set, is told the share of the history loaded so far.
	Progress func(share float64)
}

// Simulation is a running simulated cluster.
type Simulation struct {
	cancel context.CancelFunc
	group  *errgroup.Group
	done   <-chan struct{}
}

// Start registers the nodes, deploys the workloads and loads their history, on a cluster that has its controllers and
// scheduler. The kubelets and live usage then go on until Stop, or until the context ends.
func Start(ctx context.Context, kube *testenv.Kube, prom Writer, opts Options) (_ *Simulation, err error) {
	ctx, cancel := context.WithCancel(ctx)
	group, ctx := errgroup.WithContext(ctx)
	s := &Simulation{cancel: cancel, group: group, done: ctx.Done()}
	defer func() {
		if err != nil {
			err = cmp.Or(s.Stop(), err)
		}
	}()

	nodes := opts.Nodes
	if len(nodes) == 0 {
		nodes = NodesFor(opts.Workloads)
	}
	kubelets, err := NewKubelets(ctx, kube.Config, nodes)
	if err != nil {
		return nil, err
	}
	start := time.Now().Add(-opts.History)
	kubelets.Backdate(start)
	group.Go(func() error { return kubelets.Run(ctx) })
	if err := Deploy(ctx, kube.Client, opts.Workloads); err != nil {
		return nil, err
	}
	kubelets.Backdate(time.Time{})

	snapshot, err := TakeSnapshot(ctx, kube.Client)
	if err != nil {
		return nil, err
	}
	exporter := NewExporter(opts.Workloads, prom)
	exporter.Progress = opts.Progress
	if err := exporter.History(ctx, snapshot, start, time.Now()); err != nil {
		return nil, err
	}
	group.Go(func() error { return exporter.Live(ctx, kube.Client) })
	return s, nil
}

// Done is closed when the simulation has failed or been told to end. Stop then says which.
func (s *Simulation) Done() <-chan struct{} { return s.done }

// Stop ends the simulation, and returns the failure that ended it earlier, if any.
func (s *Simulation) Stop() error {
	s.cancel()
	if err := s.group.Wait(); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}
