package chart

import (
	"image/color"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"

	"github.com/tare-k8s/tare/bench/internal/quality"
	"github.com/tare-k8s/tare/internal/model"
)

var titles = model.PerResource[string]{model.CPU: "CPU", model.Memory: "Memory"}

type look struct {
	colour        color.RGBA
	solid, hollow draw.GlyphDrawer
}

// lookOf uses the Okabe-Ito colours, which colour-blind readers can tell apart. A mark is round if the strategy evicts.
func lookOf(strategy string) look {
	colours := map[string]color.RGBA{
		"calibrated": {0x00, 0x72, 0xb2, 0xff}, "default": {0x56, 0xb4, 0xe9, 0xff},
		"max-spike": {0xcc, 0x79, 0xa7, 0xff}, "peak": {0x00, 0x00, 0x00, 0xff},
		"vpa": {0xd5, 0x5e, 0x00, 0xff}, "krr": {0x00, 0x9e, 0x73, 0xff}, "week-max": {0xe6, 0x9f, 0x00, 0xff},
	}
	name, stays := strings.CutSuffix(strategy, "-no-evict")
	if stays || name == "default" || name == "week-max" {
		return look{colours[name], draw.BoxGlyph{}, draw.SquareGlyph{}}
	}
	return look{colours[name], draw.CircleGlyph{}, draw.RingGlyph{}}
}

func panel(report *quality.Report, r model.Resource) (*plot.Plot, error) {
	p, view := frame(titles[r]), viewOf(report, r)
	var marks []plot.Plotter
	for _, s := range report.Strategies {
		look, at := lookOf(s.Name), s.Default.Of(r)
		mark, err := plotter.NewScatter(plotter.XYs{{X: max(at.Saturated, view.left), Y: s.Default.Nodes}})
		if err != nil {
			return nil, err
		}
		mark.GlyphStyle = draw.GlyphStyle{Color: look.colour, Radius: 5, Shape: look.solid}
		legend := []plot.Thumbnailer{&plotter.Scatter{GlyphStyle: mark.GlyphStyle}}
		if at.Saturated == 0 {
			mark.Shape = look.hollow
		}
		if points := curve(s.Sweep, r); len(points) > 0 {
			line, dots, err := plotter.NewLinePoints(points)
			if err != nil {
				return nil, err
			}
			line.Color, line.Width = look.colour, 1.5
			dots.GlyphStyle = draw.GlyphStyle{Color: look.colour, Radius: 1.8, Shape: draw.CircleGlyph{}}
			p.Add(line, dots)
			legend = append(legend, line)
		}
		marks = append(marks, mark)
		if r == model.Memory {
			p.Legend.Add(s.Name, legend...)
		}
	}
	p.Add(marks...)
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = view.left, view.right, 0, view.top
	return p, nil
}

// curve leaves out the points with no saturation, which have no place on a log axis.
func curve(sweep []quality.Point, r model.Resource) plotter.XYs {
	var points plotter.XYs
	for _, p := range sweep {
		if at := p.Of(r); at.Saturated > 0 {
			points = append(points, plotter.XY{X: at.Saturated, Y: p.Nodes})
		}
	}
	return points
}

// view is the part of the plane that a panel shows.
type view struct{ left, right, top float64 }

// viewOf holds every default and Tare's whole curves. The peers' far ends would squeeze those flat.
func viewOf(report *quality.Report, r model.Resource) view {
	v := view{left: 0.001, right: 0.01, top: 1}
	for _, s := range report.Strategies {
		points := []quality.Point{{Score: s.Default}}
		if !s.Peer {
			points = append(points, s.Sweep...)
		}
		for _, p := range points {
			at := p.Of(r)
			if v.top = max(v.top, p.Nodes); at.Saturated > 0 {
				v.left, v.right = min(v.left, at.Saturated), max(v.right, at.Saturated)
			}
		}
	}
	return view{v.left / 2, min(2*v.right, 1), 1.15 * v.top}
}

func frame(title string) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.Title.TextStyle.Font, p.Title.Padding = title, sans(13), 6
	// The library misplaces the box of a label on a log axis, and narrows the panel for it. SVG writes that label.
	p.X.Label.Text, p.Y.Label.Text = " ", "Nodes"
	p.Y.Tick.Marker = plot.TickerFunc(evenly)
	p.X.Scale, p.X.Tick.Marker = plot.LogScale{}, plot.TickerFunc(decades)
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Tick.Label.Font, axis.Label.Padding, axis.Padding = sans(11), sans(10), 4, 0
	}
	p.Legend.Left, p.Legend.XOffs, p.Legend.YOffs, p.Legend.TextStyle.Font, p.Legend.Padding = true, 6, 6, sans(10), 2
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{Y: 0xdd}, color.Gray{Y: 0xdd}
	p.Add(grid)
	return p
}
