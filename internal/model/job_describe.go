package model

import "strconv"

// DescribeTrigger returns a short description of the job's schedule, for display.
func (s *JobSpec) DescribeTrigger() string {
	switch s.Kind() {
	case TriggerCron:
		return s.Cron + " " + s.TimeZone
	case TriggerEvery:
		if s.CountCalendarDays() > 0 && s.TimeZone != defaultJobSpec.TimeZone {
			return "every " + s.Every.String() + " " + s.TimeZone
		}
		return "every " + s.Every.String()
	case TriggerFixedDelay:
		return s.FixedDelay.String() + " after each " + JobRef{Workflow: s.Steps != nil}.FiringKind()
	case TriggerAt:
		return "at fixed times"
	default:
		return "manual"
	}
}

// DescribeMode returns a short description of the job's mode, for display.
func (s *JobSpec) DescribeMode() string {
	if s.Shards != nil {
		return strconv.Itoa(s.Shards.Count) + " shards"
	}
	return string(s.Mode)
}
