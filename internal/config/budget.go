package config

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Budget is the most that the CPU packages and GPUs of a group of nodes may draw.
type Budget struct {
	// Label is empty for all selected nodes. Without a Value, each of its values has a budget of its own.
	Label, Value string
	Watts        float64
}

func (b Budget) String() string {
	group := strings.TrimSuffix(b.Label+"="+b.Value, "=")
	return strings.TrimPrefix(group+":"+strconv.FormatFloat(b.Watts, 'f', -1, 64)+"W", ":")
}

// thousandsOfWatts is 20 kW as much of Europe writes it. Read as 20 W, it would hold every node at its lowest cap.
var thousandsOfWatts = regexp.MustCompile(`^\s*\d{1,3}\.\d{3}\s*W$`)

// parseBudget insists on the unit: a bare 30 could be meant as kilowatts.
func parseBudget(s string) (b Budget, err error) {
	group, amount, grouped := strings.Cut(s, ":")
	if !grouped {
		amount = s
	} else {
		var valued bool
		b.Label, b.Value, valued = strings.Cut(strings.TrimSpace(group), "=")
		if _, err := labelKey(b.Label); err != nil {
			return b, err
		}
		if valued && (b.Value == "" || len(validation.IsValidLabelValue(b.Value)) > 0) {
			return b, fmt.Errorf("%q is not the value of a label", b.Value)
		}
	}
	if thousandsOfWatts.MatchString(amount) {
		return b, fmt.Errorf("the point in %q could set off thousands: write whole watts without one, or kW", s)
	}
	for unit, watts := range map[string]float64{"W": 1, "kW": 1e3, "MW": 1e6} {
		number, hasUnit := strings.CutSuffix(amount, unit)
		if v, err := parseFloat(strings.TrimSpace(number)); hasUnit && err == nil && v*watts >= 1 && v*watts <= 1e10 {
			b.Watts = math.Round(v * watts)
			return b, nil
		}
	}
	return b, fmt.Errorf("%q is not a budget such as 200kW, rack:30kW or rack=a:900W", s)
}

func addBudget(budgets []Budget, item string) ([]Budget, error) {
	b, err := parseBudget(item)
	if err != nil {
		return budgets, err
	}
	if slices.ContainsFunc(budgets, func(other Budget) bool { return other.Label == b.Label && other.Value == b.Value }) {
		return budgets, fmt.Errorf("%q is a second budget for the same nodes", item)
	}
	return append(budgets, b), nil
}
