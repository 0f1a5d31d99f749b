// Package chart renders load test results as self-contained SVG without scripts.
package chart

import (
	_ "embed"
	"fmt"
	"html/template"
	"math"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

//go:embed chart.svg
var svgSource string

var svgTemplate = template.Must(template.New("").Parse(svgSource))

// Layout in pixels. A panel's data is drawn between plotLeft and plotRight, below its title.
const (
	chartWidth, plotLeft, plotRight = 760, 130, 520
	titleHeight                     = 36
	barHeight                       = 22
	plotHeight                      = 160
)

var colours = []string{"#2563eb", "#d97706", "#059669", "#dc2626", "#7c3aed", "#0891b2", "#db2777", "#65a30d"}

const mutedColour = "#9ca3af"

// Panel is one chart. Its fields are exported for the template.
type Panel struct {
	Title       string
	Top, Height float64
	Boxes       []box
	Paths       []path
	Labels      []label
}

type box struct {
	X, Y, Width, Height float64
	Colour              string
}

type path struct{ Points, Colour string }

type label struct {
	X, Y         float64
	Text, Anchor string
}

func (p *Panel) addLine(colour string, points ...Point) {
	var text []string
	for _, point := range points {
		text = append(text, fmt.Sprintf("%.1f,%.1f", point.X, point.Y))
	}
	p.Paths = append(p.Paths, path{strings.Join(text, " "), colour})
}

// RenderSVG stacks panels vertically in one SVG document.
func RenderSVG(panels ...Panel) template.HTML {
	document := struct {
		Width, Height float64
		Panels        []Panel
	}{Width: chartWidth}
	for _, p := range panels {
		p.Top, document.Height = document.Height, document.Height+p.Height
		document.Panels = append(document.Panels, p)
	}
	var svg strings.Builder
	if err := svgTemplate.Execute(&svg, document); err != nil {
		panic(err) // only a bug in the template can cause an error
	}
	return template.HTML(svg.String()) // html/template has escaped all values
}

// FormatNumber formats an integer or a value of magnitude 100 or more with thousands separators and no decimals, and
// any other value with two decimals.
func FormatNumber(value float64) string {
	if math.Abs(value) >= 100 || value == math.Trunc(value) {
		return message.NewPrinter(language.English).Sprintf("%.0f", value)
	}
	return fmt.Sprintf("%.2f", value)
}

// Bar is one bar of a bar chart. If Value is a median, Low and High are the minimum and maximum of the samples.
type Bar struct {
	Label, Note      string
	Value, Low, High float64
	Muted            bool
}

// Text returns the bar's caption: its value, range and note.
func (b Bar) Text() string {
	text := FormatNumber(b.Value)
	if b.Low < b.High {
		text += " (" + FormatNumber(b.Low) + "–" + FormatNumber(b.High) + ")"
	}
	return strings.TrimSuffix(text+", "+b.Note, ", ")
}

// NewBarPanel returns a horizontal bar chart whose axis starts at 0.
func NewBarPanel(title string, bars []Bar) Panel {
	p, maximum := Panel{Title: title, Height: float64(titleHeight + barHeight*len(bars) + 8)}, math.SmallestNonzeroFloat64
	for _, b := range bars {
		maximum = max(maximum, b.Value, b.High)
	}
	toCanvasX := func(value float64) float64 {
		return math.Round(plotLeft + (plotRight-plotLeft)*(max(0, value)/maximum))
	}
	for i, b := range bars {
		y, colour := float64(titleHeight+barHeight*i), colours[0]
		if b.Muted {
			colour = mutedColour
		}
		p.Boxes = append(p.Boxes, box{plotLeft, y, max(1, toCanvasX(b.Value)-plotLeft), 16, colour})
		if b.Low < b.High {
			p.addLine("#111827", Point{toCanvasX(b.Low), y + 8}, Point{toCanvasX(b.High), y + 8})
		}
		end := toCanvasX(max(b.Value, b.High))
		p.Labels = append(p.Labels, label{plotLeft - 8, y + 12, b.Label, "end"}, label{end + 8, y + 12, b.Text(), "start"})
	}
	return p
}

// Point is one data point of a [Series].
type Point struct{ X, Y float64 }

// Series is one labelled line of a line chart.
type Series struct {
	Label  string
	Points []Point
}

// NewLinePanel returns a line chart whose axes start at 0. unit is the unit of the X axis.
func NewLinePanel(title, unit string, series []Series) Panel {
	const legendHeight = 18
	p := Panel{Title: title, Height: titleHeight + float64(max(plotHeight, legendHeight*len(series))) + 32}
	maximum := Point{math.SmallestNonzeroFloat64, math.SmallestNonzeroFloat64}
	for _, s := range series {
		for _, point := range s.Points {
			maximum = Point{max(maximum.X, point.X), max(maximum.Y, point.Y)}
		}
	}
	// toCanvas converts fractions of the axis lengths to pixel coordinates.
	toCanvas := func(x, y float64) Point {
		return Point{plotLeft + (plotRight-plotLeft)*x, titleHeight + plotHeight*(1-max(0, y))}
	}
	for _, fraction := range []float64{0, 0.5, 1} {
		p.addLine("#e5e7eb", toCanvas(0, fraction), toCanvas(1, fraction))
		p.Labels = append(p.Labels,
			label{plotLeft - 8, toCanvas(0, fraction).Y + 4, FormatNumber(maximum.Y * fraction), "end"},
			label{toCanvas(fraction, 0).X, toCanvas(0, 0).Y + 16, FormatNumber(maximum.X*fraction) + " " + unit, "middle"})
	}
	for i, s := range series {
		var points []Point
		for _, point := range s.Points {
			points = append(points, toCanvas(point.X/maximum.X, point.Y/maximum.Y))
		}
		colour, y := colours[i%len(colours)], float64(titleHeight+legendHeight*i)
		p.addLine(colour, points...)
		p.Boxes = append(p.Boxes, box{plotRight + 24, y, 10, 10, colour})
		p.Labels = append(p.Labels, label{plotRight + 40, y + 9, s.Label, "start"})
	}
	return p
}
