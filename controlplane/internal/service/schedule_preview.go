package service

import (
	"cmp"
	"context"
	"errors"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/wallclock"
	"github.com/rondo/rondo/schedulers/cron"
	"github.com/rondo/rondo/schedulers/jobs"
)

// PreviewSchedule returns the firings that a job or a workflow has if request.Schedule is saved now.
func (d Definitions) PreviewSchedule(ctx context.Context, request api.PreviewRequest) (api.SchedulePreview, error) {
	if request.Count < 0 || request.Count > api.MaxPreviewCount {
		return api.SchedulePreview{}, model.NewFieldError("count", "it is %d, but must be from 1 to %d",
			request.Count, api.MaxPreviewCount)
	}
	updated := model.Job{Ref: model.JobRef{Workflow: request.Workflow, Name: model.NormalizeName(request.Name)}}
	var stored *model.Job
	if request.Name != "" || request.Schedule == nil {
		view, err := d.group.findJob(ctx, updated.Ref)
		if err == nil {
			stored, updated = view.Job, *view.Job
		} else if request.Schedule == nil || !errors.Is(err, model.NotFound) {
			return api.SchedulePreview{}, err
		}
	}
	if request.Schedule != nil {
		updated.Override = new(request.Schedule.ToJobSpec())
		if err := updated.Override.ValidateSchedule(cron.Validate); err != nil {
			return api.SchedulePreview{}, err
		}
	}
	trigger, next, err := jobs.PreviewTrigger(stored, &updated, wallclock.Now())
	if err != nil {
		return api.SchedulePreview{}, err
	}
	spec := updated.EffectiveSpec()
	preview := api.SchedulePreview{
		Description: jobs.DescribeSchedule(updated.Ref, spec), TimeZone: spec.TimeZone, Paused: updated.Paused,
		Warning: spec.DescribeUnusedZone(), Firings: []api.PreviewedFiring{},
	}
	for _, at := range trigger.ListUpcoming(next, cmp.Or(request.Count, api.DefaultPreviewCount)) {
		preview.Firings = append(preview.Firings, api.PreviewedFiring{
			ScheduledAt: at.ToTime().In(trigger.Zone()), FiresAt: trigger.AddJitter(at).ToTime().In(trigger.Zone()),
		})
	}
	return preview, nil
}
