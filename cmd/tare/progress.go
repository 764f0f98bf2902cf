package main

import (
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

const progressLogInterval = 10 * time.Second

// progress is where a progress bar goes; nil unless a person is watching.
func progress() io.Writer {
	if term.IsTerminal(int(os.Stderr.Fd())) {
		return os.Stderr
	}
	return nil
}

// stepProgress shows a bar to a person, and else logs now and then. advance is safe for concurrent use.
func (e *env) stepProgress(what string, steps int) (advance, finish func()) {
	if terminal := progress(); terminal != nil {
		bar := progressbar.NewOptions(steps, progressbar.OptionSetWriter(terminal), progressbar.OptionSetDescription(what),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
		// A terminal that can't be written to is no reason to stop.
		return func() { _ = bar.Add(1) }, func() { _ = bar.Finish() }
	}
	var mu sync.Mutex
	done, logged := 0, time.Now()
	return func() {
		mu.Lock()
		defer mu.Unlock()
		if done++; time.Since(logged) >= progressLogInterval {
			logged = time.Now()
			e.log.Info(what, "percent", 100*done/steps)
		}
	}, func() {}
}
