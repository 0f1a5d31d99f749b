package engine_test

import (
	"slices"
	"testing"
	"time"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/wire"
)

func TestFrameReplyIsRetainedUntilClientCanResend(t *testing.T) {
	for name, afterClockJump := range map[string]func(*harness){
		"clock jump": func(*harness) {}, "node outage": (*harness).restartEngine,
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t)
			sendFrame := func() model.TaskID {
				frame := &engine.Submit{
					Frame: model.Frame{Client: "c", Sequence: 1}, Submissions: []model.Submission{{Function: "f"}},
				}
				h.runCycles(frame)
				h.requireNoError(frame.Err)
				return frame.Receipts[0].ID
			}
			h.advanceClock(time.Hour)
			first := sendFrame()
			h.now = h.now.Add(48 * time.Hour)
			afterClockJump(h)
			if h.advanceClock(time.Minute); sendFrame() != first {
				t.Error("the resent frame created a second task")
			}
			h.now = h.now.Add(48 * time.Hour)
			if h.advanceClock(time.Hour); sendFrame() == first {
				t.Error("the reply is still stored after the client has been inactive for 49 hours")
			}
		})
	}
}

func TestStaleWorkerStatusDoesNotOverwriteCheckpoint(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(1, declareFunction("f"))
	id := h.submitDefaultTask("f")
	for _, sequence := range []int64{1, 2, 1} {
		update := &wire.AttemptUpdate{
			ClaimId: w.inFlight[0].claimID, TaskId: int64(id), Checkpoint: []byte(model.TaskID(sequence).String()),
		}
		w.sendStatus(&wire.WorkerStatus{Sequence: sequence, Updates: []*wire.AttemptUpdate{update}})
	}
	if actual := string(h.getTask(id).Checkpoint); actual != "2" {
		t.Errorf("checkpoint is %s, expected 2", actual)
	}
}

func TestResentFrameDoesNotDuplicateTask(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(1, declareFunction("f"))
	newFrame := func(sequence, ackedSequence int64) *engine.Submit {
		return &engine.Submit{
			Frame:       model.Frame{Client: "c", Sequence: sequence, AckedSequence: ackedSequence},
			Submissions: []model.Submission{{Function: "f"}},
		}
	}
	first, sameCycle, afterRestart, stale := newFrame(1, 0), newFrame(1, 0), newFrame(1, 0), newFrame(1, 0)
	h.runCycles(first, sameCycle)
	w.completeAllAttempts(model.OutcomeSucceeded)
	h.restartEngine()
	h.runCycles(afterRestart)
	if !slices.Equal(first.Receipts, sameCycle.Receipts) || !slices.Equal(first.Receipts, afterRestart.Receipts) {
		t.Errorf("receipts of the same frame are %v, %v and %v, expected them to be equal",
			first.Receipts, sameCycle.Receipts, afterRestart.Receipts)
	}
	h.runCycles(newFrame(2, 1), stale)
	if stale.Err == nil || len(h.listTasks()) != 2 {
		t.Errorf("an acknowledged frame returned %v and the task count is %d, expected an error and 2 tasks",
			stale.Err, len(h.listTasks()))
	}
}

func TestForwardedFramesApplyOnceAndInOrder(t *testing.T) {
	h := newHarness(t)
	for i, step := range []struct {
		sequence, ackedSequence           int64
		isEmpty, restartsFirst            bool
		expectsApplied, expectsOrderError bool
	}{
		{sequence: 2, expectsOrderError: true},
		{sequence: 1, expectsApplied: true},
		{sequence: 1},
		{sequence: 1, restartsFirst: true},
		{sequence: 2, expectsApplied: true},
		{sequence: 3, isEmpty: true, expectsApplied: true},
		{sequence: 4, restartsFirst: true, expectsOrderError: true}, // the empty frame was not committed
		{sequence: 4, ackedSequence: 3, expectsApplied: true},
	} {
		if step.restartsFirst {
			h.restartEngine()
		}
		submit := &engine.Submit{Submissions: []model.Submission{{Function: "f"}}}
		frame := &engine.ForwardedFrame{Frame: model.Frame{Client: "n", Sequence: step.sequence, AckedSequence: step.ackedSequence}}
		if !step.isEmpty {
			frame.Commands = []engine.Command{submit}
		}
		h.runCycles(frame)
		hasTask := len(submit.Receipts) > 0
		if frame.IsApplied != step.expectsApplied || hasTask != (frame.IsApplied && !step.isEmpty) || (frame.Err != nil) != step.expectsOrderError {
			t.Errorf("step %d: the result is %+v with the receipts %v, expected %+v", i, frame, submit.Receipts, step)
		}
	}
}
