package jobs

import (
	"cmp"
	"reflect"

	"github.com/rondo/rondo/internal/model"
)

// Edit is a new layer for the definition of a job or a workflow.
type Edit struct {
	Ref   model.JobRef
	Entry *model.JobEntry
	// IsDeclaration selects the layer that code declares, on behalf of Owner. Otherwise Entry is an operator's override.
	IsDeclaration bool
	Owner         string
}

// Change is the effect of an [Edit].
type Change struct {
	// Before has no id if the job is new.
	Before, After model.Job
	// Upcoming lists the next scheduled times, as if the job were not paused.
	Upcoming []model.Time
	// ScheduleExhausted is set if the job has a trigger whose last time has passed.
	ScheduleExhausted bool

	// draft is the job as it will be. It is nil if the edit changes nothing.
	draft *job
}

// NewSpec returns the effective definition after the change, or nil if the edit changes nothing.
func (c *Change) NewSpec() *model.JobSpec {
	if c.draft == nil {
		return nil
	}
	return c.draft.spec
}

// PlanChange validates edit and returns its effect, with up to upcomingCount scheduled times. It changes nothing.
func (s *Scheduler) PlanChange(edit Edit, upcomingCount int) (change Change, err error) {
	j := s.jobs[edit.Ref]
	change.Before.Ref = edit.Ref
	if j != nil {
		change.Before = *j.Job
	}
	change.After = edit.applyTo(change.Before)
	if j == nil || !reflect.DeepEqual(change.Before, change.After) {
		if j, err = s.buildDraft(j, change.After); err != nil {
			return change, model.EntryError{Kind: edit.Ref.Kind(), Name: edit.Ref.Name, Err: err}
		}
		change.draft = j
	}
	next := j.NextAt
	if change.Before.Paused && !j.trigger.IsFixedDelay() {
		next = j.trigger.Next(s.cycle.Now)
	}
	change.ScheduleExhausted = next == model.Never && j.spec.Kind() != model.TriggerManual && !j.trigger.IsFixedDelay()
	change.Upcoming = j.trigger.ListUpcoming(next, upcomingCount)
	return change, nil
}

func (e *Edit) applyTo(row model.Job) model.Job {
	spec := new(e.Entry.JobSpec)
	switch {
	case e.IsDeclaration:
		row.DeclaredBy = model.AddDeclarer(row.DeclaredBy, e.Owner, !reflect.DeepEqual(row.Declared, spec))
		row.Declared = spec
	case reflect.ValueOf(*spec).IsZero():
		row.Override = nil
	default:
		row.Override = spec
	}
	if e.Entry.Paused != nil {
		row.Paused, row.PausedByDeclarer = *e.Entry.Paused, false
	}
	return row
}

// buildDraft validates row as the new definition of old, which may be nil, and computes its next scheduled time.
func (s *Scheduler) buildDraft(old *job, row model.Job) (*job, error) {
	j := s.newJob(&row)
	if err := j.validateDefinition(); err != nil {
		return nil, err
	}
	switch {
	case old == nil:
		j.NextAt = j.trigger.ComputeFirstTime(s.cycle.Now, 0)
	case reflect.DeepEqual(old.trigger, j.trigger):
		return j, nil
	default:
		j.NextAt = j.trigger.computeTimeAfterChange(&old.trigger, old.JobCursor, s.cycle.Now)
	}
	if j.spec.Cron != "" && j.NextAt == model.Never && j.spec.End == 0 {
		return nil, model.NewFieldError("cron", "%q will never fire again", j.spec.Cron)
	}
	return j, nil
}

// validateDefinition checks what depends on both layers together.
func (j *job) validateDefinition() error {
	switch {
	case j.Ref.Workflow && j.spec.Steps == nil:
		return model.NewFieldError("steps", "they are missing, and no code has declared the workflow")
	case !j.Ref.Workflow && j.spec.Function == "":
		return model.NewFieldError("function", "it is missing, and no code has declared the job")
	case j.spec.Blocking == model.BlockingSerial && *j.spec.MaxBatches > model.MaxBatches:
		return model.NewFieldError("maxRuns", "the value is %d, but must be at most %d with blocking: serial",
			*j.spec.MaxBatches, model.MaxBatches)
	}
	if err := cmp.Or(j.triggerErr, j.spec.ValidatePayloads(j.cycle.Config.MaxPayload)); err != nil {
		return err
	}
	if j.Override != nil && j.Override.Args != nil && j.spec.Shards != nil && j.spec.Shards.Args != nil {
		return model.NewFieldError("args",
			"code gives the job a list of shards, each with its own arguments: override shards instead")
	}
	return nil
}

// ApplyChange stores a change that [Scheduler.PlanChange] returned during the current command.
func (s *Scheduler) ApplyChange(change *Change) {
	switch draft := change.draft; {
	case draft == nil:
	case s.jobs[draft.Ref] == nil:
		s.createJob(draft)
	default:
		s.updateJob(s.jobs[draft.Ref], draft)
	}
}

func (s *Scheduler) createJob(j *job) {
	s.cycle.GroupState.LastJob++
	j.ID, j.SucceededAt = s.cycle.GroupState.LastJob, s.cycle.Now
	j.timer.ID, s.jobs[j.Ref] = int64(j.ID), j
	s.cycle.Changes.Jobs.Created = append(s.cycle.Changes.Jobs.Created, j.Job)
	j.updateTimer()
}

func (s *Scheduler) updateJob(j, draft *job) {
	if !reflect.DeepEqual(j.trigger, draft.trigger) {
		s.flushDueTimes(j)
		j.NextAt = draft.trigger.computeTimeAfterChange(&j.trigger, j.JobCursor, s.cycle.Now)
	}
	j.Declared, j.DeclaredBy, j.Override = draft.Declared, draft.DeclaredBy, draft.Override
	j.spec, j.trigger, j.triggerErr = draft.spec, draft.trigger, nil
	j.PausedByDeclarer = draft.PausedByDeclarer
	j.saveDefinition()
	j.setPaused(draft.Paused)
	s.batches.applyNewSpec(j)
}
