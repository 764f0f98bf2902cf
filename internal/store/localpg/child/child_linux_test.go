package child

import (
	"fmt"
	"net"
	"os/exec"
	"sync"
	"testing"
)

// Without the hold, the kernel repeats one of some 14,000 ports within a few hundred draws.
func TestAFreePortGoesOnlyToTheServerThatAsksForIt(t *testing.T) {
	held := map[int]bool{}
	for range 600 {
		port, err := FreePort(0)
		if err != nil || held[port] {
			t.Fatalf("port %d after %d others: %v", port, len(held), err)
		}
		held[port] = true
		l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		if err != nil {
			t.Fatal(err)
		}
		_ = l.Close()
	}
}

// A child has a copy of every open socket between its fork and its exec.
func TestAFreePortIsFreeWhileOtherProgramsStart(t *testing.T) {
	var starters sync.WaitGroup
	t.Cleanup(starters.Wait)
	for range 4 {
		starters.Go(func() {
			for t.Context().Err() == nil {
				_ = exec.Command("true").Run()
			}
		})
	}
	for range 600 {
		port, err := FreePort(0)
		if err != nil {
			t.Fatal(err)
		}
		l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		if err != nil {
			t.Fatal(err)
		}
		_ = l.Close()
	}
}
