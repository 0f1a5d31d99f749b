package simulation

import (
	"slices"
	"time"

	"github.com/rondo/rondo/internal/model"
)

// checkCommit verifies all invariants for c. Each failure message starts with the name of the violated rule.
func (ic invariantChecker) checkCommit(c *commit) {
	ic.checkSubmits(c)
	ic.checkEdits(c)
	ic.checkMessageTasks(c)
	ic.checkJournals(c)
	ic.checkManifests(c)
	for _, change := range c.tasks {
		ic.checkTask(c, change.row, &change.before)
	}
	for _, g := range c.released {
		ic.checkRelease(c, g)
	}
	for _, g := range c.granted {
		ic.checkGrant(c, g)
		ic.checkLimits(c, g)
		ic.checkExecutor(c, g)
	}
	ic.checkTaskCounts()
	ic.checkVersions(c)
	ic.checkBatches(c)
	ic.checkJobs(c)
	ic.checkRuns(c)
	ic.checkConsequences(c)
}

// hasNewTerminalState reports whether t is terminal with a different state or end time than before.
func hasNewTerminalState(t *task, before *model.Task) bool {
	return t.State.IsTerminal() && (t.State != before.State || t.EndedAt != before.EndedAt)
}

// isBatchRetryInProgress reports whether an operator's retry of t's batch was in progress before c.
func (ic invariantChecker) isBatchRetryInProgress(c *commit, t *task) bool {
	return t.Batch != 0 && c.getBatchBefore(ic.history.getBatch(t.Batch)).RetriedAt != 0
}

func (ic invariantChecker) checkTask(c *commit, t *task, before *model.Task) {
	changed := t.State != before.State || t.EndedAt != before.EndedAt ||
		t.LastAttempt.Number != before.LastAttempt.Number || string(t.Result) != string(before.Result)
	switch {
	case t.LastAttempt.Number < before.LastAttempt.Number:
		ic.failf("attempt numbers: the attempt number of task %d decreased from %d to %d",
			t.ID, before.LastAttempt.Number, t.LastAttempt.Number)
	case before.State == model.Succeeded && changed,
		before.State.IsTerminal() && changed && !c.hasAction(t, model.ActionRetry, model.ActionMarkDone) &&
			!ic.isBatchRetryInProgress(c, t):
		ic.failf("terminal: task %d changed from %s to %s without an operator action", t.ID, before.State, t.State)
	case t.deleted && !c.hasAction(t, model.ActionDelete):
		ic.coverage["task cleaned"]++
		if !t.State.IsTerminal() || t.State == model.Dead || c.now.Sub(t.EndedAt) <= ic.retention {
			ic.failf("acknowledged: the cleaner deleted task %d, which must be retained: state %s since %s",
				t.ID, t.State, t.EndedAt.FormatRFC3339())
		}
	}
	if hasNewTerminalState(t, before) {
		ic.coverage["task "+t.State.String()]++
		ic.checkTerminalTransition(c, t, before)
	}
	if t.isLive() && t.IdempotentID != "" {
		isLiveWithKey := func(other *task) bool { return other.isLive() && other.IdempotencyKey() == t.IdempotencyKey() }
		if n := countMatching(ic.history.tasks, isLiveWithKey); n > 1 {
			ic.failf("one live task: %d live tasks have the key %v", n, t.IdempotencyKey())
		}
	}
}

func (ic invariantChecker) checkTerminalTransition(c *commit, t *task, before *model.Task) {
	switch {
	case t.State == model.Expired && t.LastAttempt.Number > 0:
		ic.failf("expiry: task %d expired after its first attempt had started", t.ID)
	case t.State == model.Expired && before.ExpiresAt > c.now && t.Function != debouncedFunction:
		ic.failf("expiry: task %d expired before its expiry time", t.ID)
	case t.State == model.Succeeded && (len(t.Result) > 0 || !c.hasAction(t, model.ActionMarkDone)):
		i := slices.IndexFunc(c.released, func(g *grant) bool { return g.task == t && g.attempt > before.LastAttempt.Number })
		if i < 0 || string(t.Result) != formatResult(c.released[i].claim, c.released[i].attempt) {
			ic.failf("superseded: task %d has result %s, which is not the result of its current attempt", t.ID, t.Result)
		}
		t.expectedChildCount = ic.history.emittedChildCounts[string(t.Result)+t.ID.String()]
	}
}

func (ic invariantChecker) checkGrant(c *commit, g *grant) {
	t := g.task
	// A task is due once the wall clock has reached its due time, even if the clock has since stepped back.
	maxWallTime := slices.Max(append([]model.Time{c.now}, ic.wallTimesBeforeSteps[t.clockStepCount:c.clockStepCount]...))
	switch submitted := ic.history.taskIDByPayload[string(t.Payload)] == t.ID && t.Batch == 0; {
	case !t.isLive() || !t.State.IsQueued():
		ic.failf("terminal: task %d was granted in state %s", t.ID, t.State)
	case g.attempt != t.LastAttempt.Number+1 || g.attempt <= t.lastStartedAttempt:
		ic.failf("attempt numbers: task %d was granted attempt %d after attempt %d",
			t.ID, g.attempt, max(t.LastAttempt.Number, t.lastStartedAttempt))
	case t.State != model.Ready && t.NextStartTime() > maxWallTime,
		submitted && !t.hasOperatorAction && t.LastAttempt.Number == 0 && t.ScheduledAt > maxWallTime:
		ic.failf("never early: task %d was granted before its due time", t.ID)
	case t.ExpiresAt != 0 && t.ExpiresAt <= c.now:
		ic.failf("expiry: task %d was granted after its expiry time", t.ID)
	case t.TargetWorker != "" && t.TargetWorker != g.worker:
		ic.failf("broadcast: task %d targets worker %s but was granted to %s", t.ID, t.TargetWorker, g.worker)
	}
}

// checkRelease verifies that g was not revoked while its handler was running under a valid lease.
func (ic invariantChecker) checkRelease(c *commit, g *grant) {
	w := ic.getWorker(g.worker)
	if g.task.LastAttempt.Number == g.attempt && c.getTaskBefore(g.task).LastAttempt.Number < g.attempt {
		ic.coverage["attempt "+g.task.LastAttempt.Outcome.String()]++
	}
	w.stopExpiredAttempts()
	if a := w.findAttempt(int64(g.claim), int64(g.task.ID)); w.dead || a == nil || a.phase != phaseRunning {
		return
	}
	// The engine cannot distinguish a forward clock step from elapsed time. Each step may therefore shorten a lease by one
	// second and cancel the lease extension of a restart.
	forwardSteps := ic.forwardStepCount - w.forwardStepCount
	lease := model.ComputeLease(time.Duration(g.lease), 0) - time.Duration(forwardSteps)*time.Second
	if forwardSteps == 0 || g.timeout == 0 && ic.elapsed-max(w.renewedAt, w.pingedAt) < lease {
		ic.failf("lease: task %d was revoked from %s while its handler runs under a valid lease", g.task.ID, w.name)
	}
}

// checkHandlerStart verifies, when the handler of a starts, that its attempt number is new and its claim is current.
func (ic invariantChecker) checkHandlerStart(a *attempt) {
	t := ic.history.getTask(model.TaskID(a.Id))
	ic.tracef("%s starts task %d, attempt %d", a.worker.name, t.ID, a.Attempt)
	if int(a.Attempt) <= t.lastStartedAttempt && ic.forwardStepCount == a.worker.forwardStepCount {
		ic.failf("attempt numbers: a handler started attempt %d of task %d after attempt %d",
			a.Attempt, t.ID, t.lastStartedAttempt)
	}
	if (t.grant == nil || int64(t.grant.claim) != a.envelope.ClaimId) &&
		ic.forwardStepCount == a.worker.forwardStepCount {
		ic.failf("one attempt: %s started task %d under the revoked claim %d", a.worker.name, t.ID, a.envelope.ClaimId)
	}
	t.lastStartedAttempt = max(t.lastStartedAttempt, int(a.Attempt))
}

func (ic invariantChecker) checkTaskCounts() {
	for _, function := range ic.listWorkerFunctions() {
		actual := ic.history.taskCounts[function]
		expected := model.TaskCounts{
			Function: actual.Function, CountedUntil: actual.CountedUntil, EarliestDueAt: actual.EarliestDueAt,
			RecentAttempts: actual.RecentAttempts,
		}
		for _, t := range ic.history.tasks {
			switch {
			case t.deleted || t.Function != function:
			case t.State == model.Dead:
				expected.Dead++
			case t.isLive():
				expected.Live++
				switch kind := t.GetWaitKind(); {
				case kind == model.HeldWait:
					expected.Held++
				case kind == model.IndefiniteWait:
					expected.Indefinite++
				case kind == model.TimedWait && t.DueAt > actual.CountedUntil:
					expected.Timed, expected.EarliestDueAt = expected.Timed+1, min(expected.EarliestDueAt, t.DueAt)
				}
			}
		}
		if actual != expected {
			ic.failf("counts: the stored task counts are %+v, but the task rows sum to %+v", actual, expected)
		}
	}
}
