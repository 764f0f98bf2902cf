// Package words has the turns of phrase that the commands' texts share.
package words

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/jedib0t/go-pretty/v6/text"
)

// Counted writes a number before a noun whose plural ends in s.
func Counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Join leaves out the parts that are empty.
func Join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(s string) bool { return s == "" }), separator)
}

// Printable replaces control codes, with which a label or a server's message could steer the terminal.
func Printable(s string, standIn rune) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return standIn
		}
		return r
	}, s)
}

// Wrap breaks a text into lines that fit a width, between words where it can.
func Wrap(s string, width int) (lines []string) {
	for line := range strings.Lines(text.WrapSoft(s, width)) {
		lines = append(lines, strings.TrimRight(line, " \n"))
	}
	return lines
}
