package service

import (
	"cmp"
	"context"
	"time"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/duration"
	"github.com/rondo/rondo/internal/history"
	"github.com/rondo/rondo/internal/model"
)

// GetHistory returns the time series of g that query selects. A name need not have a definition, so that the history of
// a deleted one stays readable.
func GetHistory(ctx context.Context, g *Group, query api.HistoryQuery) (api.History, error) {
	series, err := parseHistorySeries(query)
	if err != nil {
		return api.History{}, err
	}
	command := &engine.SampleHistory{Series: series}
	if err := g.driver.Execute(ctx, command); err != nil {
		return api.History{}, err
	}
	timeRange, err := parseHistoryRange(query, command.Sample.At)
	if err != nil {
		return api.History{}, err
	}
	intervals, err := readIntervals(ctx, g, series, timeRange, command.Sample)
	document := api.History{
		Since: timeRange.Since.ToTime(), Until: timeRange.Until.ToTime(), Resolution: model.Duration(timeRange.Resolution),
		Items: make([]api.HistoryInterval, len(intervals)),
	}
	var total history.Interval
	for i := range intervals {
		interval, end := &intervals[i], intervals[i].Start.Add(timeRange.Resolution)
		document.Items[i] = api.HistoryInterval{
			Time: interval.Start.ToTime(), End: end.ToTime(), Open: end > command.Sample.At,
			HistoryFigures: newHistoryFigures(interval),
		}
		total.Merge(&interval.Record)
		total.Closing = interval.Closing
	}
	document.Total = newHistoryFigures(&total)
	return document, err
}

func readIntervals(
	ctx context.Context, g *Group, series history.Series, timeRange history.Range, sample history.Sample,
) ([]history.Interval, error) {
	id := series.ComputeID()
	timeline := history.NewTimeline(id, timeRange, sample)
	err := g.reader.ScanHistory(ctx, g.stored, id.GetShard(), timeRange.Since, sample.At, timeline.AddPage)
	if err != nil {
		return nil, err
	}
	return timeline.BuildIntervals(), nil
}

func parseHistorySeries(query api.HistoryQuery) (series history.Series, _ error) {
	for _, parameter := range []struct {
		name, value string
		kind        history.Kind
	}{
		{"function", query.Function, history.FunctionKind}, {"scene", query.Scene, history.FunctionKind},
		{"job", query.Job, history.JobKind}, {"workflow", query.Workflow, history.WorkflowKind},
	} {
		if parameter.value == "" {
			continue
		}
		if series.Name != "" {
			return series, model.Invalid.Errorf("set only one of function, scene, job and workflow")
		}
		series = history.Series{Kind: parameter.kind, Name: model.NormalizeName(parameter.value)}
		if err := model.ValidateName(parameter.name, series.Name); err != nil {
			return series, err
		}
	}
	return series, nil
}

func parseHistoryRange(query api.HistoryQuery, now model.Time) (history.Range, error) {
	var since model.Time
	var resolution model.Duration
	until := now + 1
	err := cmp.Or(parseTimeRange(query.Since, query.Until, now, &since, &until),
		parseOptional(query.Resolution, &resolution, parseResolution))
	if err != nil {
		return history.Range{}, err
	}
	return history.NewRange(cmp.Or(since, min(until, now).Add(-time.Hour)), until, time.Duration(resolution), now)
}

func parseResolution(text string) (model.Duration, error) {
	resolution, err := duration.Parse(text)
	if err != nil {
		return 0, model.NewFieldError("resolution", "%v", err)
	}
	return resolution, nil
}

func newHistoryFigures(interval *history.Interval) api.HistoryFigures {
	estimateSeconds := func(h *history.Histogram, fraction float64) *float64 {
		if h.CountSamples() == 0 {
			return nil
		}
		return new(h.EstimateQuantile(fraction).Seconds())
	}
	counts, waits, runs := &interval.Counts, &interval.WaitDurations, &interval.RunDurations
	return api.HistoryFigures{
		Submitted: counts[history.Submitted], Succeeded: counts[history.Succeeded], Dead: counts[history.Dead],
		Cancelled: counts[history.Cancelled], Expired: counts[history.Expired], Attempts: counts[history.Attempts],
		Failed: counts[history.Failed], Skipped: counts[history.Skipped],
		Waiting: interval.Closing.Waiting, Running: interval.Closing.Running,
		MaxWaiting: interval.Peak.Waiting, MaxRunning: interval.Peak.Running,
		WaitP50: estimateSeconds(waits, 0.5), WaitP99: estimateSeconds(waits, 0.99),
		RunP50: estimateSeconds(runs, 0.5), RunP99: estimateSeconds(runs, 0.99),
	}
}

// listRecentRates returns the value of [api.GroupStatus.History], which omits the open interval.
func listRecentRates(ctx context.Context, g *Group) ([]api.HistorySample, error) {
	const resolution = history.FinestResolution
	command := new(engine.SampleHistory)
	if err := g.driver.Execute(ctx, command); err != nil {
		return nil, err
	}
	until := history.FloorTime(command.Sample.At, resolution)
	timeRange := history.Range{Since: until.Add(-15 * time.Minute), Until: until, Resolution: resolution}
	intervals, err := readIntervals(ctx, g, command.Series, timeRange, command.Sample)
	samples := make([]api.HistorySample, len(intervals))
	for i := range intervals {
		interval := &intervals[i]
		getRate := func(counter history.Counter) float64 { return float64(interval.Counts[counter]) / resolution.Seconds() }
		samples[i] = api.HistorySample{
			Time:      interval.Start.Add(resolution).ToTime(),
			Submitted: getRate(history.Submitted), Succeeded: getRate(history.Succeeded), Failed: getRate(history.Failed),
			Waiting: int(interval.Closing.Waiting), Running: int(interval.Closing.Running),
			WaitP50: interval.WaitDurations.EstimateQuantile(0.5).Seconds(),
			WaitP99: interval.WaitDurations.EstimateQuantile(0.99).Seconds(),
		}
	}
	return samples, err
}
