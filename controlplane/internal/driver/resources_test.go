package driver

import (
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
)

func newTestResources() *NodeResources {
	return NewNodeResources(func() dialect.DiskLevel { return dialect.DiskOK }, slog.New(slog.DiscardHandler))
}

func TestMemoryQuotaCountsOnlyGroupsAboveThreshold(t *testing.T) {
	resources := newTestResources()
	quotas := make([]memoryQuota, 100)
	assertQuota := func(group, divisor int) {
		t.Helper()
		if actual := quotas[group].getResourceLimits().BufferBytes; actual != maxNodeBufferBytes/divisor {
			t.Errorf("group %d has a quota of %d bytes, expected 1/%d of the node's", group, actual, divisor)
		}
	}
	for i := range quotas {
		quotas[i].NodeResources = resources
		quotas[i].recordUsage(memoryThresholdBytes - 1)
	}
	assertQuota(0, 1)
	for range 2 {
		for i := range 4 {
			quotas[i].recordUsage(memoryThresholdBytes)
		}
	}
	assertQuota(0, 4)
	assertQuota(99, 5)
	quotas[1].recordUsage(0)
	assertQuota(0, 3)
}

func TestCommandQueueAcceptsIdleGroupAtNodeLimit(t *testing.T) {
	resources := newTestResources()
	large := &engine.Submit{Submissions: []model.Submission{{Payload: make([]byte, 1<<20)}}}
	queues, acceptedCount := make([]*commandQueue, 20), 0
	for i := range queues {
		for queues[i] = newCommandQueue(&resources.queuedBytes); queues[i].EnqueueWithoutReply(large) == nil; {
			acceptedCount++
		}
	}
	if maxAccepted := maxNodeQueuedBytes>>20 + len(queues); acceptedCount > maxAccepted {
		t.Errorf("the groups accepted %d MiB, which is over the node's limit", acceptedCount)
	}
	if err := newCommandQueue(&resources.queuedBytes).EnqueueWithoutReply(large); err != nil {
		t.Error("a group with no queued commands was rejected:", err)
	}
	if err := queues[0].EnqueueWithoutReply(&engine.PingWorker{}); err != nil {
		t.Error("an urgent command was rejected:", err)
	}
	last := queues[len(queues)-1]
	if err := last.EnqueueWithoutReply(large); !errors.Is(err, model.Overloaded) {
		t.Error("expected an overload error before capacity is released:", err)
	}
	for _, queue := range queues[:2] {
		queue.releaseCapacity(queue.closeAndDrain())
	}
	if err := last.EnqueueWithoutReply(large); err != nil {
		t.Error("rejected after capacity was released:", err)
	}
}

func TestCommandQueueReservesCapacityBesideOverloadedGroups(t *testing.T) {
	resources := newTestResources()
	submit := &engine.Submit{Submissions: []model.Submission{{Payload: make([]byte, 250_000)}}}
	for range 2 {
		queue := newCommandQueue(&resources.queuedBytes)
		for err := error(nil); err == nil; {
			err = queue.EnqueueWithoutReply(submit)
		}
	}
	third := newCommandQueue(&resources.queuedBytes)
	for i := range 10 {
		if err := third.EnqueueWithoutReply(submit); err != nil {
			t.Fatalf("submit %d of the third group: %v", i, err)
		}
	}
}

func TestEnqueueBlockingResumesAfterCapacityIsReleased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue := newCommandQueue(&newTestResources().queuedBytes)
		submit := &engine.Submit{Submissions: []model.Submission{{Payload: make([]byte, 1<<20)}}}
		var committing []request
		for queue.EnqueueWithoutReply(submit) == nil {
			if committing = append(committing, queue.dequeueCycleRequests()...); len(committing) > 10_000 {
				t.Fatalf("the queue accepted %d commands of 1 MiB, expected it to reject one", len(committing))
			}
		}
		go queue.EnqueueBlocking(submit, func(error) {})
		if synctest.Wait(); !queue.isEmpty() {
			t.Fatal("the command was accepted although the group is over its share")
		}
		queue.releaseCapacity(committing)
		if synctest.Wait(); queue.isEmpty() {
			t.Fatal("the command is still blocked")
		}
	})
}
