package chaos

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/controlplane"
	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/natsserver"
	"github.com/rondo/rondo/internal/wallclock"
	"github.com/rondo/rondo/ledger/sqlite"
)

// runWithoutFaults runs the load in this process until every checked feature has data, and returns the client history.
func runWithoutFaults(t *testing.T, directory string) *clientHistory {
	ctx, violations := t.Context(), new(violationLog)
	node := must.For(t).Get(controlplane.Start(ctx, controlplane.Config{
		Data: directory, HTTP: "127.0.0.1:0", NATS: "127.0.0.1:0", Logger: slog.New(slog.DiscardHandler),
	}))
	defer func() { assert.NoError(t, node.Close()) }()

	defer startChild(t, "the worker", func(ctx context.Context, onReady func()) error {
		return runWorker(ctx, directory, onReady,
			functions.URL(node.URL()), functions.Token(node.Token()), functions.Group(model.DefaultGroup))
	})()
	target := api.Target{URL: node.URL(), Token: node.Token(), Group: model.DefaultGroup}
	outsideURL := natsserver.StartForTest(t).URL()
	listener := must.For(t).Get(new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0"))
	tokens := must.For(t).Get(prepareSubscribers(ctx, target, outsideURL, "http://"+listener.Addr().String()))
	defer startChild(t, "the service", func(ctx context.Context, onReady func()) error {
		return runService(ctx, directory, listener, []string{node.URL()}, onReady)
	})()
	defer startChild(t, "the subscriber", func(ctx context.Context, onReady func()) error {
		return runSubscriber(ctx, directory, 0, node.NATSURL(), tokens[0], onReady)
	})()

	load := must.For(t).Get(newLoadGenerator(ctx, target, node.NATSURL(), outsideURL, violations))
	defer load.close()
	for _, source := range loadMix {
		for n := 0; n < 80 && (n == 0 || source.percent > 0.2); n += source.batchSize {
			load.submitBatch(ctx, load.clients[0], source)
		}
	}
	for range 3 * subjectsPerClient {
		load.publishOutside(ctx, load.clients[0])
		load.publishEmbedded(ctx, load.clients[0])
	}
	load.waitUntil(ctx, "waiting for 3 workflow runs", func(ctx context.Context) error {
		filter := api.FiringFilter{Name: "flow", State: "succeeded"}
		if len(must.For(t).Get(load.clients[0].http.ListRuns(ctx, filter, "", 3)).Items) < 3 {
			return errors.New("fewer than 3 runs have succeeded")
		}
		return nil
	})
	load.drainAndProbe(ctx, workerSlots)
	require.Empty(t, violations.listViolations())
	return &load.clientHistory
}

// startChild calls run in a goroutine, and returns once it is ready. The returned function stops it.
func startChild(t *testing.T, name string, run func(ctx context.Context, onReady func()) error) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	ready, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		assert.NoError(t, run(ctx, func() { close(ready) }))
	}()
	stop = func() {
		cancel()
		waitForClose(t, stopped, name+" to stop")
	}
	t.Cleanup(stop)
	waitForClose(t, ready, name+" to start")
	return stop
}

func waitForClose(t *testing.T, channel <-chan struct{}, description string) {
	t.Helper()
	select {
	case <-channel:
	case <-time.After(stallTimeout):
		t.Fatalf("timed out waiting for %s", description)
	}
}

func TestCheckInvariantsDetectsCorruption(t *testing.T) {
	originalDirectory := t.TempDir()
	originalHistory := runWithoutFaults(t, originalDirectory)
	// findViolatedRules applies statement and change to a copy of the run and returns the violated rules.
	findViolatedRules := func(t *testing.T, statement string, change func(directory string, history *clientHistory)) (rules []Rule) {
		directory, violations := filepath.Join(t.TempDir(), "run"), new(violationLog)
		require.NoError(t, os.CopyFS(directory, os.DirFS(originalDirectory)))
		path := filepath.Join(directory, controlplane.LedgerFile)
		conn := must.For(t).Get(sqlite3.Open(path))
		require.NoError(t, errors.Join(conn.Exec(statement), conn.Close()))
		history := &clientHistory{
			firingFrom: originalHistory.firingFrom, firingUntil: originalHistory.firingUntil, eventStream: originalHistory.eventStream,
			embeddedMessages: slices.Clone(originalHistory.embeddedMessages), outsideMessages: slices.Clone(originalHistory.outsideMessages),
			publishedResults: slices.Clone(originalHistory.publishedResults), hasOutsideStreams: originalHistory.hasOutsideStreams,
			isEventReceived: maps.Clone(originalHistory.isEventReceived),
		}
		for _, s := range originalHistory.submissions {
			history.submissions = append(history.submissions, new(*s))
		}
		change(directory, history)
		db := must.For(t).Get(sqlite.Open(path))
		defer func() { require.NoError(t, db.Close()) }()
		must.For(t).Get(checkInvariants(t.Context(), db, directory, history, violations))
		for _, v := range violations.listViolations() {
			t.Log(v)
			rules = append(rules, v.Rule)
		}
		return rules
	}
	unchanged := func(string, *clientHistory) {}
	require.Empty(t, findViolatedRules(t, "", unchanged), "the unmodified run must violate no rule")

	whereLastTask := func(condition string) string {
		return " WHERE id = (SELECT MAX(id) FROM rondo_task WHERE " + condition + ")"
	}
	whereFirstBatch := func(condition string) string {
		return " WHERE id = (SELECT MIN(id) FROM rondo_batch WHERE state = 3 AND " + condition + ")"
	}
	duplicateRow := func(table, whereClause, change string) string {
		return "CREATE TEMP TABLE duplicate AS SELECT * FROM " + table + whereClause + "; UPDATE duplicate SET id = id + 1000000" + change +
			"; INSERT INTO " + table + " SELECT * FROM duplicate"
	}
	// A job may fire before its declaration is acknowledged.
	afterDeclaration := fmt.Sprint("scheduled_at > ", int64(originalHistory.firingFrom))
	whereSucceeded := whereLastTask("function_name = 'plain' AND state = 6 AND attempt = 1")
	for name, c := range map[string]struct {
		expectedRule Rule
		statement    string
	}{
		"lost task":                    {RuleNoLostTask, "DELETE FROM rondo_task" + whereSucceeded},
		"modified payload":             {RuleNoLostTask, "UPDATE rondo_task SET payload = json_set(CAST(payload AS TEXT), '$.sleep', 1)" + whereSucceeded},
		"duplicate task":               {RuleNoDuplicateTask, duplicateRow("rondo_task", whereSucceeded, "")},
		"unfinished task":              {RuleExpectedFinalState, "UPDATE rondo_task SET state = 2" + whereSucceeded},
		"dead after too few failures":  {RuleExpectedFinalState, "UPDATE rondo_task SET failures = 2" + whereLastTask("state = 7")},
		"result of superseded attempt": {RuleSingleResult, "UPDATE rondo_task SET attempt = 2" + whereSucceeded},
		"result without handler start": {RuleSingleResult, "UPDATE rondo_task SET result = json_set(CAST(result AS TEXT), '$.startedAt', '2020-01-01T00:00:00Z')" + whereSucceeded},
		"two successful attempts":      {RuleSingleResult, "UPDATE rondo_attempt SET outcome = 1"},
		"missing attempt":              {RuleUniqueAttempts, "DELETE FROM rondo_attempt WHERE attempt = 1"},
		"idempotent id not released":   {RuleIdempotency, "UPDATE rondo_task SET live_key = 'k'" + whereLastTask("function_name = 'keyed'")},
		"idempotent id live twice":     {RuleIdempotency, "UPDATE rondo_task SET created_at = 1 WHERE function_name = 'keyed'"},
		"concurrency limit exceeded":   {RuleFlowControl, "UPDATE rondo_task SET result = json_set(CAST(result AS TEXT), '$.endedAt', '2999-01-01T00:00:00Z') WHERE function_name = 'limited'"},
		"ordered tasks overlap":        {RuleFlowControl, "UPDATE rondo_task SET result = json_set(CAST(result AS TEXT), '$.endedAt', '2999-01-01T00:00:00Z') WHERE function_name = 'ordered'"},
		"duplicate batch":              {RuleOneBatchPerFiring, duplicateRow("rondo_batch", whereFirstBatch("job_name = 'cluster'"), ", fired_for = NULL, tasks = 0, state = 6, reason = 'r'")},
		"missing firing":               {RuleOneBatchPerFiring, "UPDATE rondo_batch SET job_name = 'other'" + whereFirstBatch("job_name = 'cluster' AND "+afterDeclaration)},
		"duplicate shard":              {RuleOneBatchPerFiring, "UPDATE rondo_task SET shard_no = 0" + whereLastTask("shard_no = 1")},
		"unfinished batch":             {RuleOneBatchPerFiring, "UPDATE rondo_batch SET state = 2" + whereFirstBatch("job_name = 'broadcast'")},
		"early batch":                  {RuleNoEarlyStart, "UPDATE rondo_batch SET created_at = scheduled_at - 1" + whereFirstBatch("job_name = 'shard'")},
		"duplicate step task":          {RuleStepOrder, duplicateRow("rondo_task", whereLastTask("function_name = 'stepped'"), "")},
		"steps out of order":           {RuleNoEarlyStart, "UPDATE rondo_step SET step_no = 9 WHERE step_no = 1"},
		"unfinished step batch":        {RuleStepOrder, "UPDATE rondo_batch SET state = 2" + whereFirstBatch("run_id IS NOT NULL")},
		"missing callback":             {RuleSingleCallback, "DELETE FROM rondo_task" + whereLastTask("kind = 2")},
		"duplicate callback":           {RuleSingleCallback, duplicateRow("rondo_task", whereLastTask("kind = 2"), "")},
		"leaked claim":                 {RuleNoLeakedState, "DROP TABLE rondo_claim; CREATE TABLE rondo_claim AS SELECT 1 AS id"},
		"leaked queue range":           {RuleNoLeakedState, "INSERT INTO rondo_queue_range VALUES (0, 'plain', 0, 1, 1, 1)"},
		"slot occupied too long":       {RuleLiveness, "UPDATE rondo_task SET started_at = 1" + whereSucceeded},
		"wrong task count":             {RuleNoLeakedState, "UPDATE rondo_task_count SET live = 1"},
		"event not relayed":            {RuleEventsRelayed, "UPDATE rondo_group SET last_event = last_event + 1"},

		"step record lost":             {RuleRecordedSteps, "DELETE FROM rondo_journal WHERE name = 'reserve'"},
		"step ran after its record":    {RuleRecordedSteps, "UPDATE rondo_journal SET attempt = 1 WHERE name = 'charge'"},
		"step result changed":          {RuleRecordedSteps, "UPDATE rondo_journal SET result = x'31' WHERE name = 'charge'"},
		"sleep ended early":            {RuleNoEarlyStart, "UPDATE rondo_journal SET recorded_at = recorded_at + 600000000 WHERE name = 'pause'"},
		"signal lost":                  {RuleSignalsStored, fmt.Sprint("DELETE FROM rondo_journal WHERE kind = ", int(model.EntrySignalReceived))},
		"duplicate child":              {RuleSingleChild, duplicateRow("rondo_task", whereLastTask("function_name = 'invoked'"), "")},
		"compensations in wrong order": {RuleCompensations, "UPDATE rondo_journal SET name = IIF(name = 'refund', 'release', 'refund') WHERE name IN ('refund', 'release')"},
		"child event not applied":      {RuleNoLeakedState, "INSERT INTO rondo_child_event (parent_id, child_id) VALUES (1, 2)"},

		"lost subscriber task":           {RuleNoLostTask, "DELETE FROM rondo_task" + whereLastTask("function_name = 'requested'")},
		"ack without handler start":      {RuleSingleResult, "UPDATE rondo_task SET attempt = 9" + whereLastTask("function_name = 'pulled-ack' AND state = 6")},
		"unfinished subscriber batch":    {RuleOneBatchPerFiring, "UPDATE rondo_batch SET state = 2" + whereFirstBatch("job_name = 'pulled-broadcast'")},
		"shard on another subject":       {RuleCorrectConsumer, "UPDATE rondo_task SET shard_no = 0" + whereLastTask("function_name = 'requested-job' AND shard_no = 1")},
		"shard of another consumer":      {RuleCorrectConsumer, "UPDATE rondo_task SET worker = 'jetstream/pulled-job'" + whereLastTask("worker = 'jetstream/pinned'")},
		"broadcast for another consumer": {RuleCorrectConsumer, "UPDATE rondo_task SET target = 'jetstream/other'" + whereLastTask("target = 'jetstream/broadcast-0'")},
		"confirmed attempt lost later":   {RuleDurableConfirmation, fmt.Sprintf("UPDATE rondo_task SET outcome = %d, stopped_at = %d", model.OutcomeLost, wallclock.Now())},
		"confirmed task queued again":    {RuleDurableConfirmation, "UPDATE rondo_task SET state = 2 WHERE function_name = 'pulled-ack'"},
		"outside message without task":   {RuleOneTaskPerMessage, "DELETE FROM rondo_task" + whereLastTask("function_name = 'streamed'")},
		"outside message with two tasks": {RuleOneTaskPerMessage, duplicateRow("rondo_task", whereLastTask("function_name = 'streamed'"), "")},
		"message missing from batch":     {RuleOneTaskPerMessage, "UPDATE rondo_task SET payload = json_remove(CAST(payload AS TEXT), '$[0]')" + whereLastTask("function_name = 'batched'")},
		"embedded message without task":  {RuleOneTaskPerMessage, "DELETE FROM rondo_task" + whereLastTask("function_name = 'requested-ordered'")},
		"unfinished message task":        {RuleExpectedFinalState, "UPDATE rondo_task SET state = 2" + whereLastTask("function_name = 'batched'")},
		"published result differs":       {RuleResultsPublished, "UPDATE rondo_task SET result = json_set(CAST(result AS TEXT), '$.attempt', 9)" + whereLastTask("function_name = 'pulled' AND state = 6")},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Contains(t, findViolatedRules(t, c.statement, unchanged), c.expectedRule)
		})
	}

	t.Run("confirmation after the attempt was lost", func(t *testing.T) {
		statement := fmt.Sprintf("UPDATE rondo_task SET outcome = %d, stopped_at = 1 WHERE function_name <> '%s'",
			model.OutcomeLost, calledFunction)
		assert.NotContains(t, findViolatedRules(t, statement, unchanged), RuleDurableConfirmation)
	})

	findAwaitedSubmission := func(history *clientHistory) *submission {
		return history.submissions[slices.IndexFunc(history.submissions, func(s *submission) bool { return s.waitResult != nil })]
	}
	// appendToJournal returns a change that adds entry for the first task of function.
	appendToJournal := func(function string, entry journalEntry) func(string, *clientHistory) {
		return func(directory string, history *clientHistory) {
			entry.Task = history.submissions[slices.IndexFunc(history.submissions, func(s *submission) bool { return s.function == function })].id
			j := must.For(t).Get(createJournal(directory))
			require.NoError(t, errors.Join(j.appendEntry(entry), j.file.Close()))
		}
	}
	for name, c := range map[string]struct {
		expectedRule Rule
		change       func(directory string, history *clientHistory)
	}{
		"receipt with wrong id":            {RuleNoLostTask, func(_ string, history *clientHistory) { history.submissions[0].id++ }},
		"receipt wrongly marked duplicate": {RuleNoDuplicateTask, func(_ string, history *clientHistory) { history.submissions[0].duplicate = true }},
		"wait returned wrong result":       {RuleSingleResult, func(_ string, history *clientHistory) { findAwaitedSubmission(history).waitResult = new(taskOutcome) }},
		"task started before runAt":        {RuleNoEarlyStart, func(_ string, history *clientHistory) { history.submissions[0].runAt = wallclock.Now() }},
		"missing final firings":            {RuleOneBatchPerFiring, func(_ string, history *clientHistory) { history.firingUntil = wallclock.Now() }},
		"attempt ran twice":                {RuleUniqueAttempts, appendToJournal(plainFunction.Name(), journalEntry{Start: &handlerStart{1, wallclock.Now()}})},
		"attempt delivered twice":          {RuleUniqueAttempts, appendToJournal(pulledFunction, journalEntry{Start: &handlerStart{1, wallclock.Now()}})},
		"delivery outside the filter": {RuleCorrectConsumer, appendToJournal(requestedFunction, journalEntry{Delivery: &delivery{
			Attempt: 1, Subject: "rondo.default.invoke.requested.0", Filter: "rondo.default.invoke.requested.1",
		}})},
		"unknown report confirmed":    {RuleDurableConfirmation, appendToJournal(calledFunction, journalEntry{Confirmation: &confirmation{9, wallclock.Now()}})},
		"unknown attempt confirmed":   {RuleDurableConfirmation, appendToJournal(pulledFunction, journalEntry{Confirmation: &confirmation{9, wallclock.Now()}})},
		"task without message":        {RuleOneTaskPerMessage, func(_ string, history *clientHistory) { history.outsideMessages = history.outsideMessages[1:] }},
		"outside messages reordered":  {RuleMessageOrder, func(_ string, history *clientHistory) { slices.Reverse(history.outsideMessages) }},
		"embedded messages reordered": {RuleMessageOrder, func(_ string, history *clientHistory) { slices.Reverse(history.embeddedMessages) }},
		"result not published":        {RuleResultsPublished, func(_ string, history *clientHistory) { history.publishedResults = history.publishedResults[1:] }},
		"missed event":                {RuleNoMissedEvent, func(_ string, history *clientHistory) { delete(history.isEventReceived, 2) }},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Contains(t, findViolatedRules(t, "", c.change), c.expectedRule)
		})
	}
}
