package boards

import (
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

// Grafana's units.
const (
	bytesUnit = "bytes"
	cores     = "suffix: cores"
	coreHours = "suffix: core-h"
	count     = "short"
	gibHours  = "suffix: GiB-h"
	ratio     = "percentunit"
	seconds   = "s"
	watts     = "watt"
	// unscaled sets off thousands, where count would show 1.23 K.
	unscaled = "locale"
)

// column sets one property of the columns with the given names.
type column struct {
	names    []string
	property dashboard.DynamicConfigValue
}

func in(unit string, names ...string) column {
	return column{names, dashboard.DynamicConfigValue{Id: "unit", Value: unit}}
}

func coloured(colour string, names ...string) column {
	return column{names, dashboard.DynamicConfigValue{Id: "color", Value: dashboard.FieldColor{Mode: dashboard.FieldColorModeIdFixed, FixedColor: &colour}}}
}

func dashed(names ...string) column {
	return column{names, dashboard.DynamicConfigValue{Id: "custom.lineStyle", Value: common.LineStyle{Fill: new(common.LineStyleFillDash), Dash: []float64{8, 8}}}}
}

// overBars draws series as lines, outside the stack of a panel's bars.
func overBars(names ...string) []column {
	return []column{
		{names, dashboard.DynamicConfigValue{Id: "custom.drawStyle", Value: common.GraphDrawStyleLine}},
		{names, dashboard.DynamicConfigValue{Id: "custom.fillOpacity", Value: 0}},
		{names, dashboard.DynamicConfigValue{Id: "custom.stacking", Value: common.StackingConfig{Mode: new(common.StackingModeNone)}}},
	}
}

// warnings shows in red each text that begins with "Warning".
func warnings(names ...string) []column {
	red := dashboard.RegexMap{Type: dashboard.MappingTypeRegexToText, Options: dashboard.DashboardRegexMapOptions{
		Pattern: "^(Warning.*)$", Result: dashboard.ValueMappingResult{Text: new("$1"), Color: new("red")},
	}}
	return []column{
		{names, dashboard.DynamicConfigValue{Id: "mappings", Value: []dashboard.RegexMap{red}}},
		{names, dashboard.DynamicConfigValue{Id: "custom.cellOptions", Value: common.NewTableColorTextCellOptions()}},
	}
}

func wide(names ...string) column {
	return column{names, dashboard.DynamicConfigValue{Id: "custom.minWidth", Value: 360}}
}

// redFrom marks values at or above a level.
func redFrom(level float64, names ...string) column {
	return column{names, dashboard.DynamicConfigValue{Id: "thresholds", Value: dashboard.ThresholdsConfig{
		Mode: dashboard.ThresholdsModeAbsolute, Steps: []dashboard.Threshold{{Color: "green"}, {Value: &level, Color: "red"}},
	}}}
}

// workloadColumns are those that the link toWorkload needs.
const workloadColumns = `namespace AS "Namespace", workload AS "Workload", kind AS "Kind"`

const workloadURL = "/d/tare-workload?" + sameCluster + "&var-namespace=${__data.fields.Namespace:percentencode}" +
	"&var-workload=${__data.fields.Workload:percentencode}&var-kind=${__data.fields.Kind:percentencode}"

var (
	toWorkload  = linked("Workload", workloadURL)
	toContainer = linked("Workload", workloadURL+"&var-container=${__data.fields.Container:percentencode}")
)

func linked(name, url string) column {
	type link struct {
		Title string `json:"title"`
		URL   string `json:"url"`
	}
	return column{[]string{name}, dashboard.DynamicConfigValue{Id: "links", Value: []link{{"Workload detail", url}}}}
}

func overrides(columns []column) []dashboard.DashboardFieldConfigSourceOverrides {
	list := []dashboard.DashboardFieldConfigSourceOverrides{}
	for _, c := range columns {
		for _, name := range c.names {
			list = append(list, dashboard.DashboardFieldConfigSourceOverrides{
				Matcher: dashboard.MatcherConfig{Id: "byName", Options: name}, Properties: []dashboard.DynamicConfigValue{c.property},
			})
		}
	}
	return list
}
