package service

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/rondo/rondo/controlplane/internal/catalog"
	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/triggers"
)

// MessageIngester implements the operations that turn the messages of a group's triggers into tasks. It evaluates
// expressions in the caller's goroutine, so that they take no time inside a cycle.
type MessageIngester struct {
	group *Group
	// compileMu serializes the updates of compiled.
	compileMu sync.Mutex
	compiled  atomic.Pointer[compiledCatalog]
}

type compiledCatalog struct {
	source   *catalog.Snapshot
	triggers *triggers.Set
}

// getTriggers returns the triggers of the most recently committed catalog.
func (in *MessageIngester) getTriggers() *triggers.Set {
	if compiled := in.compiled.Load(); compiled != nil && compiled.source == in.group.driver.Catalog() {
		return compiled.triggers
	}
	in.compileMu.Lock()
	defer in.compileMu.Unlock()
	compiled := model.OrZero(in.compiled.Load())
	if source := in.group.driver.Catalog(); source != compiled.source {
		compiled = compiledCatalog{source, triggers.NewSet(source.Triggers, compiled.triggers, in.group.maxPayloadBytes)}
		in.compiled.Store(&compiled)
	}
	return compiled.triggers
}

// FillTriggerStatus implements [TriggerMonitor].
func (in *MessageIngester) FillTriggerStatus(name string, status *api.TriggerStatus) {
	state := in.group.driver.Triggers.GetState(name)
	status.Received, status.Filtered, status.Failed = state.Received, state.Filtered, state.Failed
	status.Duplicates, status.Tasks, status.Signals = state.Duplicates, state.Tasks, state.Signals
	status.Staged, status.Held = state.Staged, state.CountHeldMessages()
	status.LastMessageAt = state.LastMessageAt.ToTime()
	status.LastError, status.LastErrorAt = state.LastError, state.LastErrorAt.ToTime()
}

// evaluateMessage is [triggers.Trigger.Evaluate], followed by the key expression of the trigger's function.
func (in *MessageIngester) evaluateMessage(t *triggers.Trigger, input *triggers.Input, m *model.TriggerMessage) error {
	err := t.Evaluate(input, m)
	if err == nil && !m.IsFiltered && !m.IsBatched && m.Signal == "" {
		_, err = in.group.deriveKeys(&m.Submission)
	}
	return err
}

// GetStreamPosition returns how far the trigger has read its outside stream. It is zero if no position is stored.
func (in *MessageIngester) GetStreamPosition(ctx context.Context, trigger string) (model.StreamPosition, error) {
	command := &engine.GetStreamPosition{Trigger: trigger}
	if err := in.group.driver.Execute(ctx, command); err != nil {
		return model.StreamPosition{}, err
	}
	return command.Position, nil
}

// SetStreamPosition stores where the trigger continues to read its outside stream.
func (in *MessageIngester) SetStreamPosition(ctx context.Context, trigger string, position model.StreamPosition) error {
	command := &engine.SetStreamPosition{Trigger: trigger, Position: position}
	return in.group.executeCommand(ctx, command, &command.Err)
}

// IngestStreamPage stores the messages of page and the trigger's new position in one commit, and then calls done, which
// must not block. It skips the messages at or below the stored position, and fails if page starts above that position.
// A message that cannot run becomes a dead task. It takes ownership of the messages, and blocks until the command queue
// has capacity.
func (in *MessageIngester) IngestStreamPage(page model.StreamPage, done func(error)) {
	t, messages := in.getTriggers().Find(page.Trigger), page.Messages
	if t == nil {
		done(model.NotFound.Errorf("trigger %q has been deleted", page.Trigger))
		return
	} else if err := model.ValidateCount("messages", len(messages), model.MaxTasksPerCall); err != nil {
		done(err)
		return
	}
	page.Messages, page.Last = nil, max(page.Last, page.After)
	command := &engine.IngestMessages{Page: &page, Messages: make([]model.TriggerMessage, len(messages))}
	for i := range messages {
		m := &command.Messages[i]
		if err := in.evaluateMessage(t, triggers.NewInput(&messages[i]), m); err != nil {
			t.MarkDead(m, err)
		}
		m.Owner, page.Last = model.NodeOwner, max(page.Last, m.Sequence)
	}
	in.group.driver.EnqueueBlocking(command, func(err error) {
		if err == nil {
			err = command.Err
		}
		done(err)
	})
}
