package model

// StepState is the lifecycle state of a step in a run. Its numeric values are stored in the ledger.
type StepState uint8

// The step states. A running step has a task or a batch. A waiting step waits for a signal, or sleeps.
const (
	StepPending StepState = iota
	StepRunning
	StepSucceeded
	StepFailed
	StepSkipped
	StepCancelled
	StepWaiting
	StepTimedOut
)

var stepStateNames = []string{
	"pending", "running", "succeeded", "failed", "skipped", "cancelled", "waiting", "timed-out",
}

// IsActive reports whether a step in state s has started and not ended.
func (s StepState) IsActive() bool { return s == StepRunning || s == StepWaiting }

// IsTerminal reports whether a step in state s has ended.
func (s StepState) IsTerminal() bool { return s != StepPending && !s.IsActive() }

// IsFailure reports whether a step in state s has failed or timed out.
func (s StepState) IsFailure() bool { return s == StepFailed || s == StepTimedOut }

func (s StepState) String() string { return getEnumName(stepStateNames, int(s)) }

// RunStep is the state of a step in one run, with that run's copy of the step's definition.
type RunStep struct {
	Run    BatchID
	Number int
	Step

	State StepState
	// Task or Batch identifies the work that the step has started. ChosenStep is the step that a decision has selected.
	Task       TaskID
	Batch      BatchID
	ChosenStep string
	Error      string
	// Fatal is true if the step has failed or timed out, and its OnFailure does not let the run continue.
	Fatal bool
	// IsAfterRunFailure is true if the step was started or skipped while [Batch.IsHandlingFailure] was set.
	IsAfterRunFailure bool
	// IsTimingOut is true once the step's timeout has requested the cancellation of its task or batch.
	IsTimingOut bool

	StartedAt, EndedAt Time
	// WakeAt is the end of a sleep, and Deadline the time at which the step times out. Each is 0 if it does not apply.
	WakeAt, Deadline Time

	// Succeeded and Failed count the step's tasks by outcome.
	Succeeded, Failed int
	// Result is the result of the step's only task. If IsResultList is true, it is an array with the result of each shard,
	// and null for a shard without a result. IsResultTooLarge is true if Result would exceed [MaxStepResultBytes], or if a
	// task has a [Task.ResultError], which is then copied to Error.
	Result                         []byte
	IsResultList, IsResultTooLarge bool
}

// WorkflowStep identifies the step that has created a task.
type WorkflowStep struct {
	Run            BatchID
	Workflow, Name string
}

// RunSignal is a signal that a run has received and that no step has read yet.
type RunSignal struct {
	Run BatchID
	// Number orders the unread signals of a run, oldest first.
	Number     int
	Name       string
	ReceivedAt Time
	// PayloadBytes is the size of Payload, also if that has not been loaded.
	PayloadBytes int
	Payload      []byte
}

// ParkedRun records an unfinished run that is only in the ledger, until WakeAt or until a command needs it.
type ParkedRun struct {
	Run   BatchID
	JobID JobID
	// WakeAt is the earliest timer of the run, [WakeNow] or [Never].
	WakeAt Time
	// StopReason, if set, cancels the run when it is loaded.
	StopReason string
	// SizeBytes estimates the memory that the loaded run needs.
	SizeBytes int
	// PendingTargets lists the functions and jobs that the run's pending steps name. Package workflows encodes it.
	PendingTargets string
}

// WakeNow is the [ParkedRun.WakeAt] of a run that has an event to process. It is due whatever the clock shows.
const WakeNow Time = 1

// ResumeOptions are the choices of an operator who resumes a run.
type ResumeOptions struct {
	// UseCurrentDefinition replaces the run's steps with the workflow's current ones.
	UseCurrentDefinition bool
	// Force accepts that the run may repeat work, or rely on work that its failure steps have undone.
	Force bool
}

// ResumeOutcome describes what resuming a run has done. The lists contain names of steps.
type ResumeOutcome struct {
	UsesCurrentDefinition bool
	// IsOutdated is true if the run keeps steps that differ from the workflow's current ones.
	IsOutdated bool
	// IsHandlingFailure is true if only failure steps are repeated, so that the run ends as failed again.
	IsHandlingFailure bool
	// Added, Changed and Removed have taken effect. Kept have changed, but keep the work that they had done. Skipped do
	// not run, because a later step has ended.
	Added, Changed, Removed, Kept, Skipped []string
}
