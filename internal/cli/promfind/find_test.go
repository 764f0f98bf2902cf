package promfind

import (
	"testing"
	"time"
)

func TestTheServerThatKnowsTheClustersPodsWins(t *testing.T) {
	own, foreign, archive := Answer{time.Hour, true}, Answer{168 * time.Hour, false}, Answer{168 * time.Hour, true}
	if !own.betterThan(foreign) || foreign.betterThan(own) || !archive.betterThan(own) || own.betterThan(own) {
		t.Error("knowing the pods must come first, then the longer history, then the order of the list")
	}
}
