package service

import (
	"cmp"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

// validateTimeRange rejects a range whose since is after its until. A bound of 0 is not set. The bounds are pointers,
// so that they are read after the calls that precede this one in an argument list have set them.
func validateTimeRange(since, until *model.Time) error {
	if *until != 0 && *since > *until {
		return model.Invalid.Errorf("the time range starts at %s, after its end at %s",
			since.FormatRFC3339(), until.FormatRFC3339())
	}
	return nil
}

// parseTimeRange parses since and until, which are as in [api.TaskFilter], into their targets.
func parseTimeRange(since, until string, now model.Time, sinceTarget, untilTarget *model.Time) error {
	times := api.TaskFilter{Since: since, Until: until}.ResolveRelativeTimes(now)
	return cmp.Or(
		parseOptional(times.Since, sinceTarget, parseFilterTime),
		parseOptional(times.Until, untilTarget, parseFilterTime),
	)
}

func parseFilterTime(text string) (model.Time, error) {
	t, err := model.ParseTime(text)
	if err != nil {
		return 0, model.Invalid.Errorf("%v; or give a duration before now, like 2h", err)
	}
	return max(1, t), nil // the year 1 is parsed as 0, which would mean no bound
}
