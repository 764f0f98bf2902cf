package trace

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	errNotNumber = errors.New("want a finite number, 0 or more, with no unit")
	errAmbiguous = errors.New("its mark could set off thousands or decimals, and no other number tells which: export with decimal points, commas between fields and no thousands separators")
)

// number is a number as it was written.
type number struct {
	value float64
	// decimal is the decimal mark that the spelling implies, or 0.
	decimal byte
	// doubtful is true for 1,234 and 1.234. value then takes the mark for a decimal one.
	doubtful bool
}

// exactDigits is how many digits a float64 always holds.
const exactDigits = 15

var grouped = regexp.MustCompile(`^([1-9]\d{0,2}(?:(?:,\d{3})+|(?:\.\d{3})+|(?:[ '’\x{a0}\x{202f}]\d{3})+))(?:([.,])(\d+))?$`)

func parseNumber(text string) (number, error) {
	mark, exponent := -1, false
	// whole is the value for as long as there are only digits, as in most fields.
	whole, plain := uint64(0), len(text) > 0 && len(text) <= exactDigits
	for i := range len(text) {
		switch c := text[i]; {
		case '0' <= c && c <= '9':
			whole = 10*whole + uint64(c-'0')
			continue
		case (c == '.' || c == ',') && mark < 0:
			mark = i
		case c == 'e' || c == 'E':
			exponent = true
		case c != '+' && c != '-':
			return parseGrouped(text)
		}
		plain = false
	}
	if plain {
		return number{value: float64(whole)}, nil
	}
	var n number
	if mark >= 0 {
		n.decimal = text[mark]
		n.doubtful = !exponent && mark >= 1 && mark <= 3 && len(text)-mark == 4 && text[0] > '0'
		if n.decimal == ',' {
			text = text[:mark] + "." + text[mark+1:]
		}
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || value < 0 {
		return n, errNotNumber
	}
	n.value = max(value, 0) // Not -0.
	return n, nil
}

func parseGrouped(text string) (n number, err error) {
	parts := grouped.FindStringSubmatch(text)
	if parts == nil {
		return n, errNotNumber
	}
	whole, mark, fraction := parts[1], parts[2], parts[3]
	switch {
	case mark != "" && strings.Contains(whole, mark):
		return n, errNotNumber
	case mark != "":
		n.decimal = mark[0]
	case strings.Contains(whole, ","):
		n.decimal = '.'
	case strings.Contains(whole, "."):
		n.decimal = ','
	}
	digits := strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, whole)
	if n.value, err = strconv.ParseFloat(digits+"."+fraction, 64); err != nil {
		return n, errNotNumber
	}
	return n, nil
}

// notation is a file's decimal mark, learnt from the first number that leaves no doubt.
type notation struct {
	decimal byte
	// line is that number's; 0 if the mark is only assumed.
	line int
}

// read returns errAmbiguous for a number that a later one may yet settle.
// thousands says whether values of 1,000 and more are to be expected.
func (o *notation) read(text string, line int, thousands bool) (float64, error) {
	n, err := parseNumber(text)
	switch {
	case err != nil || n.decimal == 0 || n.decimal == o.decimal:
		return n.value, err
	case o.decimal == 0 && n.doubtful:
		return 0, errAmbiguous
	case o.decimal == 0:
		*o = notation{n.decimal, line}
		return n.value, nil
	case o.line == 0:
		return 0, errAmbiguous
	case n.doubtful && thousands:
		return strconv.ParseFloat(strings.ReplaceAll(text, string(n.decimal), ""), 64)
	}
	return 0, fmt.Errorf("line %d has %q as the decimal mark: write all numbers one way", o.line, string(o.decimal))
}
