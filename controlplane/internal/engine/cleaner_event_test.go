package engine_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

func TestCleanerRetainsEventsForDurableConsumer(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(1, declareFunction("f"))
	for range 2 {
		h.submitDefaultTask("f")
		w.completeAllAttempts(model.OutcomePermanent)
	}
	listEventIDs := func() (ids []model.EventID) {
		pages, err := h.store.ListEventPages(h.ctx, h.group, 0, 10)
		h.requireNoError(err)
		for _, page := range pages {
			ids = append(ids, page.Last)
		}
		return ids
	}
	consumer := &ledger.Consumer{Stream: model.EventStreamName, Name: "c", Config: []byte("{}"), Position: 1}
	h.requireNoError(h.store.WriteConsumers(h.ctx, h.group, "a", ledger.ConsumerChanges{Put: []*ledger.Consumer{consumer}}))

	h.restartAfter(model.MaxEventBacklogAge - time.Hour)
	assert.Equal(t, []model.EventID{2}, listEventIDs())
	h.restartAfter(2 * time.Hour)
	assert.Empty(t, listEventIDs())
}
