package report

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/tare-k8s/tare/internal/cli/words"
)

// width is that of a terminal.
const width = 120

// sheet is a table without rules, which knows how wide its columns are.
type sheet struct {
	table.Writer
	widths  []int
	columns []table.ColumnConfig
}

const padding = "  "

func newTable(header ...string) *sheet {
	t := &sheet{Writer: table.NewWriter()}
	t.Style().Options = table.OptionsNoBordersAndSeparators
	t.Style().Box.PaddingLeft, t.Style().Box.PaddingRight = "", padding
	t.SuppressTrailingSpaces()
	var row table.Row
	for _, title := range header {
		row = append(row, title)
	}
	if t.measure(row); len(row) > 0 {
		t.AppendHeader(row)
	}
	return t
}

func (t *sheet) measure(row table.Row) {
	for i, cell := range row {
		if i == len(t.widths) {
			t.widths, t.columns = append(t.widths, 0), append(t.columns, table.ColumnConfig{Number: i + 1})
		}
		t.widths[i] = max(t.widths[i], text.StringWidthWithoutEscSequences(fmt.Sprint(cell)))
	}
}

// add makes each text printable.
func (t *sheet) add(cells ...any) {
	for i, cell := range cells {
		if s, isText := cell.(string); isText {
			cells[i] = words.Printable(s, unicode.ReplacementChar)
		}
	}
	t.measure(cells)
	t.AppendRow(cells)
}

// right aligns some columns, counted from 1.
func (t *sheet) right(columns ...int) *sheet {
	for _, column := range columns {
		t.columns[column-1].Align, t.columns[column-1].AlignHeader = text.AlignRight, text.AlignRight
	}
	return t
}

// wrapped fits the table to the width, by wrapping the widest of some columns. cut shortens their cells in the middle instead.
func (t *sheet) wrapped(columns ...int) string { return t.fitted(text.WrapSoft, columns) }
func (t *sheet) cut(columns ...int) string     { return t.fitted(shortened, columns) }

func (t *sheet) fitted(narrow table.WidthEnforcer, columns []int) string {
	const narrowest = 10
	excess := len(padding)*(len(t.widths)-1) - width
	for _, w := range t.widths {
		excess += w
	}
	for ; excess > 0 && len(columns) > 0; excess-- {
		widest := columns[0] - 1
		for _, column := range columns {
			if t.widths[column-1] > t.widths[widest] {
				widest = column - 1
			}
		}
		t.widths[widest] = max(t.widths[widest]-1, narrowest)
		t.columns[widest].WidthMax, t.columns[widest].WidthMaxEnforcer = t.widths[widest], narrow
	}
	t.SetColumnConfigs(t.columns)
	return t.Render()
}

// shortened keeps both ends, since names differ at either.
func shortened(s string, most int) string {
	runes := []rune(s)
	if len(runes) <= most {
		return s
	}
	return string(runes[:most/2]) + "…" + string(runes[len(runes)-(most-1)/2:])
}

// more is a line for the rows that are left out, if any are.
func more(n int, noun, where string) string {
	if n <= 0 {
		return ""
	}
	return fmt.Sprintf("\n… and %s: see %s", words.Counted(n, "more "+noun), where)
}

func paragraphs(sentences ...string) string {
	var out strings.Builder
	for _, sentence := range sentences {
		for _, line := range words.Wrap(sentence, width) {
			out.WriteString(line + "\n")
		}
	}
	return out.String()
}
