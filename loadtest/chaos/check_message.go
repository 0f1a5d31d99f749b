package chaos

import (
	"encoding/json"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/invocation"
)

// checkTriggers verifies the tasks of each trigger against the messages of its broker.
func (c *checker) checkTriggers() {
	c.counts.OutsideMessages = len(c.history.outsideMessages)
	for _, sent := range c.history.embeddedMessages {
		if sent.isStored {
			c.counts.EmbeddedMessages++
		}
	}
	for _, t := range triggers {
		if !t.isOutside {
			c.checkTrigger(t, c.history.embeddedMessages)
		} else if c.history.hasOutsideStreams {
			c.checkTrigger(t, c.history.outsideMessages)
		}
	}
}

// checkTrigger verifies the tasks of definition. The stored messages of each subject are in order in messages.
func (c *checker) checkTrigger(definition trigger, messages []sentMessage) {
	tasksByBody, lastTaskBySubject := c.indexMessageTasks(definition), map[string]*task{}
	for _, sent := range messages {
		tasks := tasksByBody[string(sent.Data)]
		delete(tasksByBody, string(sent.Data))
		if len(tasks) > 1 || len(tasks) == 0 && sent.isStored {
			c.addViolation(RuleOneTaskPerMessage, "%d tasks of %s have the message %s",
				len(tasks), definition.function, sent.Data)
		}
		// A request without a reply has no position in the order, because it may arrive after its successor.
		if !definition.isOrdered || !sent.isStored || len(tasks) == 0 || tasks[0].result == nil {
			continue
		}
		t := tasks[0]
		if last := lastTaskBySubject[sent.Subject]; last != nil && t.result.StartedAt < last.result.EndedAt {
			c.addViolation(RuleMessageOrder, "task %d of %s started before task %d ended, whose message is earlier",
				t.id, sent.Subject, last.id)
		}
		lastTaskBySubject[sent.Subject] = t
	}
	for body, tasks := range tasksByBody {
		c.addViolation(RuleOneTaskPerMessage, "task %d has the message %s, which was never published", tasks[0].id, body)
	}
}

// indexMessageTasks returns the tasks of definition by the body of each of their messages, and checks their outcomes.
func (c *checker) indexMessageTasks(definition trigger) map[string][]*task {
	tasksByBody := map[string][]*task{}
	for _, t := range c.tasks {
		if t.function != definition.function {
			continue
		}
		// A payload that cannot be decoded stays whole, and matches no message.
		var in input
		var bodies []json.RawMessage
		if !definition.isBatched || json.Unmarshal(t.payload, &bodies) != nil {
			bodies = []json.RawMessage{t.payload}
			_ = json.Unmarshal(t.payload, &in)
		}
		for _, body := range bodies {
			tasksByBody[string(body)] = append(tasksByBody[string(body)], t)
		}
		c.checkTaskOutcome(t, in)
	}
	return tasksByBody
}

// checkPublishedResults verifies that resultStream has the end of each task of pulledFunction, and nothing else.
func (c *checker) checkPublishedResults() {
	isPublished := map[*task]bool{}
	for _, msg := range c.history.publishedResults {
		id, _ := model.ParseTaskID(msg.Header.Get(invocation.HeaderTaskID)) // no task has the id 0
		t := c.taskByID[id]
		var result output
		if t == nil || t.function != pulledFunction || msg.Subject != resultStream+"."+t.state.String() ||
			t.result != nil && (json.Unmarshal(msg.Data, &result) != nil || result != *t.result) {
			c.addViolation(RuleResultsPublished, "the message %s on %s differs from the end of task %d",
				msg.Data, msg.Subject, id)
		}
		isPublished[t] = true
	}
	c.counts.PublishedResults = len(isPublished)
	for _, t := range c.tasks {
		if t.function == pulledFunction && c.history.hasOutsideStreams && !isPublished[t] {
			c.addViolation(RuleResultsPublished, "task %d is %s, but has no message in the stream %s",
				t.id, t.state, resultStream)
		}
	}
}

func (c *checker) checkEventConsumer() {
	isReceived := c.history.isEventReceived
	c.counts.Events = len(isReceived)
	if missed := listMissedEvents(isReceived, c.lastEventID); isReceived != nil && len(missed) > 0 {
		c.addViolation(RuleNoMissedEvent, "%d of %d events were not received, from id %d to id %d",
			len(missed), c.lastEventID, missed[0], missed[len(missed)-1])
	}
}
