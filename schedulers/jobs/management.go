package jobs

import (
	"slices"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers/cycle"
)

func (j *job) isPausedByOperator() bool { return j.Paused && !j.PausedByDeclarer }

// findManageableJob returns the job with ref if caller is an operator, or has declared the job.
// overrulesOperator reports whether the intended change would undo an operator's decision, which a declarer may not do.
func (s *Scheduler) findManageableJob(
	ref model.JobRef, caller model.Caller, overrulesOperator func(*job) bool,
) (*job, error) {
	j := s.jobs[ref]
	var reason string
	switch {
	case j == nil:
		return nil, model.NewJobNotFoundError(ref)
	case !caller.LacksPermission(model.PermissionOperate):
		return j, nil
	case !slices.Contains(j.DeclaredBy, caller.Owner()):
		reason = "it has not declared"
	case j.Override != nil && (j.Override.Function != "" || j.Override.Steps != nil):
		reason = "an operator has defined"
	case overrulesOperator(j):
		reason = "an operator has paused or overridden"
	default:
		return j, nil
	}
	return nil, model.Forbidden.Errorf("token %s (%s) may not change %s %s, which %s: that requires one of the roles %s",
		caller.Name, caller.Roles, ref.Kind(), ref.Name, reason, model.ListRolesWith(model.PermissionOperate))
}

// SetPaused stops or resumes the firings of the job with ref. Its unfinished batches continue.
func (s *Scheduler) SetPaused(ref model.JobRef, caller model.Caller, paused bool) error {
	j, err := s.findManageableJob(ref, caller, func(j *job) bool { return !paused && j.isPausedByOperator() })
	if err != nil {
		return err
	}
	j.PausedByDeclarer = paused && caller.LacksPermission(model.PermissionOperate) && !j.isPausedByOperator()
	if j.Paused != paused {
		j.setPaused(paused)
	}
	j.saveDefinition()
	return nil
}

func (j *job) setPaused(paused bool) {
	if j.Paused && !paused {
		j.skipWhilePaused()
	}
	j.Paused = paused
	j.moveCursor(j.NextAt)
}

// DeleteJob deletes both layers of the job with ref, and cancels its unfinished batches. Its history remains.
// checkDependants is called once caller is authorized, and can reject the deletion.
func (s *Scheduler) DeleteJob(ref model.JobRef, caller model.Caller, checkDependants func(*View) error) error {
	j, err := s.findManageableJob(ref, caller, func(j *job) bool { return j.Override != nil || j.isPausedByOperator() })
	if err != nil {
		return err
	}
	if err := checkDependants(j.toView()); err != nil {
		return err
	}
	delete(s.jobs, ref)
	j.isDeleted = true
	j.updateTimer()
	changes := &s.cycle.Changes.Jobs
	changes.Created = slices.DeleteFunc(changes.Created, func(created *model.Job) bool { return created == j.Job })
	changes.Deleted = append(changes.Deleted, j.Job)
	s.batches.stopAllBatches(j, "its "+ref.Kind()+" was deleted")
	s.cycle.Publish(cycle.JobDeleted{JobID: j.ID})
	return nil
}
