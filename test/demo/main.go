// Command demo runs the real tare binary against real Prometheus, PostgreSQL and Kubernetes servers on loopback.
// Only the kubelets, the usage, the prices and the watts are simulated. Start it with `make demo`.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/tare-k8s/tare/internal/backtest/trace"
	"github.com/tare-k8s/tare/test/sim"
)

const (
	history         = 8 * 24 * time.Hour
	exitInterrupted = 130
)

type options struct {
	tare, trace string
	keep        bool
}

func main() { os.Exit(run()) }

func run() int {
	var opts options
	flag.StringVar(&opts.tare, "tare", "bin/tare", "the tare `binary`")
	flag.StringVar(&opts.trace, "trace", "", "replay this `file`, in the backtest CSV form, instead of generated usage")
	flag.BoolVar(&opts.keep, "keep", false, "keep everything running until Ctrl-C")
	flag.Parse()
	// The clients' warnings about servers that are being stopped would only alarm.
	klog.LogToStderr(false)
	klog.SetOutput(io.Discard)
	ctrllog.SetLogger(logr.Discard())

	// SIGPIPE is caught so that `make demo | head` cleans up too.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	switch err := demo(ctx, opts); {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		return exitInterrupted
	default:
		fmt.Fprintln(os.Stderr, "demo:", err)
		return 1
	}
}

func demo(ctx context.Context, opts options) error {
	source, err := chooseUsage(opts.trace)
	if err != nil {
		return err
	}
	s := &stack{binary: opts.tare, source: source}
	stop := sync.OnceFunc(s.stop)
	defer stop()
	for _, next := range []func(context.Context) error{
		s.startServers, s.startSimulation, s.killOne, s.noteSizes, s.runEarlier, s.noteBill, s.startPower, s.startTare, s.preparePlacement,
		s.awaitRecommendation, s.showResizes, s.showChanges, s.showQuery, s.showPower, s.showPlacement, s.showQoS, s.checkMonitoring,
	} {
		if err := next(ctx); err != nil {
			return err
		}
	}
	if !opts.keep {
		stop()
		fmt.Print(&s.results, "To look around with kubectl and psql, run it again with KEEP=1.\n", s.bill)
		return nil
	}
	if err := s.printAccess(&s.results); err != nil {
		return err
	}
	fmt.Print(&s.results, s.bill)
	return s.hold(ctx)
}

// usageSource is where the workloads come from.
type usageSource struct {
	workloads []sim.Workload
	pools     []pool
	// label names the usage in progress lines, and caveat stands above the bill.
	label, caveat string
	// generated is false for a trace. Generated usage has an outage, an OOM kill and a quota, and something to show in every panel of the dashboards.
	generated bool
}

func chooseUsage(tracePath string) (usageSource, error) {
	if tracePath == "" {
		return usageSource{
			workloads: withOutage(sim.Production(1)),
			pools:     shopPools,
			generated: true,
			label:     "generated usage",
			caveat:    "The usage is generated and the kubelets are simulated, so these savings say nothing about your cluster.",
		}, nil
	}
	step("Reading %s", tracePath)
	tr, err := trace.ReadFile(tracePath)
	if err != nil {
		return usageSource{}, err
	}
	workloads := sim.Replay(tr, "trace", time.Now())
	return usageSource{
		workloads: workloads,
		pools:     []pool{poolFor(workloads)},
		label:     "the trace",
		caveat: "The usage is the end of " + tracePath + ", shifted to end now; peaks within 5 minutes are not in it.\n" +
			"The kubelets are simulated. Savings are against the trace's own requests, which may be the sizes of whole machines.",
	}, nil
}

var began = time.Now()

// step reports progress, apart from the results on stdout.
func step(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "%4.0fs  %s\n", time.Since(began).Seconds(), fmt.Sprintf(format, args...))
}

// seldom returns a step that prints only once an interval has passed, since it was made or last printed.
func seldom(interval time.Duration) func(format string, args ...any) {
	last := time.Now()
	return func(format string, args ...any) {
		if time.Since(last) > interval {
			step(format, args...)
			last = time.Now()
		}
	}
}
