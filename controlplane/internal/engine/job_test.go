package engine_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/retry"
)

func TestJobUpdateDoesNotDropOrDuplicateFirings(t *testing.T) {
	h := newHarness(t)
	h.joinWorker(1, declareFunction("f"))
	spec := model.JobSpec{Trigger: newIntervalTrigger(time.Second)}
	for i := range 7 {
		spec.Timeout = newDuration(time.Duration(i+1) * time.Minute)
		h.defineJob(spec)
		h.advanceAndCompleteTasks(500 * time.Millisecond)
	}
	// The next firing becomes due in the same cycle that changes the trigger.
	h.now = startTime.Add(4 * time.Second)
	h.defineJob(model.JobSpec{Trigger: newIntervalTrigger(2 * time.Second)})
	h.advanceAndCompleteTasks(2500 * time.Millisecond)
	h.expectBatches("succeeded 1s", "succeeded 2s", "succeeded 3s", "succeeded 4s", "succeeded 6s")
}

func TestMisfirePolicyAppliesAfterOutage(t *testing.T) {
	for policy, expected := range map[model.Misfire][]string{
		model.MisfireFireOnce: {"skipped 1m0s x4", "succeeded 5m0s"},
		model.MisfireSkip:     {"skipped 1m0s x5"},
		model.MisfireCatchUp:  {"skipped 1m0s x2", "succeeded 3m0s", "succeeded 4m0s", "succeeded 5m0s"},
	} {
		t.Run(string(policy), func(t *testing.T) {
			h := newHarness(t)
			w := h.joinWorker(5, declareFunction("f"))
			h.defineJob(model.JobSpec{
				Cron: "* * * * *", Misfire: policy,
				CatchUp: map[model.Misfire]*int{model.MisfireCatchUp: new(3)}[policy],
			})
			h.restartAfter(5*time.Minute + 30*time.Second)
			w.expectInFlightCount(min(1, len(expected)-1))
			h.advanceAndCompleteTasks(2 * time.Second)
			h.expectBatches(expected...)
			h.expectBatchReason(0, "missed while the node was down")
		})
	}
}

func TestFixedDelayStartsAtEndOfPreviousBatch(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(2, declareFunction("f"))
	h.defineJob(model.JobSpec{FixedDelay: newDuration(3 * time.Second)})
	h.advanceClock(5 * time.Second)
	h.restartAfter(0)
	w.completeAllAttempts(model.OutcomeFailed)
	h.advanceClock(2900 * time.Millisecond)
	w.expectInFlightCount(0)
	h.advanceClock(200 * time.Millisecond)
	w.expectInFlightCount(1)
	if b := h.listBatches(); b[1].ScheduledAt != b[0].EndedAt.Add(3*time.Second) {
		t.Fatalf("second batch is %+v, expected it to be scheduled 3s after the end of %+v", b[1], b[0])
	}
}

func TestJobWithoutWorkerCreatesOneBatchAndOneSkipRecord(t *testing.T) {
	for _, blocking := range []model.Blocking{model.BlockingDiscard, model.BlockingOverwrite, model.BlockingParallel} {
		h := newHarness(t)
		h.defineJob(model.JobSpec{Trigger: newIntervalTrigger(time.Second), Blocking: blocking})
		h.advanceClock(time.Minute)
		h.expectBatches("waiting 1s", "skipped 2s x59")
		h.expectBatchReason(1, `no worker has ever registered function "f"`)
	}
}

func TestPausedJobRecordsSkippedFiringsWithoutCatchUp(t *testing.T) {
	h := newHarness(t)
	h.joinWorker(1, declareFunction("f"))
	h.defineJob(model.JobSpec{Trigger: newIntervalTrigger(time.Second)})
	h.runCycles(&engine.PauseJob{JobTarget: defaultJob, Paused: true})
	h.restartAfter(time.Second)
	h.defineJob(model.JobSpec{Trigger: newIntervalTrigger(time.Second), Jitter: newDuration(0)})
	h.advanceAndCompleteTasks(2500 * time.Millisecond)
	h.expectBatches()
	h.runCycles(&engine.PauseJob{JobTarget: defaultJob})
	h.advanceAndCompleteTasks(time.Second)
	h.expectBatches("skipped 1s x3", "succeeded 4s")
	h.expectBatchReason(0, "paused")
}

func TestTimeoutUnblocksJobWhenWorkerDoesNotStopTask(t *testing.T) {
	h := newHarness(t)
	h.joinWorker(2, declareFunction("f"))
	h.defineJob(model.JobSpec{Trigger: newIntervalTrigger(time.Minute), Timeout: newDuration(time.Second)})
	h.advanceClock(2*time.Minute + time.Second)
	h.expectBatches("failed 1m0s", "running 2m0s")
	h.expectBatchReason(0, "timed out after 1s")
}

func TestShardsOfDeadWorkerAreReassignedWithinParallelism(t *testing.T) {
	h := newHarness(t)
	a, b := h.joinWorker(4, declareFunction("f")), h.joinWorker(4, declareFunction("f"))
	h.defineJob(model.JobSpec{Shards: &model.Shards{Count: 10}, Parallelism: new(4)})
	h.triggerJob()
	a.expectInFlightCount(2)
	b.expectInFlightCount(2)
	h.restartAfter(0)
	b.killProcess()
	h.advanceClock(2 * time.Second)
	a.expectInFlightCount(2)
	h.advanceAndCompleteTasks(20 * time.Second)
	h.expectBatches("succeeded")
	for _, task := range h.listTasks() {
		if task.LastAttempt.Worker != a.id {
			t.Fatalf("shard %d ended on worker %s, expected %s", task.Shard, task.LastAttempt.Worker, a.id)
		}
	}
}

func TestBroadcastFailsTasksOfDisconnectedWorkers(t *testing.T) {
	h := newHarness(t)
	survivor := h.joinWorker(1, declareFunction("f"))
	killed := h.joinWorker(1, declareFunction("f"))
	busy := h.joinWorker(1, declareFunction("g"), declareFunction("f"))
	h.submitDefaultTask("g")
	h.defineJob(model.JobSpec{Mode: model.ModeBroadcast})
	h.triggerJob()
	lateJoiner := h.joinWorker(1, declareFunction("f"))
	survivor.completeAllAttempts(model.OutcomeSucceeded)
	killed.killProcess()
	busy.killProcess()
	h.advanceClock(16 * time.Second)
	survivor.expectInFlightCount(0)
	lateJoiner.expectInFlightCount(0)
	h.expectBatches("failed")
	h.expectBatchReason(0, "2 of 3 tasks failed")
	for _, task := range h.listTasks()[:2] {
		if task.State != model.Dead || !strings.HasPrefix(task.LastAttempt.Error, "worker gone") {
			t.Fatalf("task is %+v, expected dead with the error \"worker gone\"", task.Task)
		}
	}
}

func TestRetryBatchRerunsOnlyFailedTasks(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(3, declareFunction("f"))
	h.defineJob(model.JobSpec{Shards: &model.Shards{Count: 3}})
	retry := &engine.RetryBatch{ID: h.triggerJob()}
	w.completeAttempts(model.OutcomeFailed, w.inFlight[1])
	w.completeAllAttempts(model.OutcomeSucceeded)
	h.expectBatches("failed")
	h.restartAfter(time.Second)
	h.runCycles(retry)
	h.requireNoError(retry.Err)
	h.advanceAndCompleteTasks(2 * time.Second)
	h.expectBatches("succeeded")
	h.expectTaskState(1, model.Succeeded, 1)
	h.expectTaskState(2, model.Succeeded, 2)
}

func TestDeleteJobCancelsBatchesAndReleasesName(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(1, declareFunction("f"))
	h.defineJob(model.JobSpec{Trigger: newIntervalTrigger(time.Second), Shards: &model.Shards{Count: 3}})
	h.advanceClock(time.Second)
	h.runCycles(&engine.DeleteJob{JobTarget: defaultJob, Force: true})
	h.restartAfter(0)
	h.defineJob(model.JobSpec{})
	h.triggerJob()
	w.completeAllAttempts(model.OutcomeSucceeded)
	h.advanceAndCompleteTasks(3 * time.Second)
	h.expectBatches("cancelled 1s", "succeeded")
}

func TestTriggerChangePreservesFiringDelayedByJitter(t *testing.T) {
	h := newHarness(t)
	h.joinWorker(1, declareFunction("f"))
	h.defineJob(model.JobSpec{Cron: "0 2 * * *", Jitter: newDuration(20 * time.Hour), Misfire: model.MisfireSkip})
	h.restartAfter(2*time.Hour + 90*time.Second)
	h.expectBatches()
	h.defineJob(model.JobSpec{Trigger: newIntervalTrigger(time.Minute), CatchUp: new(5)})
	h.advanceAndCompleteTasks(time.Minute)
	h.expectBatches("succeeded 2h0m0s", "succeeded 2h2m0s")
}

func TestFixedDelayChangeCountsElapsedTime(t *testing.T) {
	h := newHarness(t)
	h.joinWorker(1, declareFunction("f"))
	h.defineJob(model.JobSpec{FixedDelay: newDuration(time.Hour)})
	h.advanceAndCompleteTasks(8 * time.Second)
	h.defineJob(model.JobSpec{FixedDelay: newDuration(10 * time.Second)})
	if h.advanceAndCompleteTasks(3 * time.Second); len(h.listBatches()) != 2 {
		t.Fatalf("batch count is %d, expected 2", len(h.listBatches()))
	}
}

func TestCorrectingFunctionNameUnblocksJob(t *testing.T) {
	h := newHarness(t)
	h.joinWorker(1, declareFunction("f"))
	h.applyManifest(model.Manifest{
		Jobs: []model.JobEntry{{Name: "j", Function: "typo", Trigger: newIntervalTrigger(time.Second)}},
	})
	h.advanceClock(1500 * time.Millisecond)
	h.defineJob(model.JobSpec{Trigger: newIntervalTrigger(time.Second)})
	h.advanceAndCompleteTasks(time.Second)
	h.expectBatches("cancelled 1s", "succeeded 2s")
}

func TestCatchUpCreatesTasksAcrossSeveralCycles(t *testing.T) {
	h := newHarness(t)
	h.defineJob(model.JobSpec{
		Trigger: newIntervalTrigger(time.Minute), CatchUp: new(4), Shards: &model.Shards{Count: 5000},
		Blocking: model.BlockingParallel, MaxBatches: new(3),
	})
	h.restartAfter(5 * time.Minute)
	b := h.listBatches()
	first, third := h.getTask(b[1].FirstTask), h.getTask(b[3].FirstTask)
	if first.CreatedAt == third.CreatedAt || b[4].Tasks != 0 {
		t.Fatalf("the tasks of the first and third batch were created at %d and %d, and the fourth has %d tasks; "+
			"expected different times and 0 tasks", first.CreatedAt, third.CreatedAt, b[4].Tasks)
	}
}

func TestBroadcastSkipsBackoffOfDisconnectedWorker(t *testing.T) {
	for _, restart := range []bool{false, true} {
		h := newHarness(t)
		w := h.joinWorker(1, declareFunction("f"))
		h.defineJob(model.JobSpec{Mode: model.ModeBroadcast, MaxAttempts: new(2), Backoff: new(retry.Fixed(time.Hour))})
		h.triggerJob()
		w.completeAllAttempts(model.OutcomeFailed)
		if w.killProcess(); restart {
			h.restartAfter(0)
		}
		h.advanceClock(17 * time.Second)
		h.expectBatches("failed")
	}
}

func TestRestartStoresRealignedCalendarCursor(t *testing.T) {
	h := newHarness(t)
	h.defineJob(model.JobSpec{Trigger: newIntervalTrigger(24 * time.Hour), TimeZone: "UTC-5"})
	stored := h.readSnapshot().Jobs[0]
	stored.NextAt = startTime.Add(24 * time.Hour) // midnight in UTC
	h.requireNoError(h.store.Commit(h.ctx, h.fence, &ledger.Changes{Cursors: []*model.Job{stored}}))
	h.restartEngine()
	h.runCycles()
	if actual, expected := h.readSnapshot().Jobs[0].NextAt, startTime.Add(29*time.Hour); actual != expected {
		t.Errorf("NextAt is %s, expected %s", actual.FormatRFC3339(), expected.FormatRFC3339())
	}
}

func TestRetryBatchIsReportedAfterLastTaskIsQueued(t *testing.T) {
	const shardCount = 10_000 // more than one cycle can retry
	h := newHarness(t)
	h.defineJob(model.JobSpec{Shards: &model.Shards{Count: shardCount}})
	batch := engine.BatchTarget{ID: h.triggerJob()}
	h.runCycles(&engine.CancelBatch{BatchTarget: batch})
	var liveTaskCounts []int
	h.onCommit = func(d *engine.Decision) {
		for _, b := range d.RetriedBatches {
			liveTaskCounts = append(liveTaskCounts, b.CountLiveTasks())
		}
	}
	h.runCycles(&engine.RetryBatch{BatchTarget: batch})
	if !slices.Equal(liveTaskCounts, []int{shardCount}) {
		t.Fatalf("live task counts of the batches in RetriedBatches are %v, expected [%d]", liveTaskCounts, shardCount)
	}
}
