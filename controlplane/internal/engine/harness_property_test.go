package engine_test

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/proptest"
	"github.com/rondo/rondo/ledger"
)

// checkProperty runs property repeatedly, each time with a new harness whose BufferBytes is drawn from bufferSizes.
func checkProperty(t *testing.T, bufferSizes []int, property func(*rapid.T, *propertyHarness)) {
	store, groupCount := openLedger(t), 0
	proptest.Check(t, func(rt *rapid.T) {
		groupCount++
		bufferBytes := rapid.SampledFrom(bufferSizes).Draw(rt, "bufferBytes")
		h := newHarnessOnLedger(t.Context(), rt, store, strconv.Itoa(groupCount), bufferBytes)
		property(rt, &propertyHarness{
			harness: h, previousTasks: map[model.TaskID]model.Task{},
			retried: map[model.TaskID]bool{}, deleted: map[model.TaskID]bool{}, reopened: map[model.TaskID]bool{},
		})
	})
}

// propertyHarness checks invariants by comparing successive states of the ledger.
type propertyHarness struct {
	*harness
	previousTasks map[model.TaskID]model.Task
	// retried is the set of tasks that an operator may have retried since the last check.
	// deleted is the set of tasks that an operator may have deleted.
	retried, deleted map[model.TaskID]bool
	// reopened is the set of tasks that may have reached a terminal state more than once.
	reopened map[model.TaskID]bool
}

// checkTaskInvariants compares the stored tasks with p.previousTasks, and then updates p.previousTasks.
func (p *propertyHarness) checkTaskInvariants() {
	liveKeys := map[model.IdempotencyKey]bool{}
	tasks := p.listTasks()
	for id := range p.deleted {
		if !slices.ContainsFunc(tasks, func(task ledger.TaskView) bool { return task.ID == id }) {
			delete(p.previousTasks, id)
		}
	}
	for _, task := range tasks {
		previous, hasPrevious := p.previousTasks[task.ID]
		switch {
		case hasPrevious && previous.State.IsTerminal() && !p.retried[task.ID] &&
			(task.State != previous.State || task.LastAttempt != previous.LastAttempt):
			p.t.Fatalf("task %d changed after its terminal state: it was %+v and is now %+v",
				task.ID, previous, *task.Task)
		case task.LastAttempt.Number < previous.LastAttempt.Number:
			p.t.Fatalf("attempt number of task %d decreased from %d to %d",
				task.ID, previous.LastAttempt.Number, task.LastAttempt.Number)
		case task.State == model.Succeeded && task.Result != nil &&
			string(task.Result) != strconv.Itoa(task.LastAttempt.Number):
			p.t.Fatalf("task %d has the result of attempt %s, expected that of attempt %d",
				task.ID, task.Result, task.LastAttempt.Number)
		case task.State == model.Running && p.isBeforeStartTime(task, task.Current.StartedAt):
			p.t.Fatalf("task %d is running before its start time", task.ID)
		case task.State == model.Expired && task.LastAttempt.Number > 0:
			p.t.Fatalf("task %d expired after an attempt had started", task.ID)
		case task.IdempotentID != "" && !task.State.IsTerminal() && liveKeys[task.IdempotencyKey()]:
			p.t.Fatalf("two live tasks have the idempotency key %v", task.IdempotencyKey())
		}
		liveKeys[task.IdempotencyKey()] = liveKeys[task.IdempotencyKey()] || !task.State.IsTerminal()
		p.previousTasks[task.ID] = *task.Task
	}
	clear(p.retried)
	if len(tasks) != len(p.previousTasks) {
		p.t.Fatalf("task count is %d, expected %d", len(tasks), len(p.previousTasks))
	}
}

// isBeforeStartTime reports whether task was not allowed to start at the time at. For a task that is stored as ready,
// DueAt is only its queue position, and may be up to 200 ms in the future.
func (p *propertyHarness) isBeforeStartTime(task ledger.TaskView, at model.Time) bool {
	if task.NextStartTime() <= at {
		return false
	}
	rows, err := p.store.Load(p.ctx, p.group, &ledger.ReadSet{Tasks: []model.TaskID{task.ID}})
	p.requireNoError(err)
	return rows.Tasks[0].State != model.Ready || task.NotBefore > at || task.DueAt.Sub(at) > 200*time.Millisecond
}

func (p *propertyHarness) drawTaskID(t *rapid.T) model.TaskID {
	tasks := p.listTasks()
	if len(tasks) == 0 {
		t.Skip("no task exists")
	}
	return tasks[rapid.IntRange(0, len(tasks)-1).Draw(t, "task")].ID
}

func (p *propertyHarness) drawActionCommand(t *rapid.T) engine.Command {
	id, action := p.drawTaskID(t), rapid.SampledFrom(model.AllTaskActions).Draw(t, "action")
	if action == model.ActionRetry || action == model.ActionMarkDone {
		p.retried[id], p.reopened[id] = true, true
	}
	p.deleted[id] = p.deleted[id] || action == model.ActionDelete
	return p.newActionCommand(action, id)
}

// newBaseActions returns the state machine actions of all property tests: attempt results, network faults, clock
// advances and restarts. rapid runs the action "" after each of the others.
func (p *propertyHarness) newBaseActions() map[string]func(*rapid.T) {
	workerGenerator := rapid.SampledFrom(p.workers)
	return map[string]func(*rapid.T){
		"reportResults": func(t *rapid.T) {
			w := workerGenerator.Draw(t, "worker")
			outcome := model.Outcome(rapid.IntRange(0, int(model.OutcomeLost)).Draw(t, "outcome"))
			status := w.completeAttempts(outcome, w.inFlight[rapid.IntRange(0, len(w.inFlight)).Draw(t, "from"):]...)
			if rapid.Bool().Draw(t, "resend") {
				w.sendStatus(status)
			}
		},
		"networkFault": func(t *rapid.T) {
			w := workerGenerator.Draw(t, "worker")
			w.dropsHeartbeats = rapid.Bool().Draw(t, "dropsHeartbeats")
			w.dropsEnvelopes = rapid.Bool().Draw(t, "dropsEnvelopes")
		},
		"time": func(t *rapid.T) {
			p.advanceClock(time.Duration(rapid.IntRange(1, 4000).Draw(t, "ms")) * time.Millisecond)
		},
		"restart": func(*rapid.T) { p.restartEngine() },
		"":        func(*rapid.T) { p.checkTaskInvariants() },
	}
}

// runUntilTasksEnd advances the clock by seconds with no faults and only successful attempts, and then checks that
// every task is in a terminal state.
func (p *propertyHarness) runUntilTasksEnd(seconds int) {
	for range seconds {
		for _, w := range p.workers {
			w.dropsHeartbeats, w.dropsEnvelopes = false, false
			w.completeUntilIdle(model.OutcomeSucceeded)
		}
		p.advanceClock(time.Second)
	}
	p.checkTaskInvariants()
	for _, task := range p.listTasks() {
		if !task.State.IsTerminal() {
			p.t.Fatalf("task %d is %s, expected a terminal state: %+v", task.ID, task.State, *task.Task)
		}
	}
}
