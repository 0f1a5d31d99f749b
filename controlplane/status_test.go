package controlplane_test

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
)

func TestStatusCountsMatchLedger(t *testing.T) {
	t.Parallel()
	f := startNode(t, newRestartableConfig(t))
	ctx, random := f.ctx, rand.New(rand.NewPCG(7, 7))
	client := f.newSDKClient()
	startHandler(t, client, echo, func(context.Context, string) (string, error) { return "", functions.Permanent(errors.New("no")) })
	for range 20 {
		task := must.For(t).Get(echo.Submit(ctx, client, ""))
		must.For(t).Get(f.api.WaitForTask(ctx, task.ID))
		must.For(t).Get(functions.DefineBare("idle").Submit(ctx, client))
	}
	must.For(t).Get(f.api.PatchFunction(ctx, "echo", api.FunctionPatch{Paused: new(true)}))
	actions := []model.TaskAction{model.ActionRetry, model.ActionCancel, model.ActionSuspend, model.ActionResume, model.ActionMarkDone, model.ActionDelete}
	for round := range 10 {
		for range 15 {
			_, err := f.api.ApplyTaskAction(ctx, actions[random.IntN(len(actions))], strconv.Itoa(1+random.IntN(40)))
			if err != nil && !errors.Is(err, model.Conflict) && !errors.Is(err, model.NotFound) {
				t.Fatal(err)
			}
		}
		if round%3 == 2 {
			f.restartNode()
		}
		actual, expected := map[string]api.TaskCounts{}, map[string]api.TaskCounts{}
		for _, task := range f.listTasks() {
			load := expected[task.Function]
			switch task.State {
			case "dead":
				load.Dead++
			case "ready":
				load.Waiting, load.Due = load.Waiting+1, load.Due+1
			case "suspended":
				load.Waiting, load.Blocked = load.Waiting+1, load.Blocked+1
			default:
				continue
			}
			expected[task.Function] = load
		}
		for _, function := range f.getStatus().Functions {
			function.Demand, function.OldestDueSeconds = 0, 0
			if function.TaskCounts != (api.TaskCounts{}) {
				actual[function.Name] = function.TaskCounts
			}
		}
		if !maps.Equal(actual, expected) || len(expected) == 0 {
			t.Fatalf("round %d: got %v, expected %v", round, actual, expected)
		}
	}
}
