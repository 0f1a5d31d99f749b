package dispatch_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers/dispatch"
)

// joinDividedWorker is the command that activates the worker w with two slots for f and one for g.
func (f *fixture) joinDividedWorker() {
	w := f.dispatcher.ResolveWorker("w")
	f.dispatcher.ActivateWorker(w, dispatch.Offer{
		SlotCount: 3, FunctionNames: []string{"f", "g"}, FunctionSlots: map[string]int32{"f": 2, "g": 1},
	})
	f.heartbeating = append(f.heartbeating, w)
}

func TestFunctionSlotsAreNotTakenByBacklogOfOtherFunction(t *testing.T) {
	f := newFixture(t, "{name: f}, {name: g}")
	assert.Equal(t, "1@w 2@w", f.runCommands(f.joinDividedWorker, f.submitTasks(5, model.Task{})))
	assert.Equal(t, "6@w", f.runCommands(f.submitTasks(2, model.Task{Function: "g"})))
	assert.Equal(t, "7@w", f.runCommands(f.finishTask(6)))
	assert.Empty(t, f.runCommands(f.finishTask(7)))
	assert.Equal(t, "3@w", f.runCommands(f.finishTask(1)))
}

func TestFunctionSlotsCountAssignmentsRestoredBeforeJoin(t *testing.T) {
	f := newFixture(t, "{name: f}, {name: g}")
	restore := func() {
		f.dispatcher.RestoreAssignment(&model.Task{ID: 99, Function: "f"}, f.dispatcher.ResolveWorker("w"))
	}
	assert.Equal(t, "1@w", f.runCommands(restore, f.joinDividedWorker, f.submitTasks(5, model.Task{})))
}
