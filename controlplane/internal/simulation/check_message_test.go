package simulation

import (
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/rondo/rondo/internal/model"
)

type messageID struct {
	trigger string
	number  int
}

// recordTriggers applies the changes to triggers in c to the history. It keeps the definition of a deleted trigger.
func (ic invariantChecker) recordTriggers(c *commit) {
	h, changes := &ic.history, &c.Changes.Messages
	for name, stored := range c.Changes.Triggers {
		if stored != nil {
			h.triggers[name] = stored.ResolveDefinition()
		}
	}
	for name, state := range changes.States {
		h.triggerStates[name] = model.OrZero(state)
	}
	ic.coverage["message staged"] += len(changes.Staged.Created)
	ic.coverage["message released"] += len(changes.Held.Deleted)
}

// checkMessageTasks verifies each task that a trigger has created in c.
func (ic invariantChecker) checkMessageTasks(c *commit) {
	for _, created := range c.Changes.Tasks.Created {
		origin := model.ParseMessageOrigin(created.Origin)
		if origin == nil {
			continue
		}
		t, bodies := ic.history.getTask(created.ID), []json.RawMessage{created.Payload}
		if t.HasExplicitKey() {
			t.explicitKey = t.FlowKey
		}
		if origin.Batch {
			bodies = nil
			ic.requireNoError(json.Unmarshal(t.Payload, &bodies))
		}
		if len(bodies) != len(origin.Messages) || len(bodies) > maxMessageBatchSize {
			ic.failf("messages: task %d has %d bodies for %d messages", t.ID, len(bodies), len(origin.Messages))
		}
		for i, info := range origin.Messages {
			number, _ := strconv.Atoi(info.Headers["Number"][0])
			ic.checkMessage(t, messageID{origin.Trigger, number}, string(bodies[i]))
		}
	}
}

// checkMessage verifies that the new task t is the only one with the message id, and that it keeps the stream's order.
func (ic invariantChecker) checkMessage(t *task, id messageID, body string) {
	h, expectedBody := &ic.history, fmt.Sprintf(`{"m":%d}`, id.number)
	if isMalformed(id.number) {
		expectedBody = `"text"`
		ic.coverage["message dead"]++
	}
	// Deleting a task releases the Nats-Msg-Id of its messages.
	if first := h.taskByMessage[id]; first != nil && (!first.deleted || id.trigger == streamTrigger) {
		ic.failf("messages: %v is in both task %d and task %d", id, first.ID, t.ID)
	}
	h.taskByMessage[id] = t
	if body != expectedBody || isFiltered(id.number) || isMalformed(id.number) != (t.State == model.Dead) {
		ic.failf("messages: %v is in task %d, which is %s, with the body %s", id, t.ID, t.State, body)
	}
	if id.trigger == streamTrigger && t.State != model.Dead {
		if last := h.lastSequenceByKey[t.FlowKey]; last > id.number {
			ic.failf("messages: %v follows sequence %d with the same key %q", id, last, t.FlowKey)
		}
		h.lastSequenceByKey[t.FlowKey] = id.number
	}
}

// checkNoMessageIsLost verifies that each acknowledged message, and each message of the stream, has a task.
func (s *messageSource) checkNoMessageIsLost() {
	sim := s.sim
	requireTask := func(id messageID) {
		if sim.history.taskByMessage[id] == nil && !isFiltered(id.number) {
			sim.failf("messages: %v has no task", id)
		}
	}
	for _, number := range s.acknowledged {
		requireTask(messageID{embeddedTrigger, number})
	}
	for i := range s.streamLength {
		requireTask(messageID{streamTrigger, i + 1})
	}
	if received := sim.history.triggerStates[streamTrigger].Received; received != int64(s.streamLength) {
		sim.failf("messages: the stream has %d messages, but its trigger has counted %d", s.streamLength, received)
	}
}
