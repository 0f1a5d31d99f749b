package console_test

import (
	"html"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
)

var linkPattern = regexp.MustCompile(`href="(/console/[^"]*)"`)

func TestEveryLinkedPageRendersAndEscapesMarkup(t *testing.T) {
	f := startConsoleFixture(t)
	ctx, quoted := f.ctx, strconv.Quote(markup)
	f.applyManifest(strings.NewReplacer("TEXT", quoted, "CONDITION", strconv.Quote(quoted+" != ''")).Replace(`
scenes: [{name: notify}]
channels: [{name: ops, type: slack, url: "http://127.0.0.1:1"}]
alerts: [{name: gone, "on": no-worker, function: other, channels: [ops]}]
jobs: [{name: settle, function: charge, shards: [TEXT], cron: "0 0 1 1 *"}]
workflows:
- name: close
  steps:
  - {name: check, decide: [{when: CONDITION, then: settle}]}
  - {name: settle, job: settle}`))
	must.For(t).Get(f.api.CreateToken(ctx, "ci", "worker"))
	run := must.For(t).Get(f.api.TriggerWorkflow(ctx, "close", api.TriggerRequest{Args: []byte(`{"a": ` + quoted + `}`)}))
	must.For(t).Get(f.api.WaitForRun(ctx, run.ID))

	user, hasEscapedMarkup := f.signIn(f.Token()), map[string]bool{}
	for queue := []string{groupPath, groupPath + "/tasks?error=" + strings.ReplaceAll(markup, `"`, "%22")}; len(queue) > 0; queue = queue[1:] {
		if _, seen := hasEscapedMarkup[queue[0]]; seen {
			continue
		}
		page := user.getPage(queue[0])
		if page.status != http.StatusOK || page.path == "/sign-in" || strings.Contains(page.body, "<x-injected") || strings.Contains(page.body, "ZgotmplZ") {
			t.Errorf("%s: %d\n%s", queue[0], page.status, page.body)
		}
		hasEscapedMarkup[queue[0]] = strings.Contains(page.body, "&lt;x-injected&gt;")
		for _, link := range linkPattern.FindAllStringSubmatch(page.body, -1) {
			queue = append(queue, html.UnescapeString(link[1]))
		}
	}
	for _, path := range []string{"/tasks", "/tasks/1", "/dead-letters", "/jobs/settle", "/workflows/close", "/runs/1", "/batches/2", "/audit"} {
		if !hasEscapedMarkup[groupPath+path] {
			t.Errorf("%s does not contain the escaped markup; the visited pages are %q", path, slices.Sorted(maps.Keys(hasEscapedMarkup)))
		}
	}
}

// The steps run in order on one node.
func TestFormScenarios(t *testing.T) {
	f := startConsoleFixture(t)
	user := f.signIn(f.Token())
	for _, step := range []struct {
		// request contains the method, the path and the form fields, separated by " | ".
		request  string
		status   int
		expected string
	}{
		{"POST | /new/job | name=nightly | function=charge | cron=61 * * * *", 400, `value="61 * * * *"`},
		{"POST | /new/job | name=nightly | function=idle | cron=30 2 1 1 * | timezone=Asia/Tokyo | args={a: 1}", 200, "The job nightly was saved"},
		{"POST | /new/job | name=nightly | function=other", 400, "is already in use"},
		{"POST | /new/job | preview | cron=30 2 1 1 * | timezone=Asia/Tokyo", 200, "02:30:00 JST"},
		{"POST | /new/job | preview | cron=TZ=Asia/Tokyo @midnight", 200, "00:00:00 JST"},
		{"POST | /new/job | name=local | function=idle | trigger=at | at=2100-01-31T09:00 | timezone=GMT+8 | timeout=PT30S", 200, "2100-01-31 01:00:00 UTC"},
		{"POST | /jobs/nightly/pause", 200, "The job nightly was paused"},
		{"POST | /jobs/nightly/trigger | input={", 400, "not valid JSON"},
		{"POST | /jobs/nightly/trigger", 200, "Batch 1"},
		{"GET | /tasks/2", 200, "No worker has ever"},
		{"GET | /jobs/nightly/delete", 200, "This cancels 1 unfinished batch"},
		{"POST | /jobs/nightly/delete", 409, "these depend on it: unfinished batch 1"},
		{"POST | /jobs/nightly/delete | force=on", 200, "The job nightly was deleted"},

		{"POST | /functions/charge/edit | timeout=5", 400, "has no unit"},
		{"POST | /functions/charge/edit | timeout=5s", 200, `5s</span> <span class="state warning">override`},
		{"POST | /functions/charge/edit | timeout=5s | reset=timeout", 200, `name="timeout" value="" placeholder="30m"`},
		{"POST | /new/scene | name=notify | maxAttempts=3", 200, "The scene notify was saved"},
		{`POST | /scenes/notify/submit | payload={"n": 9007199254740993}`, 200, "9007199254740993"},
		{"POST | /new/workflow | name=w | steps=- {name: a, function: charge}\r\n- {name: b, function: charge, after: [a]}", 200, "The workflow w was saved"},

		{"GET | /act?action=cancel&scope=all&function=notify", 200, "Cancel 1 task?"},
		{"POST | /scenes/notify/submit | payload=2", 200, "Task 4"},
		{"GET | /act?action=cancel&scope=all&state=dead", 200, "Cancel does not apply to tasks in the state dead"},
		{"POST | /act | action=cancel | scope=all | function=notify | last=4 | count=1", 400, "has not been confirmed"},
		{"POST | /act | action=cancel | scope=all | function=notify | last=3 | asOf=0s | count=1", 200, "1 of 1 task was cancelled"},
		{"POST | /act | action=delete | id=3 | id=99", 200, "1 of 2 tasks was deleted"},

		{"POST | /new/token | name=ci", 400, "specify one or more"},
		{"POST | /new/token | name=ci | worker=on", 200, "RONDO_TOKEN=rondo_"},
		{"POST | /tokens/ci/delete", 200, "The token ci was deleted"},
		{"POST | /new/group | name=shop", 200, "RONDO_GROUP=shop"},
		{"POST | /../shop/delete | name=yes", 400, "expected shop"},
		{"POST | /../shop/delete | name=shop", 200, "The group shop was deleted"},
		{"GET | /audit", 200, "via console"},
		{"GET | /tasks?error=100%", 400, "invalid URL escape"},
	} {
		parts := strings.Split(step.request, " | ")
		send := user.getPage
		if parts[0] == http.MethodPost {
			send = func(path string) httpResponse { return user.postForm(path, parts[2:]...) }
		}
		if page := send(groupPath + parts[1]); page.status != step.status || !strings.Contains(page.body, step.expected) {
			_, content, _ := strings.Cut(page.body, "<main")
			t.Errorf("%s: expected %d with %s, got %d: %.900s", step.request, step.status, step.expected, page.status, content)
		}
	}
}

func TestFormSizeLimitIsEnforcedExactly(t *testing.T) {
	f := startConsoleFixture(t)
	user := f.signIn(f.Token())
	const fields = "payload=1&padding="
	for size, expected := range map[int]string{8 << 20: "The task was submitted", 8<<20 + 1: "over the limit of 8388608"} {
		form := fields + strings.Repeat("p", size-len(fields))
		if page := user.sendRequest(http.MethodPost, groupPath+"/functions/charge/submit", form, func(*http.Request) {}); !strings.Contains(page.body, expected) {
			t.Errorf("%d bytes: got the status %d, expected a page with %q", size, page.status, expected)
		}
	}
}

var hiddenFieldPattern = regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`)

// listHiddenFields returns the hidden fields of the page's forms, each as name=value.
func (r httpResponse) listHiddenFields() (fields []string) {
	for _, match := range hiddenFieldPattern.FindAllStringSubmatch(r.body, -1) {
		fields = append(fields, match[1]+"="+html.UnescapeString(match[2]))
	}
	return fields
}

func TestSaveChangesOnlyEditedFields(t *testing.T) {
	f := startConsoleFixture(t)
	const path, key = groupPath + "/functions/charge/edit", `key: "args.a // one\n + args.b"`
	user := f.signIn(f.Token())
	f.applyManifest("functions: [{name: charge, " + key + "}]")
	form := user.getPage(path)
	f.applyManifest("functions: [{name: charge, concurrency: 4, " + key + "}]")
	user.postForm(path, append(form.listHiddenFields(), "key=args.a // one\r\n + args.b", "maxAttempts=2")...)
	f.expectOverrides(`[{"name":"charge","maxAttempts":2,"concurrency":4,"key":"args.a // one\n + args.b"}]`)
	assert.Contains(t, form.body, `<textarea id="f-key"`)
}

func TestBulkDeleteSkipsTasksEndedAfterConfirmation(t *testing.T) {
	f := startConsoleFixture(t)
	ctx, user := f.ctx, f.signIn(f.Token())
	receipts := must.For(t).Get(f.api.SubmitTasks(ctx, "function", "charge", []api.Submission{{Delay: "1h"}, {}}))
	must.For(t).Get(f.api.WaitForTask(ctx, receipts[1].ID))
	const path = groupPath + "/act?action=delete&scope=all&state=dead"
	confirmation := user.getPage(path)
	task := must.For(t).Get(f.api.ApplyTaskAction(ctx, model.ActionRunNow, receipts[0].ID))
	must.For(t).Get(f.api.WaitForTask(ctx, task.ID))
	assert.Contains(t, user.postForm(path, confirmation.listHiddenFields()...).body, "2 of 2 tasks were deleted")
	must.For(t).Get(f.api.GetTask(ctx, receipts[0].ID, 0))
}
