package simulation

import (
	"slices"
	"strconv"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
)

var (
	taskOperations = []func(*simulation){
		(*simulation).applyTaskActions, (*simulation).applyTaskActions, (*simulation).applyTaskActions,
		(*simulation).applyBulkAction, (*simulation).replaceDefinition, (*simulation).setPausedOrDisabled,
		(*simulation).retryWithEdit,
	}
	jobOperations = []func(*simulation){
		(*simulation).cancelBatch, (*simulation).cancelBatch, (*simulation).retryBatch, (*simulation).retryBatch,
		(*simulation).pauseJob, (*simulation).deleteJob, (*simulation).pruneJobs,
	}
)

// sendCommand enqueues command on the owner without retries. The command is dropped if there is no owner.
func (sim *simulation) sendCommand(command engine.Command) {
	if sim.owner != nil {
		sim.owner.enqueueCommand(command, nil)
	}
}

func (sim *simulation) sendTaskAction(action model.TaskAction, tasks ...*task) {
	command := &engine.ApplyTaskAction{Action: action, FromFilter: len(tasks) > 1}
	for _, t := range tasks {
		command.Tasks = append(command.Tasks, new(t.Task))
	}
	sim.sendCommand(command)
}

// applyBulkAction applies a random action to a random subset of tasks, like a bulk action with a filter.
func (sim *simulation) applyBulkAction() {
	if selected := sim.pickSubset(50, sim.history.tasks...); len(selected) > 0 {
		sim.sendTaskAction(sim.pickOne(model.ActionRetry, sim.pickOne(model.AllTaskActions...)), selected...)
	}
}

func (sim *simulation) applyTaskActions() {
	t := sim.pickRecent(sim.history.tasks)
	if g := sim.pickRecent(sim.history.grants); g != nil && sim.drawChance(40) {
		t = g.task
	}
	if t == nil {
		return
	}
	for range sim.pickOne(1, 1, 2, 3) {
		sim.sendTaskAction(sim.pickOne(model.ActionRetry, model.ActionCancel, sim.pickOne(model.AllTaskActions...),
			sim.pickOne(model.AllTaskActions...)), t)
	}
}

func (sim *simulation) replaceDefinition() {
	change := new(engine.ApplyManifest)
	sim.addDefinition(&change.Manifest, sim.pickOne(slices.Concat(sim.listWorkerFunctions(), sim.jobs, sim.jobs)...))
	sim.sendCommand(change)
}

// setPausedOrDisabled randomly pauses or resumes a function, or disables or enables the group.
func (sim *simulation) setPausedOrDisabled() {
	if isBlocked := new(sim.drawChance(50)); sim.drawChance(70) {
		sim.sendCommand(&engine.PatchFunction{Name: sim.pickOne(sim.listWorkerFunctions()...), Paused: isBlocked})
	} else {
		sim.sendCommand(&engine.SetGroupSettings{Disabled: isBlocked})
	}
}

func (sim *simulation) triggerJob(job string) {
	command := &engine.TriggerJob{Job: newJobRef(job), IdempotentID: sim.pickOne("", "", "i")}
	if job == workflowJob {
		command.Args = strconv.AppendBool(nil, sim.drawChance(50))
	}
	sim.sendCommand(command)
	if job == workflowJob && sim.drawChance(50) {
		sim.scheduleAfter(sim.drawDuration(0, 3*sim.maxCommitTime), sim.signalRandomRun) // usually early
	}
}

func (sim *simulation) pauseJob() {
	sim.sendCommand(&engine.PauseJob{Job: newJobRef(sim.pickOne(sim.jobs...)), Paused: sim.drawChance(50)})
}

// deleteJob deletes a random job and usually defines a new job with the same name.
func (sim *simulation) deleteJob() {
	name, redefinition := sim.pickOne(sim.jobs...), new(engine.ApplyManifest)
	sim.sendCommand(&engine.DeleteJob{Job: newJobRef(name), Force: sim.drawChance(80)})
	if sim.drawChance(80) {
		sim.addDefinition(&redefinition.Manifest, name)
		sim.sendCommand(redefinition)
	}
}

// pruneJobs applies one of two manifests with a random subset of the jobs, and usually prunes the others.
func (sim *simulation) pruneJobs() {
	change := &engine.ApplyManifest{Origin: &model.ManifestOrigin{Prune: sim.drawChance(80)}}
	change.Name = sim.pickOne("a", "a", "a", "b")
	for _, name := range sim.pickSubset(60, sim.jobs...) {
		sim.addDefinition(&change.Manifest, name)
	}
	sim.sendCommand(change)
}

// pickBatch returns a random batch, or nil. In 85% of calls it considers only batches for which isPreferred is true.
func (sim *simulation) pickBatch(isPreferred func(*batch) bool) *batch {
	preferredOnly := sim.drawChance(85)
	isExcluded := func(b *batch) bool { return preferredOnly && !isPreferred(b) }
	return sim.pickRecent(slices.DeleteFunc(slices.Clone(sim.history.batches), isExcluded))
}

// cancelBatch cancels a batch or stops a run, and in 60% of calls reopens it shortly afterwards.
func (sim *simulation) cancelBatch() {
	b := sim.pickBatch(func(b *batch) bool { return !b.State.IsTerminal() })
	if b == nil {
		return
	}
	sim.sendCommand(&engine.CancelBatch{BatchTarget: b.getCommandTarget()})
	if sim.drawChance(60) {
		sim.scheduleAfter(sim.drawDuration(0, sim.pickOne(5*sim.maxCommitTime, gracePeriod)), func() { sim.reopenBatch(b) })
	}
}

func (b *batch) getCommandTarget() engine.BatchTarget {
	return engine.BatchTarget{ID: b.ID, IsRun: b.IsRun()}
}

func (sim *simulation) retryBatch() {
	isRetriable := func(b *batch) bool { return b.IsRetriable() || b.State == model.BatchFailed }
	if b := sim.pickBatch(isRetriable); b != nil {
		sim.reopenBatch(b)
	}
}

// reopenBatch retries a batch or resumes a run.
func (sim *simulation) reopenBatch(b *batch) {
	if b.IsRun() {
		sim.sendCommand(&engine.ResumeRun{BatchTarget: b.getCommandTarget(), Steps: slices.Clone(b.steps),
			Options: model.ResumeOptions{UseCurrentDefinition: sim.drawChance(40), Force: sim.drawChance(40)}})
	} else {
		sim.sendCommand(&engine.RetryBatch{BatchTarget: b.getCommandTarget()})
	}
}

// unblockWorkAndPauseJobs enables the group, resumes all paused functions and suspended tasks, and pauses each job that
// has no overdue firing.
func (sim *simulation) unblockWorkAndPauseJobs() {
	h := &sim.history
	if h.groupState.Disabled {
		sim.sendCommand(&engine.SetGroupSettings{Disabled: new(false)})
	}
	for _, name := range sim.listWorkerFunctions() {
		if h.functions[name].Paused {
			sim.sendCommand(&engine.PatchFunction{Name: name, Paused: new(false)})
		}
	}
	if sim.hasTriggers {
		sim.messages.unblockTriggers()
	}
	for _, t := range h.tasks {
		if t.State == model.Suspended && !t.deleted {
			sim.sendTaskAction(model.ActionResume, t)
		}
	}
	workflowGenerator{sim}.signalWaitingSteps()
	for _, j := range h.jobs {
		if j.isScheduleActive() && j.NextAt > sim.getWallTime() {
			sim.sendCommand(&engine.PauseJob{Job: j.Ref, Paused: true})
		}
	}
}

func newJobRef(name string) model.JobRef {
	return model.JobRef{Workflow: name == workflowJob, Name: name}
}
