package promfind

import (
	"testing"
	"time"
)

func TestTheServerThatKnowsTheClustersPodsWins(t *testing.T) {
	own, foreign, archive := &attempt{history: time.Hour, knowsPods: true}, &attempt{history: 168 * time.Hour}, &attempt{history: 168 * time.Hour, knowsPods: true}
	if !own.betterThan(foreign) || foreign.betterThan(own) || !archive.betterThan(own) || own.betterThan(own) {
		t.Error("knowing the pods must come first, then the longer history, then the order of the list")
	}
}
