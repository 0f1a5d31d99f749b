package journal

import (
	"strconv"

	"github.com/rondo/rondo/internal/model"
)

// StepKind is the operation of a step.
type StepKind string

// The kinds of step.
const (
	RunStep          StepKind = "run"
	SleepStep        StepKind = "sleep"
	SignalStep       StepKind = "signal"
	ChildStep        StepKind = "child"
	CompensationStep StepKind = "compensation"
)

// StepState is the lifecycle state of a step.
type StepState string

// The states of a step.
const (
	// Waiting is an open sleep, wait or child, or a step in the backoff of its own retry policy.
	Waiting   StepState = "waiting"
	Succeeded StepState = "succeeded"
	Failed    StepState = "failed"
	// Reopened is a step that has failed, and runs again when the handler next reaches it.
	Reopened StepState = "reopened"
)

// Step is the state of one step.
type Step struct {
	Name string
	Kind StepKind
	// Target, Compensation, Attempt, WakeAt, Child and IsFinal are those of the step's last [model.JournalEntry].
	Target, Compensation string
	Attempt              int
	WakeAt               model.Time
	Child                model.TaskID
	IsFinal              bool

	// StartedAt is the step's first start. EndedAt is 0 in state Waiting, and always for a sleep.
	StartedAt, EndedAt model.Time
	// EndNumber is the number of the entry that ended the step, and ResultNumber that of the entry with its Result.
	EndNumber, ResultNumber int
	// FailureCount counts the failures of the step's function since an operator last reopened it.
	FailureCount int
	// ChildState is the terminal state of Child, or 0.
	ChildState model.State
	// Error is that of the last failure or, for a step that has succeeded, the reason why it has no result.
	Error  string
	Result []byte
	// ErrorChain is the Result of the last entry of kind [model.EntryStepFailed].
	ErrorChain []byte
	// SignalName is the signal that a wait has read.
	SignalName string

	state        StepState
	startNumber  int
	isConcurrent bool
	// childSuccess is the entry, with childSuccessNumber, in which the child of a failed step has succeeded, or nil.
	childSuccess       *model.JournalEntry
	childSuccessNumber int
	// wasOpenAtRetry is set if an operator has retried the task while the step's child was live.
	wasOpenAtRetry bool
}

// StateAt returns the state of s at the time now. The end of a sleep is not recorded, and follows from the time.
func (s *Step) StateAt(now model.Time) StepState {
	if s.Kind == SleepStep && s.WakeAt <= now {
		return Succeeded
	}
	return s.state
}

// IsAbandonedWait reports whether s is a wait for a signal that its handler has cancelled.
func (s *Step) IsAbandonedWait() bool {
	return s.Kind == SignalStep && s.state != Waiting && s.Error != "" && !s.IsFinal
}

// StartNumber returns the number of the step's first entry.
func (s *Step) StartNumber() int { return s.startNumber }

// FormatStepTitle returns the text with which every error of the step name starts. A failed step counts as the cause
// of an attempt's error if that contains its title.
func FormatStepTitle(name string) string { return "step " + strconv.Quote(name) }

// Signal is a signal that a task has received.
type Signal struct {
	Name       string
	Payload    []byte
	ReceivedAt model.Time
	// Number is that of the signal's entry.
	Number int
	// ReadBy is the wait that has read the signal, or nil.
	ReadBy *Step

	// isDropped is set once an operator has retried the task from ReadBy, which must then wait for a new signal.
	isDropped bool
}
