package ledger

import (
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
)

var (
	// triggerStates has a row for each trigger that has a stream position or has received a message.
	triggerStates = defineDocumentTable[model.TriggerState]("rondo_trigger_state", 2)
	// stagedMessages has the messages of open batches. The engine bounds their size, and keeps all of them in memory.
	stagedMessages = defineMessageTable("rondo_staged_message")
	// heldMessages has the messages of paused triggers.
	heldMessages = defineMessageTable("rondo_held_message")
)

func defineMessageTable(name string) *table[model.TriggerMessage] {
	type message = model.TriggerMessage
	return defineTable(
		dialect.TableDefinition{
			Name: name, AddedIn: 2, PrimaryKey: []string{"group_no", "trigger_name", "id"}, HasLargeRows: true,
		},
		newGroupColumn[message](),
		newTextColumn("trigger_name", maxNameBytes, func(m *message) *string { return &m.Trigger }),
		newIntColumn("id", func(m *message) *int64 { return &m.ID }),
		newIntColumn("stored_at", func(m *message) *model.Time { return &m.StoredAt }),
		newTextColumn("function_name", maxNameBytes, func(m *message) *string { return &m.Function }).notNull(),
		newBoolColumn("batched", func(m *message) *bool { return &m.IsBatched }),
		newTextColumn("signal_name", maxNameBytes, func(m *message) *string { return &m.Signal }),
		newOwnerTokenColumn(func(m *message) *string { return &m.Owner }),
		newTextColumn("message_id", maxKeyBytes, func(m *message) *string { return &m.MessageID }),
		newOptionalIntColumn("dedup_for", func(m *message) *time.Duration { return &m.MessageIDWindow }),
		newTextColumn("idempotent_id", maxKeyBytes, func(m *message) *string { return &m.IdempotentID }),
		newTextColumn("biz_no", maxKeyBytes, func(m *message) *string { return &m.BizNo }),
		newTextColumn("flow_key", maxKeyBytes, func(m *message) *string { return &m.Key }),
		newTextColumn("trace_context", maxTraceBytes, func(m *message) *string { return &m.Trace }),
		newOptionalIntColumn("message_depth", func(m *message) *int { return &m.Depth }),
		newTextColumn("error_text", maxTextBytes, func(m *message) *string { return &m.Error }),
		// An expression may contain NUL, which a text column of PostgreSQL rejects.
		newCustomColumn("key_expression", dialect.Bytes,
			func(m *message) bool { return m.KeyExpression != "" },
			func(_ Group, m *message) dialect.Value { return dialect.Blob([]byte(m.KeyExpression)) },
			func(m *message, row dialect.Row, i int) { m.KeyExpression = string(row.Blob(i)) }),
		newBlobColumn("message_origin", func(m *message) *[]byte { return &m.Origin }),
		newBlobColumn("payload", func(m *message) *[]byte { return &m.Payload }),
	)
}

// MessageChanges are the changes to the messages of triggers in one commit. No message row is ever updated.
type MessageChanges struct {
	States       DocumentChanges[model.TriggerState]
	Staged, Held RowChanges[model.TriggerMessage]
}

func (c *MessageChanges) countRows() int {
	return len(c.States) + c.Staged.countRows() + c.Held.countRows()
}

func (c *MessageChanges) buildWrites(g Group) ([]dialect.Write, error) {
	if c.countRows() == 0 {
		return nil, nil
	}
	writes, err := triggerStates.buildWrites(g, c.States)
	return append(writes,
		stagedMessages.buildWrite(dialect.Delete, g, c.Staged.Deleted),
		stagedMessages.buildWrite(dialect.Insert, g, c.Staged.Created),
		heldMessages.buildWrite(dialect.Delete, g, c.Held.Deleted),
		heldMessages.buildWrite(dialect.Insert, g, c.Held.Created),
	), err
}

// MessageRange selects the held messages of a trigger with ids above After. The result ends with the message whose size
// makes the total reach MaxBytes.
type MessageRange struct {
	Trigger  string
	After    int64
	MaxBytes int
}

func (r *ReadResult) readHeldMessages(q dialect.Querier, g Group, readSet *ReadSet) error {
	selected := readSet.HeldMessages
	if selected == nil {
		return nil
	}
	clause := newQuery("WHERE t.group_no = ? AND t.trigger_name = ? AND t.id > ? "+
		"ORDER BY t.group_no, t.trigger_name, t.id",
		dialect.Int(g.Number), dialect.Text(selected.Trigger), dialect.Int(selected.After))
	maxRows, totalBytes := selected.MaxBytes/new(model.TriggerMessage).EstimateSize()+1, 0
	return heldMessages.scanRows(q, withStreaming(maxRows, clause), func(m *model.TriggerMessage) bool {
		r.HeldMessages, totalBytes = append(r.HeldMessages, m), totalBytes+m.EstimateSize()
		return totalBytes < selected.MaxBytes
	})
}

func (s *Snapshot) readMessages(q dialect.Querier, g Group) (err error) {
	if s.TriggerStates, err = triggerStates.readDocuments(q, g); err != nil {
		return err
	}
	byID := newQuery("WHERE t.group_no = ? ORDER BY t.id", dialect.Int(g.Number))
	s.StagedMessages, err = stagedMessages.readRows(q, byID)
	return err
}
