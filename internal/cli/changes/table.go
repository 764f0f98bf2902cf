package changes

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/tare-k8s/tare/internal/cli/words"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
)

const (
	columns    = 120
	topEntries = 20
	// rowStart has the mark of what is urgent, the time and the label. The details begin at detailColumn.
	rowStart     = "%1s %-8s %-17s  "
	detailColumn = 30
	// detailLines bounds a reason, which may quote a long message of the API server.
	detailLines = 4
)

type table struct {
	*bufio.Writer
	*Report
	all bool
}

// WriteTable writes the top entries that have more than skips, or with all set every one.
func (r *Report) WriteTable(w io.Writer, all bool) error {
	t := table{bufio.NewWriter(w), r, all}
	t.wrap("", r.headline(), 0)
	var hidden []*Entry
	for i, e := range r.Entries {
		if all || i < topEntries && !e.onlySkips() {
			t.entry(e)
		} else {
			hidden = append(hidden, e)
		}
	}
	if len(hidden) > 0 {
		fmt.Fprintf(t, "\nNot shown: %s. Pass --all, or narrow it with -n.\n", kinds(hidden))
	}
	return t.Flush()
}

func (r *Report) headline() string {
	run := "There is no run yet."
	if r.LatestRun != nil {
		run = "The latest run was " + ago(r.Until, *r.LatestRun) + "."
	}
	if len(r.Entries) == 0 {
		return r.whyEmpty + " " + run
	}
	window := config.FormatDuration(r.Until.Sub(r.Since))
	return words.Join(" ", fmt.Sprintf("Cluster %s in the last %s: %s.", r.Cluster, window, kinds(r.Entries)), run, r.stalePlans())
}

// stalePlans sums up the skips for an old plan, which hit every workload alike. It is empty if there were none.
func (r *Report) stalePlans() string {
	var count int
	var last time.Time
	for _, entry := range r.Entries {
		for _, e := range entry.Events {
			if !e.forStalePlan() {
				continue
			}
			if count += e.Count; e.LastAt.After(last) {
				last = e.LastAt
			}
		}
	}
	if count == 0 {
		return ""
	}
	return fmt.Sprintf("A plan that was too old caused %s, the latest %s.", words.Counted(count, "skip"), ago(r.Until, last))
}

func (e *Event) forStalePlan() bool { return e.rank() == rankSkip && e.Code == model.CodeStalePlan }

// kinds counts the entries by how pressing they are.
func kinds(entries []*Entry) string {
	var urgent, changed, skipped int
	for _, e := range entries {
		switch {
		case e.Urgent:
			urgent++
		case e.onlySkips():
			skipped++
		default:
			changed++
		}
	}
	return words.Join(", ", some(urgent, "urgent"), some(changed, "with changes or refusals"), some(skipped, "with only skips"))
}

func (e *Entry) onlySkips() bool { return !e.Urgent && e.Events[0].rank() == rankSkip }

func (t table) entry(e *Entry) {
	fmt.Fprintln(t)
	t.wrap("", e.String(), 0)
	if short := e.Unmet; short != nil {
		var lacks []string
		for _, r := range model.AllResources {
			if a := (model.Resources{CPU: short.CPU, Memory: short.Memory}).Get(r); a > 0 {
				lacks = append(lacks, r.Format(a)+" of "+r.String())
			}
		}
		t.row(true, *t.LatestRun, raiseLabels[RaiseWaits], fmt.Sprintf("the latest run finds %s short of %s in all", words.Counted(short.Pods, "pod"), words.Join(" and ", lacks...)))
	}
	for i := range e.Events {
		event := &e.Events[i]
		if event.rank() == rankSkip {
			t.heldBack(e.Events[i:])
			return
		}
		summary := e.summary(event)
		t.row(event.Urgent, event.LastAt, event.label(), cmp.Or(summary, event.Reason, words.Counted(event.Count, "time")))
		if summary != "" && event.Reason != event.label() {
			t.wrap(strings.Repeat(" ", detailColumn), event.Reason, detailLines)
		}
	}
}

// heldBack takes the skips and clamps, the latest first. The headline has those for an old plan.
func (t table) heldBack(events []Event) {
	if !t.all {
		events = slices.DeleteFunc(slices.Clone(events), func(e Event) bool { return e.forStalePlan() })
	}
	if len(events) > 0 {
		t.row(false, events[0].LastAt, "held back", skips(events))
	}
}

func (t table) row(urgent bool, at time.Time, label, detail string) {
	mark := ""
	if urgent {
		mark = "!"
	}
	t.wrap(fmt.Sprintf(rowStart, mark, ago(t.Until, at), label), detail, detailLines)
}

// wrap writes a sentence after a prefix, and indents the later lines as far. If most is not 0, it cuts them short at so many lines.
func (t table) wrap(prefix, sentence string, most int) {
	width := columns - len(prefix)
	lines := words.Wrap(strings.Join(strings.Fields(words.Printable(sentence, ' ')), " "), width)
	if most > 0 && len(lines) > most {
		lines = append(lines[:most-1], text.Snip(strings.Join(lines[most-1:], " "), width, "…"))
	}
	for _, line := range lines {
		fmt.Fprintln(t, prefix+line)
		prefix = strings.Repeat(" ", len(prefix))
	}
}

// some is empty for none.
func some(n int, what string) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("%d %s", n, what)
}
