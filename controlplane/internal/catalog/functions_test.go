package catalog_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/controlplane/internal/catalog"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers/cycle"
)

func TestFunctionsRecoverStoredDefinitions(t *testing.T) {
	f := newFixture(t,
		model.Function{Name: "b", Registered: true, Override: model.Settings{MaxAttempts: new(3)}},
		model.Function{Name: "a", Registered: true}, model.Function{Name: "configured"})

	assert.Equal(t, []string{"a", "b"}, f.functions.RegisteredNames())
	assert.Equal(t, 3, f.functions.GetPolicy("b").MaxAttempts)
	assert.Zero(t, *f.functions.GetPolicy("unknown"))
}

func TestFunctionsResolveUnstoredDefinitionWithStableAddress(t *testing.T) {
	f := newFixture(t)
	definition := f.functions.ResolveDefinition("f")
	assert.Nil(t, f.functions.FindStored("f"))
	assert.True(t, f.RunCycle(func() { f.functions.Save(f.functions.Find("f")) }).Changes.IsEmpty())

	f.registerWorker("functions: [{name: f}]", false)
	assert.True(t, definition.Registered)
}

func TestRegisterWritesAndPublishesOnlyChanges(t *testing.T) {
	f := newFixture(t)
	const declaration = "functions: [{name: f, key: args.id, subscribe: [task.g.dead]}]"

	changes, changedLayerCount := f.registerWorker(declaration, false)
	assert.Contains(t, changes.Functions, "f")
	assert.Equal(t, 1, changedLayerCount)
	assert.Equal(t, []string{"f"}, f.functions.RegisteredNames())
	assert.Equal(t, []cycle.FunctionChanged{{Name: "f", SubscriptionsChanged: true}},
		f.TakeEvents[cycle.FunctionChanged]())
	assert.Len(t, f.TakeEvents[cycle.CatalogChanged](), 1)

	changes, changedLayerCount = f.registerWorker(declaration, false)
	assert.True(t, changes.IsEmpty())
	assert.Zero(t, changedLayerCount)
	assert.Empty(t, f.TakeEvents[cycle.Event]())
}

func TestRegisterReplacesOnlyWhatWorkerCanDeclare(t *testing.T) {
	for _, c := range []struct {
		declaration         string
		isPartial           bool
		expectedConcurrency int
	}{
		{"{name: f, timeout: 1s}", false, 0}, {"{name: f, timeout: 1s}", true, 5}, {"{name: f}", false, 5},
	} {
		f := newFixture(t, model.Function{
			Name:     "f",
			Declared: model.Settings{Concurrency: new(5), Subscribe: []string{"task.g.dead"}},
			Override: model.Settings{Timeout: new(model.Duration(time.Hour))},
		})
		f.registerWorker("functions: ["+c.declaration+"]", c.isPartial)

		function := f.functions.Find("f")
		assert.Equal(t, c.expectedConcurrency, function.Policy.Limits.Concurrency, "%+v", c)
		assert.Equal(t, time.Hour, function.Policy.Timeout, "%+v", c)
		assert.Equal(t, []string{"task.g.dead"}, function.Declared.Subscribe, "%+v", c)
	}
}

func TestRegisterRejectsFunctionBeyondLimit(t *testing.T) {
	stored := make([]model.Function, model.MaxFunctions)
	for i := range stored {
		stored[i].Name = fmt.Sprint("f", i)
	}
	f := newFixture(t, stored...)
	f.registerWorker("functions: [{name: f0}]", false)

	assert.Error(t, f.RunCommand(func() error {
		_, err := f.functions.Register(&catalog.Registration{Functions: []model.Declaration{{Name: "new"}}})
		return err
	}))
	assert.Nil(t, f.functions.FindStored("new"))
}

func TestResolveSceneCreatesSceneOnlyIfAllowed(t *testing.T) {
	for _, c := range []struct {
		name                               string
		createScenes, isScene, wasPromoted bool
	}{
		{name: "new"},
		{name: "new", createScenes: true, isScene: true},
		{name: "registered", createScenes: true, isScene: true, wasPromoted: true},
		{name: "configured", createScenes: true},
		{name: "channel:ops", createScenes: true},
	} {
		f := newFixture(t, model.Function{Name: "registered", Registered: true},
			model.Function{Name: "configured", Override: model.Settings{MaxAttempts: new(1)}})
		f.State.GroupState.CreateScenes = c.createScenes

		changes := f.RunCycle(func() {
			scene, wasPromoted := f.functions.ResolveScene(c.name)
			assert.Equal(t, c.isScene, scene != nil && scene.Scene, "%+v", c)
			assert.Equal(t, c.wasPromoted, wasPromoted, "%+v", c)
		}).Changes
		assert.Equal(t, c.isScene, changes.Functions[c.name] != nil, "%+v", c)
	}
}
