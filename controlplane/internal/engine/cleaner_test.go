package engine_test

import (
	"slices"
	"testing"
	"time"

	"github.com/rondo/rondo/internal/model"
)

func TestCleanerDeletesOnlyTasksPastRetention(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(2000, declareFunction("f"))
	live := h.submitDefaultTask("no-worker")
	dead := h.submitDefaultTask("f")
	w.completeAllAttempts(model.OutcomePermanent)
	keyed := h.submitTask("f", model.SubmitOptions{IdempotentID: "k", DedupFor: 48 * time.Hour}).ID
	recentlyCancelled := h.submitDefaultTask("no-worker")
	h.submitTasks("f", 1500)
	w.completeAllAttempts(model.OutcomeSucceeded)
	w.killProcess()
	h.now = h.now.Add(59 * time.Minute)
	h.requireNoError(h.cancelTask(recentlyCancelled))
	h.advanceClock(time.Second)
	if count := len(h.listTasks()); count != 1504 {
		t.Fatalf("task count is %d before the retention period ends, expected 1504", count)
	}
	h.now = h.now.Add(15 * time.Minute)
	h.advanceClock(time.Second)
	var remaining []model.TaskID
	for _, task := range h.listTasks() {
		remaining = append(remaining, task.ID)
	}
	if expected := []model.TaskID{recentlyCancelled, keyed, dead, live}; !slices.Equal(remaining, expected) {
		t.Fatalf("remaining tasks are %v, expected %v", remaining, expected)
	}
}

func TestCleanerRetainsFailedBatchesForThirtyDays(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(1, declareFunction("f"))
	h.defineJob(model.JobSpec{})
	for _, outcome := range []model.Outcome{model.OutcomeSucceeded, model.OutcomeFailed} {
		h.triggerJob()
		w.completeAllAttempts(outcome)
	}
	h.restartAfter(29 * 24 * time.Hour)
	h.expectBatches("failed")
	h.expectTaskState(2, model.Dead, 1)
	h.restartAfter(2 * 24 * time.Hour)
	if h.expectBatches(); len(h.listTasks()) > 0 {
		t.Fatal("the failed batch's task exists after 31 days, expected it to be deleted")
	}
}
