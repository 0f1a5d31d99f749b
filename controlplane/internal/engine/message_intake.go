package engine

import (
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

// messageIntake turns the messages of triggers into tasks, directly or through a batch, or into signals.
type messageIntake struct {
	submitter   *submitter
	tasks       *taskStore
	idempotency *idempotencyIndex
	batcher     *messageBatcher
	triggers    *triggerStates
	signals     *signalReceiver
}

// planMessageReads requests the rows against which m is deduplicated and debounced.
func (in *messageIntake) planMessageReads(reads *ledger.ReadSet, m *model.TriggerMessage) {
	for _, alias := range m.ListAliases() {
		reads.Aliases = append(reads.Aliases, alias.Key)
	}
	switch {
	case m.IsBatched || m.Error != "":
	case m.Signal != "":
		in.signals.planSignalReads(reads, m.GetSignalAddress(), new(model.Signal))
	default:
		in.submitter.planTaskReads(reads, &m.Submission)
	}
}

// findOriginal reports whether one of the aliases of m is reserved. holder is 0 if a message in an open batch has
// reserved it.
func (in *messageIntake) findOriginal(m *model.TriggerMessage) (holder model.TaskID, isDuplicate bool) {
	for _, alias := range m.ListAliases() {
		if stored := in.idempotency.findAlias(alias.Key); stored != nil || in.batcher.isKeyStaged(alias.Key) {
			return model.OrZero(stored).Task, true
		}
	}
	return 0, false
}

// dropDuplicate is findOriginal, and counts m if it is a duplicate.
func (in *messageIntake) dropDuplicate(m *model.TriggerMessage) (holder model.TaskID, isDuplicate bool) {
	if holder, isDuplicate = in.findOriginal(m); isDuplicate {
		in.triggers.countDuplicate(m.Trigger)
	}
	return holder, isDuplicate
}

// acceptMessage creates the task of m, adds m to a batch, or delivers it as a signal.
func (in *messageIntake) acceptMessage(m *model.TriggerMessage) (model.MessageOutcome, model.TaskID) {
	if holder, isDuplicate := in.dropDuplicate(m); isDuplicate {
		return model.MessageDuplicate, holder
	}
	outcome, id := model.MessageCreated, model.TaskID(0)
	switch {
	case m.IsBatched:
		if id = in.batcher.addMessage(m); id == 0 {
			return model.MessageBatched, 0
		}
		return outcome, id
	case m.Error != "":
		outcome, id = model.MessageDead, in.createDeadTask(m, m.Error)
	case m.Signal != "":
		return in.acceptSignal(m)
	default:
		receipt := in.submitter.createTask(&m.Submission, m.Owner)
		if id = receipt.ID; receipt.Duplicate {
			outcome = model.MessageDuplicate
		}
	}
	if outcome == model.MessageDuplicate {
		in.triggers.countDuplicate(m.Trigger)
	} else {
		in.triggers.countTask(m.Trigger)
	}
	in.idempotency.addMessageAliases(m, id)
	return outcome, id
}

// createDeadTask stores a message that cannot run. The end of its task causes no notification if that would continue a
// loop, or contain a payload over the limit.
func (in *messageIntake) createDeadTask(m *model.TriggerMessage, errorText string) model.TaskID {
	state, t := in.tasks.cycle, m.NewTask()
	t.Owner, t.FlowKey, t.ScheduledAt, t.LastAttempt.Error = m.Owner, m.Key, state.Now, errorText
	if m.Signal != "" {
		t.Kind = model.SignalTask
	}
	in.tasks.storeNewTask(t, state.Now)
	if t.Depth > model.MaxMessageDepth || len(t.Payload) > state.Config.MaxPayload {
		in.tasks.storeTerminalState(t, model.Dead)
	} else {
		in.tasks.endTask(t, model.Dead)
	}
	return t.ID
}

// addMessageAliases reserves the ids of m for the task that has m.
func (x *idempotencyIndex) addMessageAliases(m *model.TriggerMessage, task model.TaskID) {
	for _, alias := range m.ListAliases() {
		alias.Task = task
		x.addAlias(&alias)
	}
}
