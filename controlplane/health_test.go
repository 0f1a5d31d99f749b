package controlplane_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
)

// listProblems returns the problems of kind in the group's status.
func (f *fixture) listProblems(kind string) []api.GroupProblem {
	problems := f.getStatus().Problems
	return slices.DeleteFunc(problems, func(p api.GroupProblem) bool { return p.Kind != kind })
}

// waitForProblemText waits until a problem of kind contains text or, if text is empty, until kind has no problem.
func (f *fixture) waitForProblemText(kind, text string) {
	f.t.Helper()
	waitUntil(f.t, fmt.Sprintf("the problems of the kind %s match %q", kind, text), func() bool {
		problems := f.listProblems(kind)
		if text == "" {
			return len(problems) == 0
		}
		return slices.ContainsFunc(problems, func(p api.GroupProblem) bool { return strings.Contains(p.Text, text) })
	})
}

// startSwitchableHandler runs echo, which fails with "declined" until the result is set.
func (f *fixture) startSwitchableHandler() (isHealthy *atomic.Bool) {
	isHealthy = new(atomic.Bool)
	startHandler(f.t, f.newSDKClient(), echo, func(_ context.Context, text string) (string, error) {
		if isHealthy.Load() {
			return text, nil
		}
		return "", errors.New("declined")
	})
	return isHealthy
}

func TestStatusReportsFailingAttemptsAcrossRestart(t *testing.T) {
	t.Parallel()
	f := startNode(t, newRestartableConfig(t))
	f.applyManifest("functions: [{name: echo, maxAttempts: 5, backoff: {fixed: 1h}}]")
	isHealthy := f.startSwitchableHandler()
	id := f.submitTask("echo", `"a"`)
	waitUntil(t, "the first attempt has failed", func() bool { return f.getTask(id).State == "retrying" })
	assert.Empty(t, f.getStatus().Problems, "one retry is no problem")

	f.submitTask("echo", `"b"`)
	f.submitTask("echo", `"c"`)
	f.waitForProblemText(api.AttemptProblem, "function echo is failing: its last 3 attempts failed: declined")
	f.restartNode()
	require.Len(t, f.listProblems(api.AttemptProblem), 1)

	isHealthy.Store(true)
	must.For(t).Get(f.api.ApplyTaskAction(f.ctx, model.ActionRunNow, id))
	f.waitForProblemText(api.AttemptProblem, "")
}

func TestProblemListsDropNothing(t *testing.T) {
	f := startParallelNode(t)
	const functionCount = 13
	for i := range functionCount {
		f.submitTask(fmt.Sprintf("f%02d", i), "1")
	}
	f.applyManifest(`jobs: [{name: nightly, function: f00}]`)
	f.triggerJob("nightly")
	status, client := f.getStatus(), api.NewHealthClient(f.api)
	require.Len(t, status.Problems, 10)
	assert.Contains(t, status.Problems[0].Text, "function f00 cannot start 2 due tasks (of job nightly): no worker")
	assert.Equal(t, []api.ProblemCount{{Kind: api.NoWorkerProblem, Count: 3}}, status.OmittedProblems)

	names := map[string]bool{}
	for problem, err := range api.IterateItems(func(cursor string) (api.Page[api.GroupProblem], error) {
		return client.ListProblems(f.ctx, api.NoWorkerProblem, cursor, 5)
	}) {
		require.NoError(t, err)
		names[problem.Name] = true
	}
	assert.Len(t, names, functionCount)
	assert.ErrorIs(t, getError(client.ListProblems(f.ctx, "wrong", "", 5)), model.Invalid)
	assert.ErrorIs(t, getError(client.ListProblems(f.ctx, "", "-1", 5)), model.Invalid)
}

func TestJobFailuresHaveOneRowForEachJob(t *testing.T) {
	f := startParallelNode(t)
	isHealthy, client := f.startSwitchableHandler(), api.NewHealthClient(f.api)
	f.applyManifest(`
functions: [{name: echo, maxAttempts: 1}]
jobs: [{name: broken, function: echo}, {name: repaired, function: echo}, {name: fine, function: echo}]`)
	runJobs := func(names ...string) {
		for _, name := range names {
			f.waitForBatch(f.triggerJob(name))
		}
	}
	runJobs("broken", "broken", "repaired")
	isHealthy.Store(true)
	runJobs("repaired", "fine")

	page := must.For(t).Get(client.ListJobFailures(f.ctx, api.JobFailureFilter{Since: "12h"}, "", 50))
	var rows []string
	for _, item := range page.Items {
		assert.Contains(t, item.LastError, "declined")
		rows = append(rows, fmt.Sprintf("%s %d/%d %s %t", item.Name, item.Failures, item.Total, item.LastID, item.Recovered))
	}
	assert.Equal(t, []string{"broken 2/2 2 false", "repaired 1/2 3 true"}, rows)
	assert.Equal(t, 1, page.Recovered)
	for _, filter := range []api.JobFailureFilter{{Until: "1h"}, {Kind: "workflow"}} {
		assert.Empty(t, must.For(t).Get(client.ListJobFailures(f.ctx, filter, "", 50)).Items, filter)
	}
	for _, filter := range []api.JobFailureFilter{{Since: "yesterday-ish"}, {Since: "1h", Until: "2h"}, {Kind: "task"}} {
		assert.ErrorIs(t, getError(client.ListJobFailures(f.ctx, filter, "", 50)), model.Invalid, filter)
	}

	problems := f.listProblems(api.JobProblem)
	require.Len(t, problems, 1)
	assert.Regexp(t, "^job broken has failed 2 times in 24 hours: .*declined", problems[0].Text)

	recent := must.For(t).Get(client.ListRecentFirings(f.ctx, "job", []string{"repaired", "unknown"}, 20)).Items
	require.Len(t, recent[0].Firings, 2)
	assert.Equal(t, []string{"succeeded", "failed"}, []string{recent[0].Firings[0].State, recent[0].Firings[1].State})
	assert.Empty(t, recent[1].Firings)
}

func TestChannelStateFollowsItsDeliveries(t *testing.T) {
	f := startParallelNode(t)
	var isHealthy atomic.Bool
	var verifier atomic.Pointer[webhooks.Webhook]
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if assert.NoError(t, verifier.Load().Verify(body, r.Header)); !isHealthy.Load() {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	defer receiver.Close()
	client, hidden := api.NewChannelClient(f.api), model.NewSecret(model.HiddenSecret)
	channel := model.Channel{Name: "ops", Type: model.ChannelWebhook, URL: model.NewSecret(receiver.URL + "/private")}
	verifier.Store(must.For(t).Get(webhooks.NewWebhook(must.For(t).Get(client.PutChannel(f.ctx, channel)).Secret)))
	channel.Secret = hidden
	assert.ErrorContains(t, getError(client.PutChannel(f.ctx, model.Channel{
		Name: "ops", Type: model.ChannelWebhook, URL: model.NewSecret(receiver.URL + "/other"), Secret: hidden,
	})), "provide the value again")
	channel.URL = hidden
	assert.Empty(t, must.For(t).Get(client.PutChannel(f.ctx, channel)).Secret, "the stored secret is kept")

	f.applyManifest(`alerts: [{name: idle, on: no-worker, function: absent, for: 0s, channels: [ops]},
  {name: deaths, on: task-dead, channels: [ops]}]`)
	f.waitForProblemText(api.ChannelProblem, "alerts cannot be delivered to channel ops")
	alerts := must.For(t).Get(f.api.ListResources[api.AlertDetails](f.ctx, "alert")).Items
	assert.Equal(t, []string{"quiet", "firing"}, []string{alerts[0].Status.State, alerts[1].Status.State})
	assert.Equal(t, []string{"absent"}, alerts[1].Status.Subjects)
	assert.Regexp(t, "ops: .*502", alerts[0].Status.DeliveryErrors)
	assert.Contains(t, must.For(t).Get(client.TestChannel(f.ctx, "ops")).Error, "502")
	details := must.For(t).Get(client.GetChannel(f.ctx, "ops"))
	assert.Equal(t, api.ChannelFailing, details.State)
	assert.Equal(t, 1, details.Pending, "the test message is deleted")
	assert.Empty(t, f.listAuditEntries(api.AuditFilter{Kind: "task"}), "that deletion is not audited")
	assert.NotContains(t, fmt.Sprint(details, alerts, f.listProblems(api.ChannelProblem)), "private")

	isHealthy.Store(true)
	assert.True(t, must.For(t).Get(client.TestChannel(f.ctx, "ops")).Delivered)
	f.waitForProblemText(api.ChannelProblem, "")
	assert.ErrorIs(t, getError(client.TestChannel(f.ctx, "unknown")), model.NotFound)
}

func TestPutChannelKeepsSecretThatCameFromReference(t *testing.T) {
	f := startParallelNode(t)
	f.applyManifest(`channels: [{name: mail, type: email, url: {env: SMTP_URL, value: "smtp://127.0.0.1:1"},
  from: a@example.com, to: [b@example.com]}]`)
	client := api.NewChannelClient(f.api)
	must.For(t).Get(client.PutChannel(f.ctx, model.Channel{
		Name: "mail", Type: model.ChannelEmail, URL: model.NewSecret(model.HiddenSecret),
		From: "a@example.com", To: []string{"c@example.com"},
	}))
	details := must.For(t).Get(client.GetChannel(f.ctx, "mail"))
	assert.Equal(t, "smtp://127.0.0.1:1 [c@example.com]", fmt.Sprint(details.Host, " ", details.To))
}

func TestSubscriberListShowsAbsentAndConnectedSubscribers(t *testing.T) {
	f := startParallelNode(t)
	f.applyManifest("functions: [{name: greet, executor: nats}, {name: plain}]")
	getSubscribers := func() api.FunctionSubscribers {
		items := must.For(t).Get(f.api.ListResources[api.FunctionSubscribers](f.ctx, "subscriber")).Items
		require.Len(t, items, 1)
		return items[0]
	}
	f.submitTask("greet", "1")
	absent := getSubscribers()
	assert.Equal(t, "absent rondo.default.invoke.greet.* 1", fmt.Sprint(absent.State, " ", absent.Address, " ", absent.Due))
	f.waitForProblemText(api.NoWorkerProblem, "no subscriber")

	f.connectSubscriber(f.Token()).serve(absent.Address, func(msg *nats.Msg) { assert.NoError(t, msg.Respond(nil)) })
	f.waitForProblemText(api.NoWorkerProblem, "")
	connected := getSubscribers()
	assert.Equal(t, "working", connected.State)
	assert.Equal(t, []string{"workers"}, connected.Endpoints[0].QueueGroups)
}
