package boards

import "strings"

// resource holds what differs between a panel for CPU and its twin for memory.
type resource struct {
	name, title string
	// amount ends the names of the views' columns, as in cpu_peak_millicores. scale is the SQL that converts such a column to unit.
	amount, scale, unit string
	// hours ends the names of the columns of savings.
	hours, hoursUnit string
}

var (
	cpu    = resource{"cpu", "CPU", "millicores", " / 1000.0", cores, "core_hours", coreHours}
	memory = resource{"memory", "Memory", "bytes", "", bytesUnit, "gib_hours", gibHours}
)

// both makes a row of a panel for each resource.
func both(of func(resource) panel) []panel { return []panel{of(cpu), of(memory)} }

// size is a column such as cpu_peak_millicores, in the resource's unit.
func (r resource) size(what string) string { return r.name + "_" + what + "_" + r.amount + r.scale }

// sizes selects such columns, each under its own title.
func (r resource) sizes(titles ...string) string {
	return selected(titles, func(title string) string { return r.size(strings.ToLower(strings.Fields(title)[0])) })
}

// sums selects totals of the view savings, each under its own title.
func (r resource) sums(titles ...string) string {
	sum := func(what string) string { return "sum(" + r.name + "_" + what + "_" + r.hours + ")" }
	byTitle := map[string]string{
		"Baseline": sum("baseline"), "Declared": sum("declared"), "Applied": sum("current"), "Recommended": sum("recommended"), "Used": sum("used"),
		"Saved": sum("baseline") + " - " + sum("current"), "Still to save": sum("current") + " - " + sum("recommended"), "Held back": sum("held"),
	}
	return selected(titles, func(title string) string { return byTitle[title] })
}

func selected(titles []string, expression func(title string) string) string {
	columns := make([]string, len(titles))
	for i, title := range titles {
		columns[i] = expression(title) + ` AS "` + title + `"`
	}
	return strings.Join(columns, ",\n  ")
}
