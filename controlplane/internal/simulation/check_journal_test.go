package simulation

import (
	"bytes"
	"maps"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/wire"
)

// journalHistory is the part of the history that concerns the journals of all tasks.
type journalHistory struct {
	// records has each record with an entry that a worker has sent. Its index is the entry's Duration.
	records []*sentRecord
	// taskSignals is by payload.
	taskSignals map[string]*sentSignal
	childEvents map[model.ChildEvent]bool
}

func newJournalHistory() journalHistory {
	return journalHistory{taskSignals: map[string]*sentSignal{}, childEvents: map[model.ChildEvent]bool{}}
}

type sentRecord struct {
	*wire.StepRecord
	isStored bool
}

// registerRecord marks the entry of record, so that it is recognized in a commit.
func (h *journalHistory) registerRecord(record *wire.StepRecord) {
	record.Entry.DurationMicros, h.records = int64(len(h.records)), append(h.records, &sentRecord{StepRecord: record})
}

// getRecord returns the record from which the stored entry was built.
func (h *journalHistory) getRecord(entry *model.JournalEntry) *sentRecord {
	return h.records[entry.Duration.Microseconds()]
}

// durableHistory is the part of a task's history that concerns its journal.
type durableHistory struct {
	program program
	entries []*model.JournalEntry
	// steps has the steps that no retry has discarded, by name. It is derived without package journal, so that the
	// checks cover that package too.
	steps map[string]*stepHistory
	// resumeCondition is that of the last attempt until the task is resumed, and otherwise nil.
	resumeCondition *wire.ResumeCondition
	// mustBeCancelled is set for a child from its parent's cancellation until its own. hasUnreportedEnd is set from its
	// end until its parent's journal has that.
	mustBeCancelled, hasUnreportedEnd bool
}

type stepHistory struct {
	// first is the step's first entry, and last the one that has last changed it.
	first, last  *model.JournalEntry
	hasSucceeded bool
}

// isCompensation reports whether s undoes another step.
func (s *stepHistory) isCompensation() bool {
	return s.first.Kind <= model.EntryStepFailed && s.first.Target != ""
}

// checkJournals adds the entries of c to the history, and verifies the rules of durable tasks.
func (ic invariantChecker) checkJournals(c *commit) {
	for _, entry := range c.Changes.Journals.Entries {
		t := ic.history.getTask(entry.Task)
		if entry.Number != len(t.entries)+1 || entry.At != c.now {
			ic.failf("journal: task %d has %d entries, and stores %+v", t.ID, len(t.entries), *entry)
		}
		ic.checkEntry(c, t, entry)
		t.applyEntry(entry)
	}
	for _, change := range c.tasks {
		ic.checkJournalSummary(change.row)
		ic.checkWait(c, change.row, &change.before)
		ic.checkCompensations(c, change.row, &change.before)
	}
	for _, entry := range c.Changes.Journals.Entries {
		ic.checkJournalSummary(ic.history.getTask(entry.Task))
	}
	for _, g := range c.granted {
		g.task.resumeCondition = nil
	}
	ic.checkInvokedTasks(c)
	ic.checkSignalCommands(c)
}

// checkEntry verifies the cause of an entry that has not been applied to t yet.
func (ic invariantChecker) checkEntry(c *commit, t *task, entry *model.JournalEntry) {
	ic.coverage[entryEvents[entry.Kind]]++
	switch entry.Kind {
	case model.EntrySignalReceived:
		ic.checkSignalEntry(t, entry)
	case model.EntryChildEnded:
		ic.checkChildEndEntry(c, t, entry)
	case model.EntrySleepsEnded:
		if !c.hasAction(t, model.ActionRunNow) {
			ic.failf("never early: the sleeps of task %d were ended without an operator action", t.ID)
		}
	case model.EntryTaskRetried:
		if !c.hasAction(t, model.ActionRetry) && !c.reopened[t.Batch] && !ic.isBatchRetryInProgress(c, t) {
			ic.failf("journal: task %d records a retry without an operator action", t.ID)
		} else if t.steps[entry.Name] != nil {
			ic.coverage["operator: retry from step"]++
		}
	case model.EntryAttemptFailed:
	default:
		ic.checkRecordEntry(c, t, entry)
	}
}

var entryEvents = map[model.EntryKind]string{
	model.EntryStepSucceeded: "entry: step succeeded", model.EntryStepFailed: "entry: step failed",
	model.EntrySleepStarted: "entry: sleep started", model.EntryWaitStarted: "entry: wait started",
	model.EntryWaitTimedOut: "entry: wait timed out", model.EntryChildStarted: "entry: child started",
	model.EntryChildEnded: "entry: child ended", model.EntrySignalReceived: "entry: signal received",
	model.EntryAttemptFailed: "entry: attempt failed", model.EntryTaskRetried: "entry: task retried",
	model.EntrySleepsEnded: "entry: sleeps ended",
}

// checkRecordEntry verifies that entry is the first and exact copy of a worker's record.
func (ic invariantChecker) checkRecordEntry(c *commit, t *task, entry *model.JournalEntry) {
	record := ic.history.getRecord(entry)
	expected := record.ToEntry(entry.Attempt, c.now)
	expected.Task, expected.Number, expected.Child = t.ID, entry.Number, entry.Child
	switch isSuperseded := entry.Attempt <= c.getTaskBefore(t).LastAttempt.Number; {
	case record.isStored:
		ic.failf("journal: record %d of attempt %d of task %d is stored twice", record.Number, entry.Attempt, t.ID)
	case !reflect.DeepEqual(entry, expected) || record.Rejection != "":
		ic.failf("journal: task %d stores %+v for the record %v", t.ID, *entry, record.StepRecord)
	case isSuperseded && entry.Kind != model.EntryStepSucceeded:
		ic.failf("superseded: task %d stores an entry of kind %d for its attempt %d", t.ID, entry.Kind, entry.Attempt)
	case isSuperseded:
		ic.coverage["step of superseded attempt"]++
	case entry.Kind == model.EntryChildStarted:
		ic.checkChildStartEntry(c, t, entry)
	}
	record.isStored = true
}

// applyEntry appends entry to the history of t, and updates t.steps.
func (t *task) applyEntry(entry *model.JournalEntry) {
	if t.entries = append(t.entries, entry); t.steps == nil {
		t.steps = map[string]*stepHistory{}
	}
	switch step := t.steps[entry.Name]; {
	case entry.Kind == model.EntryTaskRetried && entry.State == 0:
		t.discardSteps(step)
	case entry.Kind == model.EntryChildEnded:
		for _, step := range t.steps {
			if step.last.Kind == model.EntryChildStarted && step.last.Child == entry.Child {
				step.last, step.hasSucceeded = entry, entry.State == model.Succeeded
			}
		}
	case entry.Kind > model.EntryChildStarted:
	case step == nil:
		t.steps[entry.Name] = &stepHistory{first: entry, last: entry, hasSucceeded: entry.Kind == model.EntryStepSucceeded}
	case !step.hasSucceeded:
		step.last, step.hasSucceeded = entry, entry.Kind == model.EntryStepSucceeded
	}
}

// discardSteps applies a retry from chosen, which may be nil. That discards the compensations, chosen, the steps that
// have been undone, and the steps that started after those.
func (t *task) discardSteps(chosen *stepHistory) {
	firstNumber := math.MaxInt
	for _, step := range t.steps {
		if step == chosen || t.isUndone(step) {
			firstNumber = min(firstNumber, step.first.Number)
		}
	}
	maps.DeleteFunc(t.steps, func(_ string, step *stepHistory) bool {
		return step.isCompensation() || step.first.Number >= firstNumber
	})
}

// checkJournalSummary compares the row of t with its entries.
func (ic invariantChecker) checkJournalSummary(t *task) {
	actual := t.GetJournal()
	expected := actual
	expected.Length, expected.Bytes, expected.LastSignalNumber, expected.EndedChildCount = len(t.entries), 0, 0, 0
	expected.HasChildren, expected.HasFailedStep = false, false
	for _, entry := range t.entries {
		expected.Bytes += entry.EstimateSize()
		expected.HasChildren = expected.HasChildren || entry.Kind == model.EntryChildStarted
		expected.HasFailedStep = expected.HasFailedStep ||
			entry.Kind == model.EntryStepFailed || entry.Kind == model.EntryWaitTimedOut
		expected.HasCompensations = expected.HasCompensations || entry.Compensation != ""
		if entry.Kind == model.EntryChildEnded {
			expected.EndedChildCount++
		}
		if entry.Kind == model.EntrySignalReceived {
			expected.LastSignalNumber = entry.Number
		}
	}
	if t.Journal != nil && !reflect.DeepEqual(actual, expected) || actual.Length != expected.Length {
		ic.failf("journal: the row of task %d has %+v, but its entries sum to %+v", t.ID, actual, expected)
	}
}

// checkStepFunctionStart verifies, when x calls the function of step, that no success of it has been recorded.
func (ic invariantChecker) checkStepFunctionStart(x *execution, step *programStep) {
	t := x.task
	ic.tracef("%s runs step %s of task %d, attempt %d", x.worker.name, step.name, t.ID, x.Attempt)
	// After a forward clock step, an attempt can continue for a moment beside its successor.
	if (t.grant == nil || int64(t.grant.claim) != x.envelope.ClaimId) && ic.forwardStepCount != x.worker.forwardStepCount {
		return
	}
	if recorded := t.steps[step.name]; recorded != nil && recorded.hasSucceeded {
		ic.failf("recorded step: attempt %d of task %d runs step %s, which entry %d has recorded",
			x.Attempt, t.ID, step.name, recorded.last.Number)
	}
	if step.undoneStep != "" {
		ic.checkCompensationStart(x, step)
	}
}

// checkRecordIsStored verifies a record of t that the node has acknowledged without a stop request.
func (ic invariantChecker) checkRecordIsStored(t *task, record *wire.StepRecord) {
	if record.Entry != nil && !ic.history.records[record.Entry.DurationMicros].isStored ||
		record.AnnouncesCompensations && !t.GetJournal().HasCompensations {
		ic.failf("acknowledged: the record %v of task %d was never committed", record, t.ID)
	}
}

// checkReceivedEntry verifies an entry of t that a worker has read, or has built from a receipt.
func (ic invariantChecker) checkReceivedEntry(t *task, received *model.JournalEntry) {
	if received.Number > len(t.entries) {
		ic.failf("journal: a worker has received entry %d of task %d, which has %d", received.Number, t.ID, len(t.entries))
	}
	actual, expected := *received, *t.entries[received.Number-1]
	if actual.Task = t.ID; bytes.Equal(actual.Result, expected.Result) {
		actual.Result = expected.Result // nil and empty are equivalent
	}
	ic.checkRow(actual, expected)
}

// checkShortRead verifies that only the deletion of t makes a read return fewer entries than the node has announced.
func (ic invariantChecker) checkShortRead(t *task, length, expectedLength int) {
	if !t.deleted {
		ic.failf("journal: a worker has read %d entries of task %d, expected %d", length, t.ID, expectedLength)
	}
}

// checkStoredJournals compares the journal of each task in the ledger with the history.
func (ic invariantChecker) checkStoredJournals() {
	for _, t := range slices.DeleteFunc(slices.Clone(ic.history.tasks), func(t *task) bool { return t.entries == nil }) {
		page, err := ic.store.ListJournalEntries(ic.store.ctx, ic.store.group, t.ID, 0)
		ic.requireNoError(err)
		if t.deleted && len(page.Entries) > 0 || !t.deleted && len(page.Entries) != len(t.entries) {
			ic.failf("ledger: task %d (deleted: %t) has %d stored entries, and %d were committed",
				t.ID, t.deleted, len(page.Entries), len(t.entries))
		}
		for _, entry := range page.Entries {
			ic.checkReceivedEntry(t, entry)
		}
	}
}

// estimateDurableTime returns an upper bound on the time that the programs of all tasks add to a simulation.
func (h *history) estimateDurableTime() (total time.Duration) {
	for _, t := range h.tasks {
		total += time.Duration(len(t.program)) * 5 * time.Second
	}
	return total
}
