package model

import (
	"cmp"
	"time"
)

// Submission is a request to create one task.
type Submission struct {
	Function string
	Payload  []byte
	// KeyExpression is the expression that produced Key. It is empty if the submitter set Key.
	KeyExpression string
	// Origin and Depth are set by a trigger; see [Task].
	Origin []byte
	Depth  int
	SubmitOptions
}

// SubmitFields is the single definition of the options that a submitter can set. D and T represent a duration and a
// time: [SubmitOptions] uses parsed values, and api.SubmitOptions uses strings.
//
// The json and query tags are the option's name and the doc tag is its help text. The NATS header and the CLI flag
// are derived from the name (runAt gives Rondo-Run-At and --run-at) unless a nats or flag tag overrides them.
// [SubmitOptions.ValidateOptions] enforces the limits.
type SubmitFields[D, T any] struct {
	Delay D `json:"delay,omitempty" query:"delay" doc:"Time to wait before the first attempt, such as 5m."`
	RunAt T `json:"runAt,omitempty" query:"runAt" flag:"at" doc:"RFC 3339 time at which the first attempt is due."`

	ExpiresIn D `json:"expiresIn,omitempty" query:"expiresIn" doc:"Expire the task unless it starts within this duration."`
	ExpiresAt T `json:"expiresAt,omitempty" query:"expiresAt" doc:"Expire the task unless it starts by this RFC 3339 time."`

	IdempotentID string `json:"idempotentId,omitempty" query:"idempotentId" doc:"Create no task while a live task of the function has this id."`
	DedupFor     D      `json:"dedupFor,omitempty" query:"dedupFor" doc:"Keep the idempotent id reserved for this duration after the task ends."`

	RoutingKey string `json:"routingKey,omitempty" query:"routingKey" doc:"Key that the route consistent-hash uses to select a worker."`
	BizNo      string `json:"bizNo,omitempty" query:"bizNo" doc:"Business number by which the task can be found."`

	Key      string `json:"key,omitempty" query:"key" doc:"Flow-control key, such as a customer id. Fair queuing, limits, ordering and debounce apply per key."`
	Priority int    `json:"priority,omitempty" query:"priority" doc:"From -100 to 100, added to the function's priority. The highest starts first."`

	Failure string `json:"error,omitempty" query:"error" nats:"Rondo-Failure" reportOnly:"true" doc:"Error of the call that has just failed, in a report. The task then waits for the first backoff."`
}

// SubmitOptions holds the parsed options of one submission, and the values that the transport adds.
// Durations are relative to the time at which the node accepts the submission.
type SubmitOptions struct {
	SubmitFields[time.Duration, Time]

	// Fingerprint, if not 0, is a hash of the request. A request with the same IdempotentID must have the same hash.
	Fingerprint int64
	// MessageID, if set, is reserved for [MessageIDWindow] in a namespace separate from that of IdempotentID.
	MessageID string
	// Trace is the W3C trace context; see [JoinTrace].
	Trace string
	// Report is true if the function is a scene and the submission reports a failed call to it.
	Report bool
}

// Receipt acknowledges a committed submission. It is zero for a report to a scene that could not be created.
type Receipt struct {
	ID TaskID
	// Duplicate is true if no task was created, because the task ID has the same idempotent id or is being debounced.
	Duplicate bool
}

// ResolveTimes returns the due time and the expiry time of a task that is submitted at the time now.
// expires is 0 if the task never expires.
func (o *SubmitOptions) ResolveTimes(now Time) (due, expires Time) {
	due, expires = o.RunAt, o.ExpiresAt
	if due == 0 {
		due = now.Add(o.Delay)
	}
	if o.ExpiresIn > 0 {
		expires = now.Add(o.ExpiresIn)
	}
	return due, expires
}

// Validate returns an error for the first invalid field of s. It does not depend on the current time, so a resent
// submission has the same result as the original.
func (s *Submission) Validate(maxPayloadBytes int) error {
	if err := ValidateName("function", s.Function); err != nil {
		return err
	}
	if err := ValidateJSON("payload", s.Payload, maxPayloadBytes); err != nil {
		return err
	}
	return s.ValidateOptions()
}

// ValidateOptions returns an error for the first invalid option or combination of options.
func (o *SubmitOptions) ValidateOptions() error {
	switch {
	case min(o.Delay, o.ExpiresIn, o.DedupFor, time.Duration(o.RunAt), time.Duration(o.ExpiresAt)) < 0:
		return Invalid.Errorf("delay, runAt, expiresIn, expiresAt or dedupFor is negative")
	case max(o.Delay, o.ExpiresIn, o.DedupFor) > MaxDelay:
		return Invalid.Errorf("delay, expiresIn or dedupFor is over the limit of 100 years")
	case max(o.RunAt, o.ExpiresAt) >= MaxTime:
		return Invalid.Errorf("runAt or expiresAt is past the year 9998")
	case o.Delay != 0 && o.RunAt != 0:
		return Invalid.Errorf("both delay and runAt are set: keep one")
	case o.ExpiresIn != 0 && o.ExpiresAt != 0:
		return Invalid.Errorf("both expiresIn and expiresAt are set: keep one")
	case o.ExpiresIn != 0 && o.ExpiresIn <= o.Delay, o.ExpiresAt != 0 && o.ExpiresAt <= o.RunAt:
		return Invalid.Errorf("the task would expire before it is due: expiresIn is relative to the submit")
	case o.DedupFor != 0 && o.IdempotentID == "" && !o.Report:
		return Invalid.Errorf("dedupFor requires an idempotentId")
	case o.Priority < -MaxPriority || o.Priority > MaxPriority:
		return Invalid.Errorf("the priority is %d, but must be from %d to %d", o.Priority, -MaxPriority, MaxPriority)
	case o.Failure != "" && !o.Report:
		return Invalid.Errorf("the option error is allowed only in a report to a scene")
	}
	return cmp.Or(
		ValidateKey("idempotentId", o.IdempotentID),
		ValidateKey("Nats-Msg-Id", o.MessageID),
		ValidateKey("routingKey", o.RoutingKey),
		ValidateKey("bizNo", o.BizNo),
		ValidateKey("key", o.Key),
	)
}

// NewTask returns a task with the fields that are copied unchanged from the submission.
// The engine sets its id, times, key and owner.
func (s *Submission) NewTask() *Task {
	return &Task{
		Function: s.Function, Payload: s.Payload, Fingerprint: s.Fingerprint, Priority: s.Priority,
		IdempotentID: s.IdempotentID, DedupFor: s.DedupFor, RoutingKey: s.RoutingKey, BizNo: s.BizNo, Trace: s.Trace,
		Origin: s.Origin, Depth: s.Depth,
	}
}
