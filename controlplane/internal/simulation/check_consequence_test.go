package simulation

import (
	"encoding/json"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/wire"
)

// notification identifies a callback or event that announces the terminal state of a task or batch.
type notification struct {
	kind, taskID, batchID, state string
}

func (n notification) String() string {
	return n.kind + " for task " + n.taskID + ", batch " + n.batchID + " with state " + n.state
}

// checkConsequences verifies that c contains one notification of each required kind for every terminal transition in c,
// and no other notifications.
func (ic invariantChecker) checkConsequences(c *commit) {
	counts := ic.countNotifications(c)
	// Operator commands can make a task or batch terminal, reopen it and make it terminal again within one cycle. The
	// commit shows only the last state, so exactlyOnce is false in that case.
	expectNotification := func(key notification, exactlyOnce bool) {
		if n := counts[key]; n == 0 || exactlyOnce && n > 1 {
			ic.failf("consequences: the %s occurs %d times in the commit, expected once", key, n)
		}
		ic.coverage[key.kind]++
		delete(counts, key)
	}
	for _, change := range c.tasks {
		t := change.row
		if !hasNewTerminalState(t, &change.before) {
			continue
		}
		id, exactlyOnce := t.ID.String(), c.actions[t.ID] == nil
		if ic.hasCallback(t.Function) && (t.State == model.Succeeded || t.State == model.Dead) {
			expectNotification(notification{kind: "callback", taskID: id, state: t.State.String()}, exactlyOnce)
		}
		if ic.eventsEnabled || t.State == model.Dead || t.Kind == model.RetryTask || t.Kind == model.CallbackTask {
			expectNotification(notification{kind: "event", taskID: id, state: t.State.String()}, exactlyOnce)
		}
	}
	for _, change := range c.batches {
		b, before := change.row, &change.before
		if !b.State.IsTerminal() || b.State == before.State &&
			(b.EndedAt == before.EndedAt || b.State == model.BatchSkipped) {
			continue
		}
		key := notification{kind: "event", batchID: b.ID.String(), state: b.State.String()}
		expectNotification(key, !c.reopened[b.ID])
		key.kind = "callback"
		if ic.history.getJob(b.JobID).deleted && counts[key] == 0 {
			continue // the callback setting was deleted with the job
		}
		if ic.callbacksEnabled && (b.State == model.BatchSucceeded || b.State == model.BatchFailed) {
			expectNotification(key, !c.reopened[b.ID])
		}
	}
	var unexpected []string
	for key := range counts {
		taskID, _ := model.ParseTaskID(key.taskID)
		batchID, _ := model.ParseBatchID(key.batchID)
		if taskID != 0 && c.actions[taskID] == nil || batchID != 0 && !c.reopened[batchID] {
			unexpected = append(unexpected, key.String())
		}
	}
	if len(unexpected) > 0 {
		ic.failf("consequences: the %s has no matching terminal transition", slices.Min(unexpected))
	}
}

func (ic invariantChecker) countNotifications(c *commit) map[notification]int {
	counts := map[notification]int{}
	for _, t := range c.Changes.Tasks.Created {
		if t.Kind == model.CallbackTask {
			var ended model.Completion
			ic.requireNoError(json.Unmarshal(t.Payload, &ended))
			counts[notification{"callback", ended.TaskID, ended.BatchID + ended.RunID, ended.Outcome}]++
		}
	}
	for _, page := range c.Changes.Events.Created {
		var list wire.EventPage
		ic.requireNoError(proto.Unmarshal(page.Data, &list))
		if last := ic.history.lastEventID; page.First != last+1 || page.Last != last+model.EventID(len(list.Events)) {
			ic.failf("ids: a page of %d events has the id range %d to %d, but the previous event id is %d",
				len(list.Events), page.First, page.Last, last)
		}
		ic.history.lastEventID = page.Last
		for _, e := range list.Events {
			if e.TaskId != 0 {
				counts[notification{kind: "event", taskID: model.TaskID(e.TaskId).String(), state: e.State}]++
			} else if e.State != "started" {
				counts[notification{kind: "event", batchID: model.BatchID(e.BatchId).String(), state: e.State}]++
			}
		}
	}
	return counts
}
