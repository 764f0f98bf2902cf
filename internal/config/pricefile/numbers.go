package pricefile

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// marks says which decimal marks a file's prices show beyond doubt.
type marks struct{ point, comma bool }

var (
	number = regexp.MustCompile(`^(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?$`)
	// doubtful could have a decimal mark, or one that sets off thousands.
	doubtful = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)
	padding  = strings.NewReplacer("$", "", "€", "", "£", "", "¥", "", " ", "", "\u00a0", "", "\u202f", "")
)

func decimalMarks(records []record) (m marks) {
	for _, r := range records {
		for _, c := range priceCells(r) {
			if text := padding.Replace(c.text); number.MatchString(text) && !doubtful.MatchString(text) {
				m.point, m.comma = m.point || strings.Contains(text, "."), m.comma || strings.Contains(text, ",")
			}
		}
	}
	return m
}

func (m marks) price(written string) (float64, error) {
	text := padding.Replace(written)
	comma := strings.Contains(text, ",")
	if doubtful.MatchString(text) && (comma && (m.point || !m.comma) || !comma && m.comma) {
		return 0, fmt.Errorf("the mark in %q could set off thousands or decimals: write all prices with a decimal point, and no other mark", written)
	}
	return parseNumber(text, written, "a price for an hour, such as 0.192")
}

// amount is 0 for an empty cell. Memory in MiB may have its thousands set off.
func (m marks) amount(written string) (float64, error) {
	text := padding.Replace(written)
	if absent(text) {
		return 0, nil
	}
	if thousands := map[bool]string{false: ",", true: "."}[m.comma]; strings.Count(text, thousands) > 1 || doubtful.MatchString(text) {
		text = strings.ReplaceAll(text, thousands, "")
	}
	return parseNumber(text, written, "a number without a unit")
}

// parseNumber takes either decimal mark. The error quotes what was written, and says what it should be.
func parseNumber(text, written, what string) (float64, error) {
	v, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	if err != nil || !number.MatchString(text) {
		return 0, fmt.Errorf("%q is not %s", written, what)
	}
	return v, nil
}
