package trace

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// label matches the folded forms in which exporters spell a label, such as k8s_namespace_name.
func label(words string) *regexp.Regexp {
	return regexp.MustCompile(`^(exported|label|k8s|kube|kubernetes)*(` + words + `)(name|id|uid)?$`)
}

var (
	// nameParts are the columns that make up a workload's name, in the order of a trace from a cluster.
	nameParts = []*regexp.Regexp{
		label("tenant|account|project"), label("env|environment"), label("region"), label("cluster"), label("namespace|ns"),
		label("kind|(workload|owner|controller)(kind|type)"), regexp.MustCompile("^workload$"), label("container"),
	}
	// replicaColumns may change in a workload's life, so they are no part of its name.
	replicaColumns = label("pod|replica|instance|node|host|vm")
)

// identity tells which workload a row is of, and that no workload is a merger of several series.
type identity struct {
	// parts are places in a row.
	parts    []int
	overlaps []*overlap
}

func newIdentity(l *layout) identity {
	var id identity
	for _, part := range nameParts {
		for place, name := range l.names {
			if part.MatchString(name) {
				id.parts = append(id.parts, place)
			}
		}
	}
	// Replicas are scraped at different moments. Any other column could be a measurement, which changes within a step.
	replicas, others := newOverlap(stepSeconds), newOverlap(1)
	for place, name := range l.names {
		switch {
		case name == "" || slices.Contains(id.parts, place) || slices.Contains(l.index[:], place):
		case replicaColumns.MatchString(name):
			replicas.watch(place, l.titles[place])
		default:
			others.watch(place, l.titles[place])
		}
	}
	id.overlaps = slices.DeleteFunc([]*overlap{replicas, others}, func(o *overlap) bool { return len(o.places) == 0 })
	return id
}

func (id *identity) name(fields []string) string {
	name := strings.TrimSpace(fields[id.parts[0]])
	for _, place := range id.parts[1:] {
		name += "/" + strings.TrimSpace(fields[place])
	}
	// An accented letter has two encodings, which look alike.
	return norm.NFC.String(name)
}

// overlap finds two rows of one workload and time that some columns tell apart.
type overlap struct {
	// seconds is the length of the slots within which rows count as of one time.
	seconds int64
	places  []int
	titles  []string
	seed    maphash.Seed
	rows    map[string][]sighting
}

type sighting struct {
	slot int64
	// values is a hash of the columns.
	values uint64
	line   int
}

func newOverlap(seconds int64) *overlap {
	return &overlap{seconds: seconds, seed: maphash.MakeSeed(), rows: map[string][]sighting{}}
}

func (o *overlap) watch(place int, title string) {
	o.places = append(o.places, place)
	o.titles = append(o.titles, fmt.Sprintf("%.40q", strings.TrimSpace(title)))
}

func (o *overlap) note(r *row, fields []string) {
	var values maphash.Hash
	values.SetSeed(o.seed)
	for _, place := range o.places {
		maphash.WriteComparable(&values, strings.TrimSpace(fields[place]))
	}
	o.rows[r.name] = append(o.rows[r.name], sighting{slot: r.unix / o.seconds, values: values.Sum64(), line: r.line})
}

func (o *overlap) check() error {
	for _, name := range slices.Sorted(maps.Keys(o.rows)) {
		rows := o.rows[name]
		slices.SortFunc(rows, func(a, b sighting) int { return cmp.Or(cmp.Compare(a.slot, b.slot), cmp.Compare(a.line, b.line)) })
		for i := 1; i < len(rows); i++ {
			if a, b := rows[i-1], rows[i]; a.slot == b.slot && a.values != b.values {
				return fmt.Errorf("lines %d and %d: the workload %.80q has two series at one time, which differ in the column %s: "+
					"make that part of the workload's name to keep them apart, or remove the column to take the highest of them",
					a.line, b.line, name, strings.Join(o.titles, " or "))
			}
		}
	}
	return nil
}
