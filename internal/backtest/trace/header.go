package trace

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

type column int

const (
	timestamp column = iota
	workload
	cpuCores
	memoryBytes
	cpuRequest
	memoryRequest
	workloadEnds
	columnCount

	firstOptional = cpuRequest
)

var columnNames = [columnCount]string{
	"timestamp", "workload", "cpu_cores", "memory_bytes", "cpu_request_cores", "memory_request_bytes", "workload_ends",
}

// timeNames stand in for timestamp, the first that a header has. Grafana writes Time.
var timeNames = []string{"timestamp", "time", "datetime", "ts"}

// mostTitleLines is how far down the header is looked for.
const mostTitleLines = 50

// layout is what a header says of the rows below it.
type layout struct {
	line      int
	separator rune
	// names are folded, and end with the last column that has one.
	names []string
	// titles are the names as they were written.
	titles []string
	// index is each column's place in a row, or -1.
	index [columnCount]int
	// found counts the required columns.
	found int
}

// readHeader passes over titles and a sep= line. The separator is the one that gives the columns their names.
func readHeader(text *bufio.Reader) (layout, error) {
	separators, best := []rune{',', ';', '\t', '|'}, layout{}
	for number := 1; number <= mostTitleLines; number++ {
		raw, err := text.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			return layout{}, fmt.Errorf("line %d: %w: is it a CSV file?", number, errLongRow)
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return layout{}, err
		}
		line := string(raw)
		if stated, ok := strings.CutPrefix(strings.ToLower(strings.Trim(line, "\"\n")), "sep="); ok {
			separator, _ := utf8.DecodeRuneInString(stated)
			separators = append(separators, separator)
		}
		for _, separator := range separators {
			if l := newLayout(line, number, separator); len(l.names) > 0 && (best.line == 0 || l.found > best.found) {
				best = l
			}
		}
		if err != nil || best.found == int(firstOptional) {
			break
		}
	}
	if best.line == 0 {
		return best, errors.New("it is empty")
	}
	return best, best.check()
}

func newLayout(line string, number int, separator rune) layout {
	l := layout{line: number, separator: separator}
	// A line that is not CSV with this separator has no names, and so is no header.
	l.titles, _ = l.rows(strings.NewReader(line)).Read()
	l.names = foldAll(l.titles)
	for c := range columnCount {
		if l.index[c] = l.find(c); l.index[c] >= 0 && c < firstOptional {
			l.found++
		}
	}
	return l
}

func (l *layout) find(c column) int {
	if c != timestamp {
		return slices.Index(l.names, fold(columnNames[c]))
	}
	for _, name := range timeNames {
		if i := slices.Index(l.names, name); i >= 0 {
			return i
		}
	}
	return -1
}

func (l *layout) check() error {
	for c, i := range l.index {
		if i < 0 && column(c) < firstOptional {
			return fmt.Errorf("line %d: no %s column: the header needs %s", l.line, columnNames[c], strings.Join(columnNames[:firstOptional], ","))
		}
		if i >= 0 && slices.Contains(l.names[i+1:], l.names[i]) {
			return fmt.Errorf("line %d: two columns are named %s", l.line, columnNames[c])
		}
	}
	return nil
}

func (l *layout) rows(text io.Reader) *csv.Reader {
	r := csv.NewReader(text)
	r.Comma, r.FieldsPerRecord, r.ReuseRecord = l.separator, -1, true
	// Trimming would swallow the empty fields between tabs.
	r.TrimLeadingSpace = !unicode.IsSpace(l.separator)
	return r
}

// decorates reports whether a row is blank, a rule, or the header again, as in files that were joined.
func (l *layout) decorates(fields []string) bool {
	for i, field := range fields {
		if name := strings.TrimLeft(field, " \t-=_*`"); name != "" {
			// Nearly every row of data is told by its first character.
			if i >= len(l.names) || '0' <= name[0] && name[0] <= '9' {
				return false
			}
			if folded := fold(name); folded != l.names[i] {
				return false
			}
			return slices.Equal(foldAll(fields), l.names)
		}
	}
	return true
}

// fold makes cpu_cores, cpuCores and "CPU (cores)" one name.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '%' {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

func foldAll(fields []string) []string {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = fold(field)
	}
	for len(names) > 0 && names[len(names)-1] == "" {
		names = names[:len(names)-1]
	}
	return names
}
