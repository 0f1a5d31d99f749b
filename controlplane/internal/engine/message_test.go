package engine_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
)

func TestStreamPageIsStoredOnceAndOnlyAtThePosition(t *testing.T) {
	h, source := newHarness(t), model.StreamSource{Connection: "c", Stream: "S", CreatedAt: 1}
	trigger := model.MessageTrigger{Connection: "c", Stream: "S"}
	h.defineTrigger(trigger)
	sendPage := func(source model.StreamSource, after, last uint64) error {
		var messages []model.Message
		for sequence := after + 1; sequence <= last; sequence++ {
			messages = append(messages, model.Message{Body: strconv.AppendUint(nil, sequence, 10), Sequence: sequence})
		}
		command := h.newIngestCommand(messages...)
		command.Page = &model.StreamPage{Trigger: "t", Source: source, After: after, Last: last}
		h.runCycles(command)
		return command.Err
	}
	getPosition := func() model.StreamPosition {
		command := &engine.GetStreamPosition{Trigger: "t"}
		h.runCycles(command)
		return command.Position
	}
	assert.ErrorIs(t, sendPage(source, 0, 2), model.Conflict, "a page before the position is set")
	h.runCycles(&engine.SetStreamPosition{Trigger: "t", Position: model.StreamPosition{Source: source}})
	require.NoError(t, sendPage(source, 0, 2))
	h.restartEngine()
	require.NoError(t, sendPage(source, 1, 3))
	require.NoError(t, sendPage(source, 0, 1))
	assert.ErrorContains(t, sendPage(source, 4, 5), "the stored position is 3")
	recreated := model.StreamSource{Connection: "c", Stream: "S", CreatedAt: 2}
	assert.ErrorContains(t, sendPage(recreated, 3, 4), "another stream")
	assert.Equal(t, []string{"1", "2", "3"}, h.listPayloads())
	assert.Equal(t, model.StreamPosition{Source: source, Sequence: 3}, getPosition())

	h.runCycles(&engine.DeleteTrigger{Name: "t"})
	h.defineTrigger(trigger)
	h.restartEngine()
	assert.Zero(t, getPosition())
}

func TestPausedTriggerReleasesItsMessagesInOrderDuringTraffic(t *testing.T) {
	h := newHarness(t)
	h.defineTrigger(model.MessageTrigger{Paused: new(true)})
	var expected []string
	generateBodies := func(count int) []string {
		for range count {
			expected = append(expected, strconv.Itoa(len(expected)))
		}
		return expected[len(expected)-count:]
	}
	const countOverOnePage = 10_000
	assert.Equal(t, model.MessageHeld, h.ingestBodies(generateBodies(countOverOnePage)...)[0].Outcome)
	h.restartAfter(time.Hour)
	assert.Empty(t, h.listTasks())

	h.singleCycle = true
	h.defineTrigger(model.MessageTrigger{Paused: new(false)})
	const maxCycles = 5
	for cycleCount := 0; h.ingestBodies(generateBodies(1)...)[0].Outcome == model.MessageHeld; cycleCount++ {
		require.Less(t, cycleCount, maxCycles, "the backlog does not become empty while each cycle has a message")
	}
	assert.Equal(t, expected, h.listPayloads())
}

func TestDeadMessageNotifiesUnlessItLoopsOrIsTooLarge(t *testing.T) {
	h := newHarness(t)
	h.defineTriggeredFunction(model.Settings{Callback: new("callback")})
	h.defineTrigger(model.MessageTrigger{When: "args != 0", Key: "args.id"})
	looping := newMessageWithHeader(`{"id":1}`, model.HeaderDepth, strconv.Itoa(model.MaxMessageDepth+1))
	oversized := `"` + strings.Repeat("x", h.config.MaxPayload) + `"`
	receipts := h.ingestMessages(append(newMessages(oversized), looping)...)
	assert.Equal(t, []string{oversized, `{"id":1}`}, h.listPayloads())
	assert.Contains(t, h.getTask(receipts[0].Task).LastAttempt.Error, "over the limit of 1000")
	assert.Contains(t, h.getTask(receipts[1].Task).LastAttempt.Error, "form a loop")

	dead := h.ingestMessages(newMessageWithHeader("{}", model.HeaderDepth, "3"))[0].Task
	h.expectTaskState(dead, model.Dead, 0)
	callback := h.listTasks()[0]
	assert.Equal(t, "callback", callback.Function)
	assert.Equal(t, 3, callback.Depth)

	h.restartEngine()
	require.NoError(t, h.retryTask(dead))
	h.joinWorker(1, declareFunction("f")).expectInFlightTasks(dead)
}

func TestMessageThatNoEnvelopeCanCarryIsNotRetried(t *testing.T) {
	h := newHarness(t)
	h.defineTrigger(model.MessageTrigger{})
	dead := h.ingestBodies(strings.Repeat("\xff", model.MaxMessageBytes-100))[0].Task
	assert.ErrorContains(t, h.retryTask(dead), "too large for a worker; save it with")
}

func TestDebouncedTaskHasTheOriginOfItsLastMessage(t *testing.T) {
	h := newHarness(t)
	h.defineTriggeredFunction(model.Settings{Debounce: newDuration(time.Second)})
	h.defineTrigger(model.MessageTrigger{Key: "subject"})
	h.ingestMessages(newMessageWithHeader("1", "N", "1"))
	task := h.getTask(h.ingestMessages(newMessageWithHeader("2", "N", "2"))[0].Task)
	assert.Equal(t, []string{"2"}, h.listPayloads())
	assert.Equal(t, []string{"2"}, model.ParseMessageOrigin(task.Origin).Messages[0].Headers["N"])
}

func TestDisabledGroupStoresOnlyMessagesThatCannotBeAnswered(t *testing.T) {
	h := newHarness(t)
	h.defineTrigger(model.MessageTrigger{})
	request, plain := h.newIngestCommand(newMessages("1")...), h.newIngestCommand(newMessages("2")...)
	plain.IsUnanswered = true
	h.runCycles(&engine.SetGroupSettings{Disabled: new(true)}, request, plain)
	assert.ErrorContains(t, request.Err, "is disabled")
	assert.Equal(t, []string{"2"}, h.listPayloads())
}
