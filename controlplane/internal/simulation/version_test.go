package simulation

import (
	"slices"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
)

// drawVersionParameters gives the workers of s several versions.
func (s *scenario) drawVersionParameters(rng randomSource) {
	s.versions, s.undecodablePercent = []string{"v1", "v2", "v3"}[:rng.drawInt(2, 3)], rng.pickOne(0, 10, 40)
	s.operations = append(s.operations, (*simulation).startWorker)
	if rng.drawChance(70) {
		s.operations = append(s.operations, (*simulation).applyRollout, (*simulation).applyRollout)
	}
}

func (sim *simulation) applyRollout() {
	rollout := model.Rollout{
		Action:  sim.pickOne(model.RolloutCanary, model.RolloutPromote, model.RolloutRollback),
		Version: sim.pickOne(sim.versions...), Functions: sim.pickSubset(70, sim.listWorkerFunctions()...),
	}
	if rollout.Action == model.RolloutCanary {
		rollout.Percent = new(sim.pickOne(0, 30, 50))
	}
	sim.sendCommand(&engine.ApplyRollout{Rollout: rollout})
}

// unblockVersions promotes the versions that have been rolled back.
func (sim *simulation) unblockVersions() {
	for _, name := range sim.listWorkerFunctions() {
		for _, v := range sim.history.functions[name].Versions {
			if v.State == model.VersionRolledBack {
				sim.sendCommand(&engine.ApplyRollout{Action: model.RolloutPromote, Version: v.Name, Functions: []string{name}})
			}
		}
	}
}

// rejectPayload sometimes ends the running attempt a as undecodable, and reports whether it has.
func (a *attempt) rejectPayload() bool {
	sim := a.worker.sim
	if a.worker.version == "" || a.IsCompensating || !sim.faultsEnabled || !sim.drawChance(sim.undecodablePercent) {
		return false
	}
	sim.scheduleAfter(0, func() { a.finishHandler(model.OutcomeUndecodable) })
	return true
}

func (h *history) findVersion(function, name string) model.Version {
	versions := h.functions[function].Versions
	if index := versions.FindIndex(name); index >= 0 {
		return versions[index]
	}
	return model.Version{}
}

func (ic invariantChecker) checkVersions(c *commit) {
	if len(ic.versions) == 0 {
		return
	}
	for _, g := range c.granted {
		if version := ic.getWorker(g.worker).version; version != "" && g.task.TargetWorker == "" {
			ic.checkGrantedVersion(g.task, ic.history.findVersion(g.task.Function, version))
		}
	}
	for _, change := range c.tasks {
		ic.checkUndecodable(c, change.row, &change.before)
	}
	for _, function := range ic.listWorkerFunctions() {
		for _, v := range ic.history.functions[function].Versions {
			expected := countMatching(ic.history.tasks, func(t *task) bool {
				return t.Function == function && t.isLive() && t.GetPinnedVersion() == v.Name
			})
			if v.DurableTaskCount != expected {
				ic.failf("version counts: %s of %s counts %d durable tasks, expected %d",
					v.Name, function, v.DurableTaskCount, expected)
			}
		}
	}
}

// checkGrantedVersion verifies that t may start on a worker with the version granted.
func (ic invariantChecker) checkGrantedVersion(t *task, granted model.Version) {
	pinned := ic.history.findVersion(t.Function, t.GetPinnedVersion())
	switch isPinned := pinned.HasWorkers && !slices.Contains(t.RejectingVersions, pinned.Name); {
	case isPinned && granted.Name != pinned.Name:
		ic.failf("pinned version: task %d was granted to %s although %s has workers", t.ID, granted.Name, pinned.Name)
	case isPinned:
		ic.coverage["task on its pinned version"]++
	case granted.State == model.VersionRolledBack && len(t.RejectingVersions) == 0:
		ic.failf("rollback: task %d was granted to %s, which is rolled back", t.ID, granted.Name)
	case slices.Contains(t.RejectingVersions, granted.Name):
		if other := ic.findUntriedVersion(ic.history.functions[t.Function].Versions, t.RejectingVersions); other != "" {
			ic.failf("undecodable: task %d was granted to %s again although %s has workers", t.ID, granted.Name, other)
		}
	default:
		ic.coverage["task on "+string(granted.State)+" version"]++
	}
}

func (ic invariantChecker) findUntriedVersion(versions model.Versions, triedVersions []string) string {
	for _, v := range versions {
		if v.HasWorkers && !slices.Contains(triedVersions, v.Name) {
			return v.Name
		}
	}
	return ""
}

// checkUndecodable verifies that t has not failed for its payload while it could be offered to another version.
func (ic invariantChecker) checkUndecodable(c *commit, t *task, before *model.Task) {
	last := &t.LastAttempt
	hasFailed := last.Number > before.LastAttempt.Number && last.Outcome == model.OutcomePermanent &&
		last.Error == model.OutcomeUndecodable.String()
	// A worker that has joined in this cycle may have come after the failure.
	hasJoin := slices.ContainsFunc(c.commands, func(command engine.Command) bool {
		_, isJoin := command.(*engine.JoinWorker)
		return isJoin
	})
	if !hasFailed || hasJoin || t.TargetWorker != "" || t.Function == ic.endpointFunction {
		return
	}
	ic.coverage["task that no version decodes"]++
	tried := append(slices.Clone(before.RejectingVersions), last.Version)
	if other := ic.findUntriedVersion(ic.history.functions[t.Function].Versions, tried); other != "" {
		ic.failf("undecodable: task %d failed on %s without an offer to %s", t.ID, last.Version, other)
	}
}
