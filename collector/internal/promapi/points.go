package promapi

import (
	"bytes"
	"math"
	"strconv"
	"strings"

	prom "github.com/prometheus/common/model"
)

type points []prom.SamplePair

// liftPoints parses the lists of points in a reply, and puts "lifted":index in the place of each. They are nearly all of a long
// reply, which encoding/json would go through twice before they are parsed. A list that it doesn't recognise stays where it is.
func liftPoints(body []byte) (rest []byte, lifted []points) {
	const key, begin, end = `"values":`, "[[", "]]"
	for {
		start := bytes.Index(body, []byte(key+begin))
		if start < 0 {
			return append(rest, body...), lifted
		}
		list := body[start+len(key):]
		length := bytes.Index(list, []byte(end)) + len(end)
		var p points
		if length < len(end) || p.UnmarshalJSON(list[:length]) != nil {
			return append(rest, body...), lifted
		}
		rest = append(append(rest, body[:start]...), `"lifted":`...)
		rest = strconv.AppendInt(rest, int64(len(lifted)), 10)
		body, lifted = list[length:], append(lifted, p)
	}
}

// UnmarshalJSON reads one [seconds, "value"], or a list of them.
func (p *points) UnmarshalJSON(text []byte) error {
	*p = make(points, 0, bytes.Count(text, []byte("]")))
	for point := range strings.SplitSeq(string(text), "]") {
		if point = trim(point); point == "" || point == "null" {
			continue
		}
		first, second, _ := strings.Cut(point, ",")
		at, err := parseTime(trim(first))
		if err != nil {
			return err
		}
		value, err := strconv.ParseFloat(trim(second), 64)
		if err != nil {
			return err
		}
		*p = append(*p, prom.SamplePair{Timestamp: at, Value: prom.SampleValue(value)})
	}
	return nil
}

// parseTime is quicker for whole seconds, which the steps of a range are.
func parseTime(seconds string) (prom.Time, error) {
	if whole, err := strconv.Atoi(seconds); err == nil {
		return prom.TimeFromUnix(int64(whole)), nil
	}
	exact, err := strconv.ParseFloat(seconds, 64)
	return prom.Time(math.Round(exact * 1000)), err
}

var punctuation = [256]bool{',': true, '[': true, '"': true, ' ': true, '\t': true, '\r': true, '\n': true}

// trim is strings.Trim without building the set anew for each number.
func trim(s string) string {
	for s != "" && punctuation[s[0]] {
		s = s[1:]
	}
	for s != "" && punctuation[s[len(s)-1]] {
		s = s[:len(s)-1]
	}
	return s
}
