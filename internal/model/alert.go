package model

import (
	"cmp"
	"time"
)

// AlertCondition is the situation that an alert rule detects.
type AlertCondition string

// The alert conditions. OnBatchFailed and OnTaskDead are events, which are counted as they occur. The others are
// states, which are evaluated periodically.
const (
	OnBatchFailed AlertCondition = "batch-failed"
	OnTaskDead    AlertCondition = "task-dead"
	OnNoWorker    AlertCondition = "no-worker"
	OnBacklog     AlertCondition = "backlog"
	OnOverdue     AlertCondition = "overdue"
	OnNoSuccess   AlertCondition = "no-success"
)

// AllAlertConditions lists the values of [AlertCondition] that a definition may have.
var AllAlertConditions = []AlertCondition{OnBatchFailed, OnTaskDead, OnNoWorker, OnBacklog, OnOverdue, OnNoSuccess}

// IsState reports whether c is a state that is evaluated periodically, and not an event.
func (c AlertCondition) IsState() bool { return c != OnBatchFailed && c != OnTaskDead }

// NeedsBacklogs reports whether c is evaluated on the [Backlog] of each function.
func (c AlertCondition) NeedsBacklogs() bool { return c == OnBacklog || c == OnOverdue }

// AlertRule defines a condition and the channels that are notified when it is met.
type AlertRule struct {
	Name string         `json:"name" doc:"The name of the rule."`
	On   AlertCondition `json:"on,omitempty" doc:"The condition that the rule detects."`
	// Function or Job, if set, restricts the rule to one function, scene or job.
	Function  string    `json:"function,omitempty" doc:"Restricts the rule to one function or scene."`
	Job       string    `json:"job,omitempty" doc:"Restricts the rule to one job."`
	Threshold *int      `json:"over,omitempty" doc:"The largest backlog that does not raise the alert."`
	For       *Duration `json:"for,omitempty" doc:"How long the condition must last."`
	Channels  []string  `json:"channels,omitempty" doc:"The channels to notify."`
	// Throttle is the minimum interval between two messages. The default is 10 minutes.
	Throttle *Duration `json:"throttle,omitempty" doc:"The minimum interval between two messages. The default is 10m."`
}

// Validate returns a [FieldError] for the first invalid field of r.
func (r AlertRule) Validate() error {
	appliesToJobs := r.On == OnBatchFailed || r.On == OnNoSuccess
	err := cmp.Or(
		validateEntryName("alert", r.Name),
		validateRequiredEnum("on", r.On, AllAlertConditions...),
		validateOptionalName("function", "function", r.Function),
		validateOptionalName("job", "job", r.Job),
		rejectIfSet("function", r.Function != "" && appliesToJobs, "task-dead, no-worker, backlog or overdue"),
		rejectIfSet("job", r.Job != "" && !appliesToJobs, "batch-failed or no-success"),
		rejectIfSet("over", r.Threshold != nil && r.On != OnBacklog, "backlog"),
		rejectIfSet("for", r.For != nil && (!r.On.IsState() || r.On == OnBacklog), "no-worker, overdue or no-success"),
		validateRange("over", r.Threshold, 0, maxCountSetting),
		validateRange("for", r.For, 0, Duration(MaxDelay)),
		validateRange("throttle", r.Throttle, Duration(time.Second), Duration(MaxDelay)),
	)
	switch {
	case err != nil:
		return err
	case r.On == OnBacklog && r.Threshold == nil:
		return NewFieldError("over", "is required for backlog: set the largest acceptable number of due tasks")
	case r.On == OnNoSuccess && r.For == nil:
		return NewFieldError("for", "is required for no-success: set the longest acceptable time between two successful "+
			"batches")
	case len(r.Channels) == 0 || len(r.Channels) > MaxChannels:
		return NewFieldError("channels", "must list from 1 to %d channels", MaxChannels)
	}
	return nil
}

// Alert is a rule with the findings that have accumulated since its last message. It is stored as JSON.
type Alert struct {
	Rule            AlertRule `json:"rule"`
	SentAt          Time      `json:"sentAt,omitempty"`
	PendingFindings Findings  `json:"owed,omitzero"`
}

// Findings summarizes the occurrences of a condition that one alert message reports.
type Findings struct {
	Since Time `json:"since"`
	// Count is the total number of affected tasks, batches, functions or jobs. Subjects describes only the first few.
	Count    int            `json:"count"`
	Subjects []AlertSubject `json:"subjects"`
}

// AlertSubject is a function or a job that is named in an alert message.
type AlertSubject struct {
	Name   string `json:"name"`
	Count  int    `json:"count"`
	Detail string `json:"detail"`
}

// AlertMessage is the payload of the task that delivers an alert.
type AlertMessage struct {
	// Kind is always "alert", and Name is the name of the rule.
	Kind string         `json:"kind"`
	Name string         `json:"name"`
	On   AlertCondition `json:"on"`
	Time Time           `json:"time"`
	Text string         `json:"text"`
	Findings
}
