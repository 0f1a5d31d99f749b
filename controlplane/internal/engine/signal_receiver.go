package engine

import (
	"cmp"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

// signalReceiver appends signals to the journals of their tasks.
type signalReceiver struct {
	tasks       *taskStore
	idempotency *idempotencyIndex
}

// planSignalReads requests the rows that receiveSignal needs.
func (r *signalReceiver) planSignalReads(reads *ledger.ReadSet, address model.TaskAddress, signal *model.Signal) {
	if address.ID != 0 {
		reads.Tasks = append(reads.Tasks, address.ID)
	} else {
		r.idempotency.planKeyRead(reads, address.Key)
		reads.Addressed = append(reads.Addressed, address.Key)
	}
	if signal.DedupID != "" {
		reads.Aliases = append(reads.Aliases, address.GetDedupKey(signal))
	}
}

// receiveSignal stores a validated signal for the task at address, unless it is a duplicate. caller is zero for the
// node itself.
func (r *signalReceiver) receiveSignal(
	caller model.Caller, address model.TaskAddress, signal *model.Signal,
) (model.Receipt, error) {
	t, err := r.findTarget(address)
	if err == nil {
		if err = caller.CheckSignal(t); err != nil {
			return model.Receipt{}, err
		}
	}
	if original := r.findOriginal(address, signal); original != nil {
		return model.Receipt{ID: original.Task, Duplicate: true}, nil
	}
	if err != nil {
		return model.Receipt{}, err
	}
	if err := cmp.Or(checkReceivable(t, signal), r.tasks.cycle.CheckAcceptsWork()); err != nil {
		return model.Receipt{}, err
	}
	r.tasks.deliverEntry(t, newSignalEntry(signal))
	r.reserveDedupID(t, address, signal)
	return model.Receipt{ID: t.ID}, nil
}

func newSignalEntry(signal *model.Signal) *model.JournalEntry {
	return &model.JournalEntry{Kind: model.EntrySignalReceived, Name: signal.Name, Result: signal.Payload}
}

// checkReceivable returns an error if t has ended, or if its journal has no capacity for signal.
func checkReceivable(t *model.Task, signal *model.Signal) error {
	if t.State.IsTerminal() {
		return newAlreadyEndedError(t, "signalled")
	}
	return t.GetJournal().CheckCapacity(newSignalEntry(signal), signalCapacityPercent)
}

func (r *signalReceiver) findTarget(address model.TaskAddress) (*model.Task, error) {
	if address.ID == 0 {
		holder, _ := r.idempotency.findHolder(address.Key)
		if t := r.tasks.findStored(holder); t != nil {
			return t, nil
		}
		return nil, model.NotFound.Errorf("function %q has no live task with the idempotentId %q",
			address.Key.Function, address.Key.IdempotentID)
	}
	switch t := r.tasks.findStored(address.ID); {
	case t == nil:
		return nil, model.NewTaskNotFoundError(address.ID)
	case address.Key.Function != "" && address.Key.Function != t.Function:
		return nil, model.NotFound.Errorf("task %d does not belong to function %q", t.ID, address.Key.Function)
	default:
		return t, nil
	}
}

// findOriginal returns the alias that an earlier signal with the same dedup id and address has reserved, or nil.
func (r *signalReceiver) findOriginal(address model.TaskAddress, signal *model.Signal) *model.Alias {
	if signal.DedupID == "" {
		return nil
	}
	return r.idempotency.findAlias(address.GetDedupKey(signal))
}

// reserveDedupID reserves the dedup id of signal for each address of t, so that a sender may use either.
func (r *signalReceiver) reserveDedupID(t *model.Task, used model.TaskAddress, signal *model.Signal) {
	if signal.DedupID == "" {
		return
	}
	addresses := []model.TaskAddress{used, {ID: t.ID}}
	if t.IdempotentID != "" {
		addresses = append(addresses, model.TaskAddress{Key: t.IdempotencyKey()})
	}
	for _, address := range addresses {
		r.idempotency.addAlias(&model.Alias{Key: address.GetDedupKey(signal), Task: t.ID, DedupFor: model.SignalDedupWindow})
	}
}
