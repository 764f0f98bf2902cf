// Command bench-power compares the power policies on a simulated cluster.
// `make bench-power` builds and runs it.
package main

import (
	"flag"
	"fmt"
	"os"

	"github.com/tare-k8s/tare/bench/internal/energy"
	"github.com/tare-k8s/tare/test/powersim"
)

// The days are more than forecast_v1's week of memory.
const seeds, days = 5, 9

func main() {
	curves := flag.String("curves", "", "the `folder` of measured curves; without it, they are made up")
	if flag.Parse(); flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	if err := compare(*curves); err != nil {
		fmt.Fprintln(os.Stderr, "bench-power:", err)
		os.Exit(1)
	}
}

func compare(curves string) error {
	models, err := powersim.ReadModels(curves)
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "replaying %d days on %d seeds under each policy\n", days, seeds)
	report, err := energy.Measure(models, seeds, days)
	if err != nil {
		return err
	}
	return report.Write(os.Stdout)
}
