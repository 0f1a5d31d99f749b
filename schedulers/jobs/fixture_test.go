package jobs_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/schedulers/cycle"
	"github.com/rondo/rondo/schedulers/cycle/cycletest"
	"github.com/rondo/rondo/schedulers/jobs"
)

var jobRef = model.JobRef{Name: "j"}

// fixture runs a scheduler and its batches with one job, jobRef, whose function is f.
type fixture struct {
	*cycletest.Driver
	t          *testing.T
	scheduler  *jobs.Scheduler
	batches    *jobs.Batches
	dispatcher *cycletest.Dispatcher
}

// newFixture defines the job with jobKeys, which are the YAML keys of a manifest entry.
func newFixture(t *testing.T, jobKeys string) *fixture {
	f := &fixture{t: t}
	f.Driver = cycletest.NewDriver(t,
		func(state *cycle.State, snapshot *ledger.Snapshot, tasks *cycletest.Tasks) []cycle.Component {
			f.dispatcher = cycletest.NewDispatcher(tasks)
			f.scheduler, f.batches = jobs.New(state, snapshot, tasks, f.dispatcher)
			return []cycle.Component{f.batches, f.scheduler}
		})
	require.NoError(t, f.applyEdit(f.buildDeclaration("function: f, "+jobKeys)))
	return f
}

// buildDeclaration returns the edit with which the token "app" declares the job with jobKeys.
func (f *fixture) buildDeclaration(jobKeys string) jobs.Edit {
	entry := cycletest.ParseManifest(f.t, "jobs: [{name: j, "+jobKeys+"}]").Jobs[0]
	return jobs.Edit{Ref: jobRef, Entry: &entry, IsDeclaration: true, Owner: "app"}
}

func (f *fixture) applyEdit(edit jobs.Edit) error {
	return f.RunCommand(func() error {
		change, err := f.scheduler.PlanChange(edit, 1)
		if err == nil {
			f.scheduler.ApplyChange(&change)
		}
		return err
	})
}

func (f *fixture) fireManually() error {
	return f.RunCommand(func() error { return f.scheduler.FireManually(jobRef, new(model.Batch)) })
}

func (f *fixture) setPaused(caller model.Caller, paused bool) error {
	return f.RunCommand(func() error { return f.scheduler.SetPaused(jobRef, caller, paused) })
}

func (f *fixture) retryBatch(id model.BatchID) error {
	f.CommandReads.Batches = []model.BatchID{id}
	return f.RunCommand(func() error { return f.batches.RetryBatch(id) })
}

// describeBatches returns the state of each stored batch with its number of tasks or of skipped firings, in order of id.
func (f *fixture) describeBatches() string {
	var descriptions []string
	for _, id := range slices.Sorted(maps.Keys(f.Ledger.Batches)) {
		b := f.Ledger.Batches[id]
		descriptions = append(descriptions, fmt.Sprintf("%s:%d", b.State, b.Tasks+b.Skipped))
	}
	return strings.Join(descriptions, " ")
}

func (f *fixture) listTaskStates() (states []model.State) {
	for _, task := range f.Tasks.ListTasks() {
		states = append(states, task.State)
	}
	return states
}

func addToStartTime(duration time.Duration) model.Time { return cycletest.StartTime.Add(duration) }
