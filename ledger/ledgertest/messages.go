package ledgertest

import (
	"bytes"
	"strings"
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

func checkTriggerMessagesRoundTrip(f *fixture) {
	longestKey := strings.Repeat("k", model.MaxKeyBytes)
	complete := &model.TriggerMessage{
		Trigger: longestName, ID: 1, StoredAt: 5, IsBatched: true, MessageIDWindow: time.Minute, Owner: "shop",
		Error: "failed", Function: longestName, Payload: bytes.Repeat([]byte("7"), 100_000),
		Origin: []byte("{}"), Depth: 3, Trace: "trace", KeyExpression: "'\x00'",
		Key: longestKey, IdempotentID: longestKey, BizNo: longestKey, MessageID: longestKey,
	}
	minimal := &model.TriggerMessage{Trigger: longestName, ID: 2, Function: "f"}
	other := &model.TriggerMessage{Trigger: "other", ID: 3, Function: "f"}
	messages := []*model.TriggerMessage{complete, minimal, other}
	state := model.TriggerState{Name: longestName, LastHeldID: 2, Position: model.StreamPosition{
		Source: model.StreamSource{Connection: "c", Stream: "S", CreatedAt: 7, Filter: "a.>"}, Sequence: 1 << 63,
	}}
	var c ledger.Changes
	c.Messages.Staged.Created, c.Messages.Held.Created = messages, messages
	c.Messages.States.Set(state.Name, &state)
	f.commitChanges(&c)

	f = f.acquireGroup("first")
	requireEqual(f, []model.TriggerState{state}, f.snapshot.TriggerStates)
	requireEqual(f, messages, f.snapshot.StagedMessages)
	requireEqual(f, 0, len(f.acquireGroup("second").snapshot.StagedMessages))
	readHeld := func(after int64, maxBytes int) []*model.TriggerMessage {
		selected := &ledger.MessageRange{Trigger: longestName, After: after, MaxBytes: maxBytes}
		return f.loadRows(ledger.ReadSet{HeldMessages: selected}).HeldMessages
	}
	requireEqual(f, messages[:2], readHeld(0, 1<<20))
	requireEqual(f, messages[:1], readHeld(0, 1))
	requireEqual(f, messages[1:2], readHeld(1, 1<<20))

	c.Messages.Staged.Deleted, c.Messages.Held.Deleted = messages, messages[:1]
	f.commitChanges(&c)
	requireEqual(f, 0, f.countRows("rondo_staged_message"))
	requireEqual(f, messages[1:2], readHeld(0, 1<<20))
}
