package boards

import (
	"cmp"
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/cog/variants"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/table"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
)

// look is how a panel shows its rows.
type look int

const (
	// figures shows each column of a single row as a large number.
	figures look = iota
	// list is a table.
	list
	lines
	// bars stacks its series.
	bars
)

type panel struct {
	look         look
	title, about string
	// unit is that of every number without one of its own.
	unit    string
	sql     []string
	columns []column
	// empty replaces Grafana's "No data".
	empty string
	// height, in rows of the grid, replaces that of its look.
	height uint32
}

// A chart's points are a whole number of minutes apart, and there are no more of them than it can show.
const (
	mostPoints = 300
	step       = `ceil($__interval_ms / 60000.0) * interval '1 minute'`
)

func bucket(column string) string { return `date_bin(` + step + `, ` + column + `, 'epoch') AS time` }

// rounded takes a half away from zero, as `tare cost` does. The round of a float would take it to the even number.
func rounded(amount, places string) string { return `round((` + amount + `)::numeric, ` + places + `)` }
func wholeSum(column string) string        { return rounded(`sum(`+column+`)`, "0") }
func centsSum(column string) string        { return rounded(`sum(`+column+`)`, "2") }

func sql(queries ...string) []string { return queries }

// placed is a panel on a dashboard.
type placed struct {
	panel
	id, width uint32
}

func (p placed) Build() (dashboard.Panel, error) {
	built, err := p.style().Build()
	if err != nil {
		return built, err
	}
	built.Id, built.Title, built.Description, built.Datasource = &p.id, &p.title, &p.about, &source
	built.GridPos.W, built.GridPos.H = p.width, cmp.Or(p.height, built.GridPos.H)
	format := "table"
	if p.look == lines || p.look == bars {
		format = "time_series"
	}
	for i, query := range p.sql {
		// The SDK has no type for PostgreSQL's queries.
		built.Targets = append(built.Targets, variants.UnknownDataquery{
			"refId": string(rune('A' + i)), "datasource": source, "format": format,
			"editorMode": "code", "rawQuery": true, "rawSql": strings.TrimSpace(query),
		})
	}
	if p.unit != "" {
		built.FieldConfig.Defaults.Unit = &p.unit
	}
	if p.empty != "" {
		built.FieldConfig.Defaults.NoValue = &p.empty
	}
	built.FieldConfig.Overrides = overrides(p.columns)
	return built, nil
}

func (p panel) style() cog.Builder[dashboard.Panel] {
	plain := dashboard.NewThresholdsConfigBuilder().Mode(dashboard.ThresholdsModeAbsolute).Steps([]dashboard.Threshold{{Color: "text"}})
	switch p.look {
	case figures:
		return stat.NewPanelBuilder().Height(4).Thresholds(plain).
			TextMode(common.BigValueTextModeValueAndName).GraphMode(common.BigValueGraphModeNone).
			Orientation(common.VizOrientationVertical).WideLayout(false).
			ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"lastNotNull"}))
	case list:
		return table.NewPanelBuilder().Height(9).Thresholds(plain).Filterable(true).Inspect(true).MinWidth(90)
	}
	chart := timeseries.NewPanelBuilder().Height(9).Interval("1m").MaxDataPoints(mostPoints).AxisSoftMin(0).
		ColorScheme(dashboard.NewFieldColorBuilder().Mode(dashboard.FieldColorModeIdPaletteClassic)).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom)).
		Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeMulti).Sort(common.SortOrderDescending))
	if p.look == bars {
		return chart.DrawStyle(common.GraphDrawStyleBars).FillOpacity(80).BarMaxWidth(20).
			Stacking(common.NewStackingConfigBuilder().Mode(common.StackingModeNormal).Group("A"))
	}
	return chart.LineWidth(2).LineInterpolation(common.LineInterpolationStepAfter).ShowPoints(common.VisibilityModeAuto)
}
