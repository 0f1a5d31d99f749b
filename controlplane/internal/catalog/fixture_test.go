package catalog_test

import (
	"testing"

	"github.com/rondo/rondo/callbacks"
	"github.com/rondo/rondo/controlplane/internal/catalog"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/schedulers/cycle"
	"github.com/rondo/rondo/schedulers/cycle/cycletest"
	"github.com/rondo/rondo/schedulers/dispatch"
	"github.com/rondo/rondo/schedulers/jobs"
)

const opsChannel = `channels: [{name: ops, type: slack, url: "https://example.com/hook"}]` + "\n"

// fixture runs a catalog above the real scheduler and alerter.
type fixture struct {
	*cycletest.Driver
	t         *testing.T
	functions *catalog.Functions
	catalog   *catalog.Catalog
	scheduler *jobs.Scheduler
	// These are the usage that the catalog sees for every function.
	liveTaskCount  int
	functionStatus dispatch.FunctionStatus
}

func newFixture(t *testing.T, stored ...model.Function) *fixture {
	f := &fixture{t: t}
	usage := catalog.Usage{
		CountLiveTasks:          func(string) int { return f.liveTaskCount },
		GetFunctionStatus:       func(string) dispatch.FunctionStatus { return f.functionStatus },
		ListRunsWithPendingStep: func(func(model.Step) bool) []*model.Batch { return nil },

		CountParkedRunsWithPendingStep: func(func(model.Step) bool) int { return 0 },
	}
	f.Driver = cycletest.NewDriver(t,
		func(state *cycle.State, snapshot *ledger.Snapshot, tasks *cycletest.Tasks) []cycle.Component {
			f.functions = catalog.NewFunctions(state, stored)
			f.scheduler, _ = jobs.New(state, snapshot, tasks, cycletest.NewDispatcher(tasks))
			f.catalog = catalog.New(state, snapshot, f.functions, f.scheduler, callbacks.NewAlerter(state, nil, tasks), usage)
			return nil
		})
	return f
}

// applyUpdate applies update with the manifest in text, and returns the changes of that cycle.
func (f *fixture) applyUpdate(text string, update *catalog.ManifestUpdate) (changes *ledger.Changes, err error) {
	update.Manifest = cycletest.ParseManifest(f.t, text)
	result := f.RunCycle(func() { err = f.catalog.ApplyManifest(update) })
	return &result.Changes, err
}

// applyOverrides applies the manifest in text as an operator, which must succeed.
func (f *fixture) applyOverrides(text string) *ledger.Changes {
	f.t.Helper()
	return must.For(f.t).Get(f.applyUpdate(text, new(catalog.ManifestUpdate)))
}

// registerWorker registers the functions and scenes of the manifest in text, which must succeed.
func (f *fixture) registerWorker(text string, isPartial bool) (changes *ledger.Changes, changedLayerCount int) {
	declared := cycletest.ParseManifest(f.t, text)
	registration := &catalog.Registration{Functions: declared.Functions, Scenes: declared.Scenes, Partial: isPartial}
	result := f.RunCycle(func() { changedLayerCount = len(must.For(f.t).Get(f.functions.Register(registration))) })
	return &result.Changes, changedLayerCount
}

func (f *fixture) deleteDefinition(deletion catalog.Deletion) (changes *ledger.Changes, err error) {
	result := f.RunCycle(func() { err = f.catalog.DeleteDefinition(&deletion) })
	return &result.Changes, err
}
