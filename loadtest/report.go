package loadtest

import (
	"cmp"
	_ "embed"
	"html/template"
	"io"

	"github.com/rondo/rondo/loadtest/internal/chart"
)

//go:embed report.html
var reportSource string

var reportTemplate = template.Must(
	template.New("").Funcs(template.FuncMap{"number": chart.FormatNumber}).Parse(reportSource),
)

// WriteReport writes results as one HTML page with plots. description states how they were measured.
func WriteReport(w io.Writer, description string, results []Result) error {
	var rateBars, utilizationBars []chart.Bar
	var timelines, latencies []chart.Series
	for i := range results {
		r := &results[i]
		name := cmp.Or(r.Setting, r.Workload)
		rateBars = append(rateBars, chart.Bar{Label: name, Value: r.TasksPerSecond})
		timelines, latencies = append(timelines, r.buildProgressSeries(name)), append(latencies, r.buildLatencySeries(name))
		if t := r.Utilization; t != nil {
			utilizationBars = append(utilizationBars,
				chart.Bar{Label: name, Value: 100 * t.Ledger, Note: "ledger"},
				chart.Bar{Value: 100 * t.Engine, Note: "engine", Muted: true},
				chart.Bar{Value: 100 * t.Handlers, Note: "handlers", Muted: true})
		}
	}
	return reportTemplate.Execute(w, struct {
		Description string
		Results     []Result
		Plots       template.HTML
	}{description, results, chart.RenderSVG(
		chart.NewBarPanel("Tasks per second", rateBars),
		chart.NewLinePanel("Tasks finished", "s", timelines),
		chart.NewLinePanel("Latency to handler start (for steps, to result) in milliseconds, by percentile", "%", latencies),
		chart.NewBarPanel("Utilization, in percent of the run", utilizationBars),
	)})
}

func (r *Result) buildProgressSeries(name string) chart.Series {
	s := chart.Series{Label: name, Points: []chart.Point{{}}}
	for _, p := range r.timeline {
		s.Points = append(s.Points, chart.Point{X: p.Elapsed.Seconds(), Y: float64(p.Finished)})
	}
	return s
}

func (r *Result) buildLatencySeries(name string) chart.Series {
	s := chart.Series{Label: name}
	for i, latency := range r.percentiles {
		s.Points = append(s.Points, chart.Point{X: float64(i + 1), Y: latency})
	}
	return s
}
