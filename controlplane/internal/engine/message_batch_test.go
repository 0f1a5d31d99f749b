package engine_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
)

func newMessageBatch(size int) *model.MessageBatch {
	return &model.MessageBatch{Size: new(size), Wait: new(model.Duration(10 * time.Second))}
}

func TestMessageBatchClosesBySizeOrWaitAcrossRestarts(t *testing.T) {
	h := newHarness(t)
	h.defineTrigger(model.MessageTrigger{Batch: newMessageBatch(3), Key: "args % 2"})
	h.ingestBodies("1", "2", "3")
	h.restartAfter(9 * time.Second)
	receipts := h.ingestBodies("4", "5", "7")
	assert.Equal(t, []model.MessageReceipt{
		{Trigger: "t", Outcome: model.MessageBatched}, {Trigger: "t", Outcome: model.MessageCreated, Task: 1},
		{Trigger: "t", Outcome: model.MessageBatched},
	}, receipts)
	assert.Equal(t, []string{"[1,3,5]"}, h.listPayloads())
	assert.Equal(t, "1", h.getTask(1).FlowKey)

	h.advanceClock(2 * time.Second)
	assert.Equal(t, []string{"[1,3,5]", "[2,4]"}, h.listPayloads())
	h.restartAfter(time.Minute)
	assert.Equal(t, []string{"[1,3,5]", "[2,4]", "[7]"}, h.listPayloads())
}

func TestMessageBatchStaysWithinThePayloadLimit(t *testing.T) {
	h := newHarness(t)
	h.defineTrigger(model.MessageTrigger{Batch: newMessageBatch(100)})
	h.ingestBodies(strings.Repeat("1", 498), strings.Repeat("2", 499), strings.Repeat("3", 498), strings.Repeat("4", 500))
	h.advanceClock(11 * time.Second)
	var sizes []int
	for _, payload := range h.listPayloads() {
		sizes = append(sizes, len(payload))
	}
	assert.Equal(t, []int{h.config.MaxPayload, 500, 502}, sizes)
}

func TestMessageBatchClosesWhenItsTriggerChanges(t *testing.T) {
	h := newHarness(t)
	h.defineTrigger(model.MessageTrigger{Batch: newMessageBatch(5)})
	h.ingestBodies("1", "2")
	h.defineTrigger(model.MessageTrigger{Batch: newMessageBatch(5), When: "true"})
	assert.Empty(t, h.listPayloads(), "the filter does not affect open batches")
	h.defineTrigger(model.MessageTrigger{Batch: newMessageBatch(4)})
	h.ingestBodies("3")
	evaluatedBeforeDeletion := h.newIngestCommand(newMessages("4")...)
	h.runCycles(&engine.DeleteTrigger{Name: "t"}, evaluatedBeforeDeletion)
	h.restartAfter(time.Minute)
	assert.Equal(t, []string{"[1,2]", "[3]", "[4]"}, h.listPayloads())
}

func TestMessageBatchDeduplicatesEachMessage(t *testing.T) {
	for name, trigger := range map[string]model.MessageTrigger{
		"Nats-Msg-Id": {Batch: newMessageBatch(2)},
		"Order":       {Batch: newMessageBatch(2), IdempotentID: `headers["Order"]`},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t)
			h.defineTrigger(trigger)
			for _, id := range []string{"1", "1", "2", "1", "2", "3", "4"} {
				h.ingestMessages(newMessageWithHeader(id, name, id))
				h.restartEngine()
			}
			assert.Equal(t, []string{"[1,2]", "[3,4]"}, h.listPayloads())
		})
	}
}

func TestMessageBatchIsNeverDebounced(t *testing.T) {
	h := newHarness(t)
	h.defineTriggeredFunction(model.Settings{Debounce: newDuration(time.Second)})
	h.defineTrigger(model.MessageTrigger{Batch: newMessageBatch(2), Key: "subject"})
	h.ingestBodies("1", "2", "3", "4")
	assert.Equal(t, []string{"[1,2]", "[3,4]"}, h.listPayloads())
}

func TestOpenMessageBatchesUseBoundedMemory(t *testing.T) {
	h := newHarness(t)
	h.config.MaxPayload = 1 << 20
	h.restartEngine()
	h.defineTrigger(model.MessageTrigger{Batch: newMessageBatch(100), Key: `headers["Key"]`})
	const keyCount, limitInMessages = 40, 32
	for key := range keyCount {
		h.ingestMessages(newMessageWithHeader(strings.Repeat("1", 512<<10-1000), "Key", strconv.Itoa(key)))
	}
	for key := range keyCount - limitInMessages {
		assert.Equal(t, strconv.Itoa(key), h.getTask(model.TaskID(key+1)).FlowKey, "the oldest batch is closed first")
	}
	assert.Len(t, h.listTasks(), keyCount-limitInMessages)
}
