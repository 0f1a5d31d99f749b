package simulation

const (
	inEngine   = "controlplane/internal/engine/"
	inDispatch = "schedulers/dispatch/"
	inJobs     = "schedulers/jobs/"
)

var mutants = []mutant{
	{
		"edited payload not written", inEngine + "task_retry.go",
		"s.cycle.Changes.InputsReplaced = append(s.cycle.Changes.InputsReplaced, t)", "", "ledger|edit",
	},
	{
		"undecodable task not offered to other versions", inEngine + "task_version.go",
		"!s.dispatcher.HasUntriedVersion(t)", "true", "undecodable",
	},
	{
		"durable task leaves its version", inDispatch + "version_selection.go",
		"pinned != 0 {", "pinned != 0 && false {", "pinned version",
	},
	{
		"ended task still counts for its version", inEngine + "task_version.go",
		"previous != version {", `previous != version && version != "" {`, "version counts",
	},
	{
		"debounced payload not persisted", inEngine + "debounce.go",
		"s.cycle.Changes.InputsReplaced = append(s.cycle.Changes.InputsReplaced, waiting)", "", "ledger",
	},
	{
		"pending child tasks not resumed after restart", inJobs + "batches.go",
		"if b.PendingChildCount > 0 {", "if false {", "stuck",
	},
	{
		"superseded result accepted", inEngine + "claim_report.go",
		"a != nil && a.claim.ID == model.ClaimID(claimID) && a.claim.session == session {", "a != nil {",
		"superseded|lease|one attempt",
	},
	{
		"late report changes terminal state", inEngine + "task_result.go",
		"if isCurrent && result.outcome != model.OutcomeUnstarted {", "if result.outcome != model.OutcomeUnstarted {",
		"terminal",
	},
	{
		"retry ignores idempotent id conflict", inEngine + "task_retry.go",
		"case holder != 0 && holder != t.ID:", "case false:", "one live task",
	},
	{
		"job fires 1 ms early", inJobs + "scheduler.go",
		"s.timers.PopExpired(s.cycle.Now)", "s.timers.PopExpired(s.cycle.Now + 1000)", "never early",
	},
	{
		"missed firing not recorded", inJobs + "skip.go",
		"if skipped.count == 0 {", "if skipped.count <= 1 {", "firings",
	},
	{
		"no callback after lost attempts", "callbacks/publisher.go",
		"p.publishTaskEnd(event.Task, event.LastError)",
		"if event.Task.LastAttempt.Outcome != model.OutcomeLost { p.publishTaskEnd(event.Task, event.LastError) }",
		"consequences",
	},
	{
		"client replies not loaded after restart", inEngine + "frame_log.go",
		"range rows.Clients {", "range rows.Clients { client.Replies = nil", "resending",
	},
	{
		"running tasks of a key not counted after restart", inDispatch + "assignment.go",
		"cmp.Or(d.findQueue(t), &f.plainQueue)",
		"cmp.Or(map[bool]*queue{true: d.findQueue(t)}[t.Batch != 0], &f.plainQueue)", "limits|order",
	},
	{
		"rate limit state not persisted", inDispatch + "assignment.go",
		"q.cycle.Changes.RateLimitStates.Set(t.QualifiedFlowKey(), state)", "_ = state", "limits: .* over its rate",
	},
	{
		"lease expires at half its duration", inEngine + "worker_lease.go",
		"isLeaseExpired := w.HeartbeatAge() > ", "isLeaseExpired := 2*w.HeartbeatAge() > ", "lease|one attempt",
	},
	{
		"rekey scan not resumed after restart", inEngine + "rekey_scanner.go",
		"if f.IsRekeying() {", "if f.Rekey = (model.RekeyCursor{}); false {", "keys",
	},
	{
		"idempotent id of coalesced submit not stored", inEngine + "debounce.go",
		`if submitted.IdempotentID != "" {`, "if false {", "debounce|acknowledged",
	},
	{
		"resent stream messages not skipped", inEngine + "command_message.go",
		"m.Sequence > storedBefore {", "m.Sequence > 0*storedBefore {", "messages",
	},
	{
		"stream page accepted after a gap", inEngine + "trigger_state.go",
		"case stored.Sequence < page.After:", "case false:", "messages",
	},
	{
		"staged messages not loaded after restart", inEngine + "message_batcher.go",
		"range staged {", "range staged[:0] {", "messages|stuck|the ledger rejected",
	},
	{
		"id of staged message not reserved", inEngine + "message_batcher.go",
		"b.stagedKeys[alias.Key] = true", "_ = alias", "messages",
	},
	{
		"pinned partition sent to any endpoint", inDispatch + "endpoint.go",
		"return found", "return found || !w.endpoint.IsBroadcast && len(w.endpoint.Partitions) == 0", "partition",
	},
	{
		"resent step record stored again", inEngine + "step_recorder.go",
		"if isResend || ", "if isResend && false || ", "journal: record",
	},
	{
		"journal length not sent to worker", inEngine + "claim_grant.go",
		"int32(t.Journal.Length), int64(now)", "0, int64(now)", "recorded step",
	},
	{
		"retry discards all steps", "internal/journal/retry.go",
		"firstNumber := math.MaxInt", "firstNumber := 0 * math.MaxInt", "recorded step",
	},
	{
		"signal during last attempt does not resume task", inEngine + "task_journal.go",
		"if hasUnseenSignal || ", "if hasUnseenSignal && false || ", "lost wake-up",
	},
	{
		"signal not applied to buffered copy of task", inEngine + "task_journal.go",
		"case t.State.IsQueued():", "case false:", "journal|the ledger rejected",
	},
	{
		"dedup id of signal not reserved", inEngine + "signal_receiver.go",
		"r.reserveDedupID(t, address, signal)", "", "signals",
	},
	{
		"sleep ends 1 ms early", inEngine + "task_journal.go",
		"model.Waiting, wakeAt)", "model.Waiting, wakeAt-1000)", "never early",
	},
	{
		"child events not loaded after restart", inEngine + "child_tracker.go",
		"range stored {", "range stored[:0] {", "stuck|the ledger rejected",
	},
	{
		"cancellation skips compensations", inEngine + "task_actions.go",
		"!mustCompensate(t) {", "true {", "compensations",
	},
	{
		"epoch not incremented on takeover", "ledger/ownership.go",
		"Epoch: stored.Epoch + 1", "Epoch: stored.Epoch", "fencing",
	},
	{
		"signals of a parked run not loaded", "workflows/parking.go",
		"r.signals.loadSignals(row.ID, rows.RunSignals[row.ID])", "", "signals|the ledger rejected",
	},
	{
		"newest signal of a run read first", "workflows/signal_store.go",
		"s.byRun[id] = append(unread, &cached)", "s.byRun[id] = slices.Insert(unread, 0, &cached)", "signals",
	},
	{
		"sleep of a step ends with any timer of its run", "workflows/timer.go",
		"case expiresAt > until:", "case expiresAt > until && expiresAt != s.WakeAt:", "never early",
	},
	{
		"end of a task does not wake its parked run", "workflows/step.go",
		"r.parking.wakeRun(t.WorkflowStep.Run)", "", "consequences",
	},
	{
		"timers of parked runs lost after restart", "workflows/parking_index.go",
		"+= parked.Count\n\t\tp.nextWakeAt = model.WakeNow", "+= parked.Count", "stuck",
	},
}
