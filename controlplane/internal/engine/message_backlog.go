package engine

import (
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/schedulers/cycle"
)

// messageBacklog holds the messages of paused triggers in the ledger, and releases them in order once their trigger has
// been resumed or deleted. One cycle reads a page of messages, and the next reads the rows that deduplicate them and
// releases them. It implements [cycle.Component].
type messageBacklog struct {
	cycle.BaseComponent
	cycle    *cycle.State
	triggers *triggerStates
	intake   *messageIntake

	// releasing is the page of this cycle, and loaded is that of the next. Together they are the oldest held messages
	// of one trigger.
	releasing, loaded []*model.TriggerMessage
}

// heldPageReady is the event on which a page is released. It precedes the cycle's commands.
type heldPageReady struct{ cycle.BaseEvent }

// receiveMessage passes m to the intake, or holds it if its trigger is paused or has earlier messages to release.
func (b *messageBacklog) receiveMessage(m *model.TriggerMessage) (model.MessageOutcome, model.TaskID) {
	if b.triggers.countReceived(m.Trigger, m.IsFiltered, m.Error); m.IsFiltered {
		return model.MessageFiltered, 0
	}
	if !b.mustHold(m) {
		return b.intake.acceptMessage(m)
	}
	if holder, isDuplicate := b.intake.dropDuplicate(m); isDuplicate { // a duplicate of a held message is found later
		return model.MessageDuplicate, holder
	}
	state, row := b.triggers.getState(m.Trigger), new(*m)
	state.LastHeldID++
	b.triggers.saveState(state)
	row.ID, row.StoredAt = state.LastHeldID, b.cycle.Now
	rows := &b.cycle.Changes.Messages.Held
	rows.Created = append(rows.Created, row)
	// Without this, a steady flow of messages would keep the backlog from ever becoming empty.
	if n := len(b.loaded); n > 0 && b.loaded[n-1].Trigger == row.Trigger && b.loaded[n-1].ID+1 == row.ID {
		b.loaded = append(b.loaded, row)
	}
	return model.MessageHeld, 0
}

func (b *messageBacklog) mustHold(m *model.TriggerMessage) bool {
	return b.triggers.isPaused(m.Trigger) || b.triggers.hasHeldMessages(m.Trigger)
}

func (b *messageBacklog) canRelease(trigger string) bool {
	return b.triggers.hasHeldMessages(trigger) && !b.triggers.isPaused(trigger) && !b.cycle.IsHalted()
}

// findReleasable returns the first name of a trigger whose messages can be released, or "".
func (b *messageBacklog) findReleasable() (first string) {
	for name := range b.triggers.withHeldMessages {
		if (first == "" || name < first) && b.canRelease(name) {
			first = name
		}
	}
	return first
}

// PlanReads implements [cycle.Component].
func (b *messageBacklog) PlanReads(reads *ledger.ReadSet) {
	var trigger string
	if len(b.loaded) > 0 && b.canRelease(b.loaded[0].Trigger) {
		trigger, b.releasing = b.loaded[0].Trigger, b.loaded
	} else if trigger = b.findReleasable(); trigger == "" {
		return
	}
	for _, m := range b.releasing {
		b.intake.planMessageReads(reads, m)
	}
	state := b.triggers.getState(trigger)
	if after := state.LastReleasedID + int64(len(b.releasing)); after < state.LastHeldID {
		reads.HeldMessages = &ledger.MessageRange{Trigger: trigger, After: after, MaxBytes: cycle.MaxReadBytes}
	}
}

// ApplyReads implements [cycle.Component].
func (b *messageBacklog) ApplyReads(rows *ledger.ReadResult) {
	if b.loaded = rows.HeldMessages; len(b.releasing) > 0 {
		b.cycle.Publish(heldPageReady{})
	}
}

// HandleEvent implements [cycle.Component].
func (b *messageBacklog) HandleEvent(event cycle.Event) {
	if _, isReady := event.(heldPageReady); !isReady {
		return
	}
	for _, m := range b.releasing {
		b.intake.acceptMessage(m)
	}
	state, rows := b.triggers.getState(b.releasing[0].Trigger), &b.cycle.Changes.Messages.Held
	state.LastReleasedID += int64(len(b.releasing))
	b.triggers.saveState(state)
	rows.Deleted, b.releasing = append(rows.Deleted, b.releasing...), nil
}

// NextWakeTime implements [cycle.Component].
func (b *messageBacklog) NextWakeTime() model.Time {
	if b.findReleasable() == "" {
		return model.Never
	}
	return b.cycle.Now
}
