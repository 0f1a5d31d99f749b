package ledgertest

import (
	"slices"

	"github.com/rondo/rondo/internal/history"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

// nodeTables have no rows that belong to a group.
var nodeTables = []string{"rondo_node", "rondo_secret", "rondo_signed_out", "rondo_deleted_group"}

// countGroupRows returns the number of rows in each table that is not in nodeTables.
func (f *fixture) countGroupRows() map[string]int64 {
	counts := map[string]int64{"rondo_inbox": f.countRows("rondo_inbox")}
	for _, table := range ledger.DescribeLayout().Tables {
		if !slices.Contains(nodeTables, table.Name) {
			counts[table.Name] = f.countRows(table.Name)
		}
	}
	return counts
}

// fillGroupTables adds rows of the group to every table of [fixture.countGroupRows], and taskCount tasks.
func (f *fixture) fillGroupTables(taskCount int) {
	c, document := ledger.Changes{Aliases: map[model.IdempotencyKey]*model.Alias{}}, []byte("{}")
	for range taskCount {
		task := f.createTask(&c, model.Task{Function: "f"})
		c.Logs = append(c.Logs, &model.LogLine{Task: task.ID, Attempt: 1, Number: 1})
	}
	c.Tasks.Created[0].Payload = make([]byte, largePayloadBytes)
	task, key := c.Tasks.Created[0].ID, model.IdempotencyKey{Function: "f", IdempotentID: "k"}
	batch := f.createBatch(&c, model.JobRef{Name: "j"}, model.BatchSucceeded).ID
	f.groupState.LastJob++
	f.groupState.LastEvent++
	c.Aliases[key] = &model.Alias{Key: key, Task: task}
	c.Debounced.Set(model.FlowKey{Function: "f", Key: "k"}, task)
	c.RateLimitStates.Set(model.FlowKey{Function: "f", Key: "k"}, 1)
	c.TaskCounts.Created = []*model.TaskCounts{{Function: "f", Live: taskCount}}
	c.Attempts = []*ledger.PastAttempt{{Task: task, Number: 1}}
	c.Journals.Entries = []*model.JournalEntry{{Task: task, Number: 1}}
	c.Journals.ChildEvents.Created = []*model.ChildEvent{{Parent: task}}
	c.Clients.Created = []*model.Client{{ID: "c"}}
	c.Claims.Created = []*model.Claim{{ID: 1, Function: "f", Worker: "w", Grants: []model.Grant{{Task: task, Attempt: 1}}}}
	c.Jobs.Created = []*model.Job{{ID: f.groupState.LastJob, Ref: model.JobRef{Name: "j"}}}
	c.Steps.Created = []model.RunStep{{Run: batch, Name: "s"}}
	c.RunSignals.Created = []*model.RunSignal{{Run: batch, Name: "s"}}
	c.ParkedRuns.Created = []*model.ParkedRun{{Run: batch}}
	c.ChildChunks.Staged = []*model.ChildTaskChunk{
		{Batch: batch, Parent: task, Function: "f", Payloads: [][]byte{document}},
	}
	c.Events.Created = []*model.EventPage{{First: f.groupState.LastEvent, Last: f.groupState.LastEvent, Data: document}}
	messages := []*model.TriggerMessage{{Trigger: "t", ID: 1, Function: "f"}}
	c.Messages.Held.Created, c.Messages.Staged.Created = messages, messages
	c.Messages.States = ledger.DocumentChanges[model.TriggerState]{"t": {}}
	c.Functions, c.Alerts = ledger.DocumentChanges[model.Function]{"f": {}}, ledger.DocumentChanges[model.Alert]{"a": {}}
	c.Channels = ledger.DocumentChanges[model.Channel]{"c": {}}
	c.Manifests = ledger.DocumentChanges[model.ManifestRecord]{"m": {}}
	c.Connections = ledger.DocumentChanges[model.Connection]{"c": {}}
	c.Triggers = ledger.DocumentChanges[model.StoredTrigger]{"t": {}}
	c.History.Created = []*history.Page{{Data: document}}
	c.DeclarationHistories = ledger.DocumentChanges[model.DeclarationHistory]{"job/j": {}}
	f.commitChanges(&c)
	f.requireNoError(f.addToken())
	consumers := ledger.ConsumerChanges{Put: []*ledger.Consumer{{Stream: "s", Name: "c", Config: document}}}
	f.requireNoError(f.ledger.WriteConsumers(f.ctx, f.group, "a", consumers))
	for range taskCount / 100 {
		f.insertInboxRows(slices.Repeat([]model.InboxRow{{Group: f.group.Name}}, 100)...)
	}
	f.insertInboxRows(model.InboxRow{Group: f.group.Name}, model.InboxRow{Group: f.group.Name, Error: "rejected"})
}

func newDeletionAuditEntry() *model.AuditEntry {
	return &model.AuditEntry{Actor: "a", Transport: "api", Action: "delete", Kind: "group", Name: "g"}
}

func (f *fixture) addToken() error {
	token := &model.Token{Name: "t", Hash: f.group.Name, Roles: model.Roles{model.RoleAdmin}}
	return f.ledger.AddToken(f.ctx, f.group, token, newDeletionAuditEntry())
}

func checkGroupDeletionLeavesNoRows(f *fixture) {
	deleted, next := f.acquireGroup("deleted"), f.acquireGroup("next")
	f.fillGroupTables(1)
	next.fillGroupTables(1)
	expectedCounts := f.countGroupRows()
	expectedCounts["rondo_group"]--
	expectedCounts["rondo_audit"]++
	deleted.fillGroupTables(300)
	for table, rowCount := range f.countGroupRows() {
		if rowCount < 3 {
			f.failf("%s has %d rows, expected one for each group: add it to fillGroupTables or nodeTables", table, rowCount)
		}
	}

	request := ledger.GroupDeletion{Group: deleted.group, AuditGroup: f.group, AuditEntry: newDeletionAuditEntry()}
	request.AuditEntry.At = 1
	f.requireErrorCode(model.Conflict, f.ledger.DeleteGroup(f.ctx, request))
	request.Force = true
	f.requireNoError(f.ledger.DeleteGroup(f.ctx, request))
	f.requireFenced(deleted.tryCommit(new(ledger.Changes)))
	f.requireErrorCode(model.NotFound, deleted.addToken())
	_, err := f.ledger.EnsureGroup(f.ctx, "deleted", model.GroupSettings{})
	f.requireErrorCode(model.Conflict, err)

	// Each purge is abandoned after a few transactions, as in a crash.
	for hasMore := true; hasMore; {
		purging, err := f.ledger.ListPurgingGroups(f.ctx)
		f.requireNoError(err)
		purge := f.ledger.NewGroupPurge(purging[0])
		for range 7 {
			hasMore, err = purge.DeleteNextRows(f.ctx)
			f.requireNoError(err)
		}
	}
	requireEqual(f, expectedCounts, f.countGroupRows())
	f.requireNoError(f.ledger.FinishPurge(f.ctx, deleted.group))
	purging, err := f.ledger.ListPurgingGroups(f.ctx)
	f.requireNoError(err)
	requireEqual(f, 0, len(purging))
}

func checkGroupNumberIsNeverReused(f *fixture) {
	for generation := range int64(3) {
		group := f.acquireGroup("shop").group
		requireEqual(f, ledger.Group{Name: "shop", Number: generation + 1, Generation: generation}, group)
		request := ledger.GroupDeletion{Group: group, AuditGroup: f.group, AuditEntry: newDeletionAuditEntry()}
		request.AuditEntry.At = model.Time(generation)
		f.requireNoError(f.ledger.DeleteGroup(f.ctx, request))
	}
}
