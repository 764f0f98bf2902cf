//go:build faults

// Package faults_test kills, freezes and cuts off the tare binary on real servers, and checks that it recovers unaided.
package faults_test

import (
	"flag"
	"math/rand/v2"
	"testing"

	"github.com/go-logr/logr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/tare-k8s/tare/test/testenv"
)

var (
	seed  = flag.Uint64("seed", rand.Uint64N(1e9), "seed of the usage, and of the moments and kinds of the faults")
	kills = flag.Int("kills", 100, "how many kills must land, among the collector, the recommender and the applier")
)

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	testenv.Main(m)
}

// random gives each test a sequence of its own, since they run at once.
func random(t *testing.T) *rand.Rand {
	t.Logf("SEED=%d", *seed)
	return rand.New(rand.NewPCG(*seed, 0))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
