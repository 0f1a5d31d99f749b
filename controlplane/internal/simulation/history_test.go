package simulation

import (
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

// history is the in-memory record of all commits. Unlike the ledger, it retains deleted rows. checkLedgerMatchesHistory
// compares the two.
type history struct {
	groupState ledger.GroupState
	// tasks, batches and jobs are indexed by id - 1.
	tasks   []*task
	batches []*batch
	jobs    []*job
	// grants holds the grants of all claims that are currently in the ledger.
	grants      []*grant
	functions   map[string]model.Function
	taskCounts  map[string]model.TaskCounts
	lastEventID model.EventID

	// receiptsByFrame holds the first receipts of each frame. taskIDByPayload maps each submitted or emitted payload to
	// the task created for it.
	receiptsByFrame map[frameID][]model.Receipt
	taskIDByPayload map[string]model.TaskID
	// emittedChildCounts is the child count of each successful attempt, keyed by its result followed by its task id.
	emittedChildCounts map[string]int
	// taskIDByDebouncedID maps the idempotent id of each debounced submit to the task in its receipt.
	taskIDByDebouncedID map[string]model.TaskID
	// startLogs holds the grant times for checking each rate limit.
	startLogs map[model.FlowKey]*startLog

	triggers      map[string]model.MessageTrigger
	triggerStates map[string]model.TriggerState
	taskByMessage map[messageID]*task
	// lastSequenceByKey has the last message of the stream for which a task with each flow key was created.
	lastSequenceByKey map[string]int

	journalHistory
}

func newHistory() history {
	return history{
		functions: map[string]model.Function{}, taskCounts: map[string]model.TaskCounts{},
		receiptsByFrame: map[frameID][]model.Receipt{}, taskIDByPayload: map[string]model.TaskID{},
		emittedChildCounts: map[string]int{}, taskIDByDebouncedID: map[string]model.TaskID{},
		startLogs: map[model.FlowKey]*startLog{},
		triggers:  map[string]model.MessageTrigger{}, triggerStates: map[string]model.TriggerState{},
		taskByMessage: map[messageID]*task{}, lastSequenceByKey: map[string]int{},
		journalHistory: newJournalHistory(),
	}
}

type frameID struct {
	client string
	number int64
}

type task struct {
	model.Task
	durableHistory
	deleted bool
	grant   *grant
	// explicitKey is the flow key set by the submitter, or empty.
	explicitKey string
	// lastStartedAttempt is the highest attempt number for which a handler was called.
	lastStartedAttempt int
	// clockStepCount is the number of wall clock steps that had occurred when the due time was set.
	clockStepCount int
	// isDelayed is true if the task was submitted with Delay or RunAt. hasOperatorAction is true once an operator action
	// on the task has succeeded.
	isDelayed, hasOperatorAction bool
	// createdChildCount counts the child tasks created so far. expectedChildCount is the number of children emitted by the
	// successful attempt.
	createdChildCount, expectedChildCount int
}

func (t *task) isLive() bool { return !t.State.IsTerminal() && !t.deleted }

// hasSubmitOrder reports whether the position of t among the tasks of its key is determined by submit order.
func (t *task) hasSubmitOrder() bool { return !t.isDelayed && !t.hasOperatorAction }

type batch struct {
	model.Batch
	deleted bool
	tasks   []*task
	steps   []model.RunStep
	runRecord
}

type job struct {
	model.Job
	spec    *model.JobSpec
	deleted bool
}

// isScheduleActive reports whether the schedule of j may create more batches.
func (j *job) isScheduleActive() bool {
	return !j.deleted && !j.Paused && j.spec.Kind() != model.TriggerManual
}

type grant struct {
	task    *task
	attempt int
	claim   model.ClaimID
	worker  string
	lease   model.Duration
	timeout model.Duration
}

func (h *history) getTask(id model.TaskID) *task    { return h.tasks[id-1] }
func (h *history) getBatch(id model.BatchID) *batch { return h.batches[id-1] }
func (h *history) getJob(id model.JobID) *job       { return h.jobs[id-1] }

func (h *history) getPolicy(function string) model.Policy {
	f := h.functions[function]
	return f.EffectiveSettings().ToPolicy()
}

// countMatching returns the number of elements of list for which matches is true.
func countMatching[T any](list []T, matches func(T) bool) (n int) {
	for _, element := range list {
		if matches(element) {
			n++
		}
	}
	return n
}
