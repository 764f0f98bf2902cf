// Package doctor checks what Tare depends on, and says for each finding what is lost
// and how to fix it. It only reads, and each verdict is a pure function of what was read.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tare-k8s/tare/internal/config"
)

// Status says how much a finding matters.
type Status string

// The statuses.
const (
	OK Status = "ok"
	// Info is something absent that nothing switched on needs.
	Info Status = "info"
	// Warn means that Tare works, but less well.
	Warn Status = "warn"
	// Fail means that something needed is broken.
	Fail    Status = "fail"
	Skipped Status = "skipped"
)

// Finding is the outcome of one check.
type Finding struct {
	Area   string `json:"area"`
	Check  string `json:"check"`
	Status Status `json:"status"`
	Found  string `json:"found"`
	Lost   string `json:"lost,omitempty"`
	Fix    string `json:"fix,omitempty"`
}

func finding(status Status, check, format string, args ...any) Finding {
	return Finding{Check: check, Status: status, Found: fmt.Sprintf(format, args...)}
}

// withFix adds what is lost, and how to mend that.
func (f Finding) withFix(lost, fix string) Finding {
	f.Lost, f.Fix = lost, fix
	return f
}

// unknown is a check that could not be made.
func unknown(check string, err error) Finding { return finding(Skipped, check, "%s", reason(err)) }

// unless withdraws a verdict whose facts could not be read.
func unless(err error, f Finding) Finding {
	if err != nil {
		return unknown(f.Check, err)
	}
	return f
}

func reason(err error) string {
	if errors.Is(err, context.DeadlineExceeded) {
		return "no answer within --timeout"
	}
	return err.Error()
}

// Area is the checks of one thing that Tare depends on.
type Area struct {
	Name  string
	Check func(context.Context) []Finding
}

// Skip is an area that Tare was not told how to reach.
func Skip(name, why, fix string) Area {
	return Area{name, func(context.Context) []Finding {
		return []Finding{finding(Skipped, "all", "%s", why).withFix("", fix)}
	}}
}

// grace lets checks that ran out of time say how far they came.
const grace = 2 * time.Second

// Run checks the areas side by side. It gives up on one that outlasts its time, as a kubeconfig's login plugin can.
func Run(ctx context.Context, timeout time.Duration, areas ...Area) []Finding {
	checking, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	waiting, cancel := context.WithTimeout(ctx, timeout+grace)
	defer cancel()
	results := make([][]Finding, len(areas))
	var all sync.WaitGroup
	for i, area := range areas {
		done := make(chan []Finding, 1)
		go func() { done <- area.Check(checking) }()
		all.Go(func() {
			select {
			case results[i] = <-done:
			case <-waiting.Done():
				results[i] = []Finding{finding(Fail, "connection", "no answer within %s", timeout).
					withFix("Nothing else here could be checked.", "Check the address, the network and any login plugin, or raise --timeout.")}
			}
			for j := range results[i] {
				results[i][j].Area = area.Name
			}
		})
	}
	all.Wait()
	return slices.Concat(results...)
}

// Count is how many findings have a status.
func Count(findings []Finding, status Status) (n int) {
	for _, f := range findings {
		if f.Status == status {
			n++
		}
	}
	return n
}

func when[T any](condition bool, values ...T) []T {
	if condition {
		return values
	}
	return nil
}

func either(condition bool, then, otherwise Status) Status {
	if condition {
		return then
	}
	return otherwise
}

func span(d time.Duration) string {
	if d >= time.Hour {
		d = d.Round(time.Minute)
	}
	return config.FormatDuration(max(d, 0).Round(time.Second))
}

// some lists the first few names.
func some(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
