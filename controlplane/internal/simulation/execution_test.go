package simulation

import (
	"slices"

	"github.com/rondo/rondo/internal/journal"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/wire"
)

// execution models the SDK's side of the journal protocol for one attempt. Its handler decides which records to send.
type execution struct {
	*attempt
	sim     *simulation
	task    *task
	handler handler

	// state is the attempt's copy of the journal. knownLength is a lower bound on the length of the stored journal, and
	// isStale is set if that may be longer than state, whatever knownLength is.
	state              *journal.State
	knownLength        int
	isStale, isReading bool
	// clockOffset is a lower bound on the node's time when the attempt's envelope arrived.
	clockOffset model.Time

	recordCount int32
	// onStored has a function for each record that the node has not acknowledged, by the record's number.
	onStored map[int32]func()
}

// startExecution runs the program of the task of a, and reports whether it has one.
func (a *attempt) startExecution() bool {
	sim := a.worker.sim
	t := sim.history.getTask(model.TaskID(a.Id))
	if len(sim.resolveProgram(t)) == 0 {
		return false
	}
	x := &execution{
		attempt: a, sim: sim, task: t, state: journal.NewState(), knownLength: max(int(a.JournalLength), a.noticedLength),
		clockOffset: model.Time(a.GrantedAt), onStored: map[int32]func(){},
	}
	a.execution, x.handler = x, handler{execution: x, isBusy: map[string]bool{}, compensations: map[string]*programStep{}}
	if timeout := wire.ToDuration(a.envelope.TimeoutMicros); timeout > 0 {
		sim.scheduleAfter(timeout, func() {
			a.phase = max(a.phase, phaseStopping)
			sim.scheduleAfter(sim.pickOne(0, gracePeriod/2, 2*gracePeriod), func() { a.finishHandler(model.OutcomeTimedOut) })
		})
	}
	sim.scheduleAfter(0, x.resumeHandler)
	return true
}

// getNodeTime returns a lower bound on the node's time, provided that its clock has not stepped back.
func (x *execution) getNodeTime() model.Time { return x.clockOffset.Add(x.sim.elapsed - x.receivedAt) }

// resumeHandler lets the handler continue, after it has read the entries that x.state is known to lack.
func (x *execution) resumeHandler() {
	x.worker.stopExpiredAttempts()
	switch {
	case x.phase != phaseRunning || x.worker.dead || x.isReading:
	case x.isStale || x.state.Length < x.knownLength:
		x.readEntries()
	default:
		x.handler.runUntilBlocked()
	}
}

// readEntries reads the entries after x.state from the ledger. If the reply is lost, it tries again.
func (x *execution) readEntries() {
	sim, w, after, expectedLength, isAnswered := x.sim, x.worker, x.state.Length, x.knownLength, false
	x.isReading, x.isStale = true, false
	finishRead := func(entries []*model.JournalEntry, isComplete bool) {
		if isAnswered {
			return
		}
		isAnswered, x.isReading, x.isStale = true, false, x.isStale || !isComplete
		for _, entry := range entries {
			x.applyEntry(entry)
		}
		if isComplete && x.state.Length < expectedLength {
			sim.checker.checkShortRead(x.task, x.state.Length, expectedLength)
			x.finishHandler(model.OutcomeFailed)
		}
		x.resumeHandler()
	}
	w.transmitMessage(func() {
		page, err := sim.store.ListJournalEntries(sim.store.ctx, sim.store.group, x.task.ID, after)
		sim.requireNoError(err)
		w.transmitMessage(func() { finishRead(page.Entries, !page.HasMore) })
	})
	sim.scheduleAfter(replyTimeout, func() { finishRead(nil, false) })
}

// applyEntry applies entry to x.state if it is the next one.
func (x *execution) applyEntry(entry *model.JournalEntry) {
	x.sim.checker.checkReceivedEntry(x.task, entry)
	x.clockOffset += max(0, entry.At-x.getNodeTime())
	if x.knownLength = max(x.knownLength, entry.Number); entry.Number == x.state.Length+1 {
		x.state.Apply(entry)
	}
}

// sendRecord queues record, and calls onStored when the node has acknowledged it.
func (x *execution) sendRecord(record *wire.StepRecord, onStored func()) {
	x.recordCount++
	record.Number, x.onStored[x.recordCount] = x.recordCount, onStored
	if record.Entry != nil {
		x.sim.history.registerRecord(record)
	}
	if x.sim.faultsEnabled && x.sim.drawChance(x.sim.handlerErrorPercent/20) {
		record.Rejection = "the record is invalid" // as the service does
	}
	x.queueUpdate(&wire.AttemptUpdate{StepRecord: record})
}

// applyStepReceipts passes reply to the attempts whose records are in status. Its stop requests must have been applied.
func (w *worker) applyStepReceipts(status *wire.WorkerStatus, reply *wire.WorkerStatusReply) {
	for index, update := range status.Updates {
		record, a := update.StepRecord, w.findAttempt(update.ClaimId, update.TaskId)
		if record == nil || a == nil || a.phase != phaseRunning {
			continue
		}
		x := a.execution
		w.sim.checker.checkRecordIsStored(x.task, record)
		matchesUpdate := func(receipt *wire.StepReceipt) bool { return int(receipt.UpdateIndex) == index }
		if i := slices.IndexFunc(reply.StepReceipts, matchesUpdate); i >= 0 {
			x.applyEntry(record.ToStoredEntry(int(a.Attempt), reply.StepReceipts[i]))
		} else if record.Entry != nil {
			w.sim.recordEvent("step record resent")
			x.isStale = true
		}
		x.onStored[record.Number]()
		w.sim.scheduleAfter(0, x.resumeHandler)
	}
}

func (w *worker) applyJournalNotices(notices []*wire.JournalNotice) {
	for _, notice := range notices {
		a := w.findAttempt(notice.ClaimId, notice.TaskId)
		if a == nil {
			continue
		}
		w.sim.recordEvent("journal notice")
		if a.noticedLength = int(notice.JournalLength); a.execution != nil {
			a.execution.knownLength = max(a.execution.knownLength, a.noticedLength)
			a.execution.resumeHandler()
		}
	}
}
