package simulation

import (
	"fmt"
	"strconv"
	"time"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/triggers"
)

const (
	embeddedTrigger, streamTrigger = "embedded", "stream"
	maxMessageBatchSize            = 4
	// The filter of both triggers is false if the message's number is a multiple of filteredInterval. It fails if the
	// number is another multiple of malformedInterval.
	filteredInterval, malformedInterval = 5, 7
)

var (
	streamSource      = model.StreamSource{Connection: "outside", Stream: "STREAM", CreatedAt: 1}
	triggerOperations = []func(*simulation){
		(*simulation).replaceTrigger, (*simulation).replaceTrigger, (*simulation).deleteEmbeddedTrigger,
	}
)

// messageSource models a publisher that resends each message with its Nats-Msg-Id, and the reader of an outside stream.
// The messages of each trigger are numbered from 1.
type messageSource struct {
	peer
	publishedCount, pendingCount int
	// acknowledged has the numbers of the published messages that were answered without an error.
	acknowledged []int
	streamLength int
}

func (sim *simulation) generateMessageTrigger(name string) model.MessageTrigger {
	t := model.MessageTrigger{
		Name: name, Subject: "messages", Function: messageFunction,
		When: fmt.Sprint("args.m % ", filteredInterval, " != 0"),
		Key:  sim.pickOne("", `int(headers["Number"]) % 2`), Paused: new(sim.faultsEnabled && sim.drawChance(35)),
	}
	if name == streamTrigger {
		t.Subject, t.Connection, t.Stream = "", streamSource.Connection, streamSource.Stream
	}
	if sim.drawChance(60) {
		t.Batch = &model.MessageBatch{
			Size: new(sim.drawInt(1, maxMessageBatchSize)), Wait: new(sim.pickOne(second/20, 2*second)),
		}
	}
	return t
}

// startMessageSource defines the triggers. It must be called before faults are enabled.
func (sim *simulation) startMessageSource() {
	sim.messages = &messageSource{sim: sim, name: "messages"}
	sim.sendCommand(&engine.ApplyManifest{Manifest: model.Manifest{
		Connections: []model.Connection{{Name: streamSource.Connection, URL: model.NewSecret("nats://127.0.0.1")}},
		Triggers: []model.MessageTrigger{
			sim.generateMessageTrigger(embeddedTrigger), sim.generateMessageTrigger(streamTrigger),
		},
	}})
	start := model.StreamPosition{Source: streamSource}
	sim.sendCommand(&engine.SetStreamPosition{Trigger: streamTrigger, Position: start})
}

func (sim *simulation) sendTrigger(name string) {
	sim.sendCommand(&engine.ApplyManifest{Manifest: model.Manifest{
		Triggers: []model.MessageTrigger{sim.generateMessageTrigger(name)},
	}})
}

func (sim *simulation) replaceTrigger() { sim.sendTrigger(sim.pickOne(embeddedTrigger, streamTrigger)) }

// deleteEmbeddedTrigger deletes the trigger. Later messages are still sent, like those that race with a deletion.
func (sim *simulation) deleteEmbeddedTrigger() {
	sim.sendCommand(&engine.DeleteTrigger{Name: embeddedTrigger})
}

// evaluateMessages returns the messages with numbers from first to last, as the service passes them to the engine.
func (sim *simulation) evaluateMessages(trigger string, first, last int) []model.TriggerMessage {
	t := triggers.NewSet([]model.MessageTrigger{sim.history.triggers[trigger]}, nil, maxPayloadBytes).Find(trigger)
	evaluated := make([]model.TriggerMessage, last-first+1)
	for i := range evaluated {
		number, m := first+i, &evaluated[i]
		message := &model.Message{
			Subject: "messages", Body: fmt.Appendf(nil, `{"m":%d}`, number),
			Headers: map[string][]string{"Number": {strconv.Itoa(number)}, "Nats-Msg-Id": {strconv.Itoa(number)}},
		}
		if isMalformed(number) {
			message.Body = []byte("text")
		}
		if trigger == streamTrigger {
			message.Sequence = uint64(number)
		}
		if err := t.Evaluate(triggers.NewInput(message), m); err != nil {
			t.MarkDead(m, err)
		}
		m.Owner, m.MessageIDWindow = model.NodeOwner, longDedupFor
	}
	return evaluated
}

func isFiltered(number int) bool  { return number%filteredInterval == 0 }
func isMalformed(number int) bool { return number%malformedInterval == 0 && !isFiltered(number) }

func (s *messageSource) generateMessages() {
	count := s.sim.pickOne(1, 1, 2, 5)
	if s.sim.drawChance(50) {
		s.streamLength += count
		s.readStream()
		return
	}
	for range count {
		s.publishedCount++
		s.pendingCount++
		number := s.publishedCount
		sendWithRetry(&s.peer, func() *engine.IngestMessages {
			return &engine.IngestMessages{Messages: s.sim.evaluateMessages(embeddedTrigger, number, number)}
		}, func(reply *engine.IngestMessages, _ time.Duration) {
			if s.pendingCount--; reply.Err == nil {
				s.acknowledged = append(s.acknowledged, number)
			}
		})
	}
}

// readStream reads the position, and sends the rest of the stream in pages without waiting for their replies.
func (s *messageSource) readStream() {
	getPosition := func() *engine.GetStreamPosition { return &engine.GetStreamPosition{Trigger: streamTrigger} }
	sendOnce(&s.peer, getPosition, func(reply *engine.GetStreamPosition) {
		for after := int(reply.Position.Sequence); after < s.streamLength; {
			first, last := after+1, min(s.streamLength, after+s.sim.drawInt(1, 4))
			sendOnce(&s.peer, func() *engine.IngestMessages {
				return &engine.IngestMessages{
					Page: &model.StreamPage{
						Trigger: streamTrigger, Source: streamSource, After: uint64(first - 1), Last: uint64(last),
					},
					Messages: s.sim.evaluateMessages(streamTrigger, first, last),
				}
			}, func(*engine.IngestMessages) {})
			after = last
		}
	})
}

// unblockTriggers resumes the paused triggers, and reads the rest of the stream.
func (s *messageSource) unblockTriggers() {
	for _, name := range []string{embeddedTrigger, streamTrigger} {
		if *s.sim.history.triggers[name].Paused {
			s.sim.sendTrigger(name)
		}
	}
	if int(s.sim.history.triggerStates[streamTrigger].Position.Sequence) < s.streamLength {
		s.readStream()
	}
}

// hasUnfinishedMessages reports whether a message is unanswered, unread, held or staged.
func (s *messageSource) hasUnfinishedMessages() bool {
	states := s.sim.history.triggerStates
	for _, state := range states {
		if state.Staged > 0 || state.CountHeldMessages() > 0 {
			return true
		}
	}
	return s.pendingCount > 0 || int(states[streamTrigger].Position.Sequence) < s.streamLength
}
