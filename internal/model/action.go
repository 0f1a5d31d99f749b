package model

// TaskAction is an operation that an operator applies to a task.
type TaskAction string

// The task actions. An action succeeds without effect if the task is already in the resulting state.
const (
	// ActionCancel ends a live task. A running handler is cancelled, and occupies its slot until it returns. The children
	// that the task has invoked are cancelled too. A task with compensations ends only after those have run.
	ActionCancel TaskAction = "cancel"
	// ActionRetry requeues a dead, cancelled or expired task and resets its attempt budget.
	ActionRetry TaskAction = "retry"
	// ActionSuspend keeps a live task from starting until ActionResume. The task keeps its idempotency key. A running
	// handler is cancelled, and that attempt does not count against maxAttempts.
	ActionSuspend TaskAction = "suspend"
	ActionResume  TaskAction = "resume"
	// ActionRunNow makes a scheduled, retrying or suspended task due immediately, and ends the sleeps of a waiting one.
	ActionRunNow TaskAction = "run-now"
	// ActionMarkDone sets a task to succeeded without running it, and triggers its callback.
	ActionMarkDone TaskAction = "mark-done"
	// ActionDelete cancels a task if it is live, and deletes it with its attempts and logs.
	ActionDelete TaskAction = "delete"
)

// AllTaskActions lists every task action.
var AllTaskActions = []TaskAction{
	ActionCancel, ActionRetry, ActionSuspend, ActionResume, ActionRunNow, ActionMarkDone, ActionDelete,
}

// SkipsBatchTasks reports whether the action is rejected for a task that is part of a batch.
func (a TaskAction) SkipsBatchTasks() bool { return a == ActionDelete || a == ActionSuspend }

// StopsHandler reports whether the action stops the handler of a running task.
func (a TaskAction) StopsHandler(inBatch bool) bool {
	return a == ActionCancel || a == ActionMarkDone || a.SkipsBatchTasks() && !inBatch
}
