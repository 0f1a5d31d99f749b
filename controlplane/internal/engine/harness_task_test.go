package engine_test

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

func declareFunction(name string) model.Declaration { return model.Declaration{Name: name} }

func declareWithSettings(name string, settings model.Settings) model.Declaration {
	return model.Declaration{Name: name, Settings: settings}
}

func newDuration(d time.Duration) *model.Duration { return new(model.Duration(d)) }

func (h *harness) applyManifest(manifest model.Manifest) {
	h.t.Helper()
	command := &engine.ApplyManifest{Manifest: manifest}
	h.runCycles(command)
	h.requireNoError(command.Err)
}

func (h *harness) patchFunction(change model.Declaration) {
	h.t.Helper()
	command := &engine.PatchFunction{Declaration: change}
	h.runCycles(command)
	h.requireNoError(command.Err)
}

func (h *harness) submitTask(function string, options model.SubmitOptions) model.Receipt {
	command := &engine.Submit{Submissions: []model.Submission{{Function: function, SubmitOptions: options}}}
	h.runCycles(command)
	h.requireNoError(command.Err)
	return command.Receipts[0]
}

// submitAll submits submissions in one command, and returns the ids of their tasks.
func (h *harness) submitAll(submissions []model.Submission) (ids []model.TaskID) {
	command := &engine.Submit{Submissions: submissions}
	h.runCycles(command)
	h.requireNoError(command.Err)
	for _, receipt := range command.Receipts {
		ids = append(ids, receipt.ID)
	}
	return ids
}

func (h *harness) submitTasks(function string, count int) []model.TaskID {
	return h.submitAll(slices.Repeat([]model.Submission{{Function: function}}, count))
}

// submitWithKeys submits one task of function f for each element of keys.
func (h *harness) submitWithKeys(keys ...string) []model.TaskID {
	var submissions []model.Submission
	for _, key := range keys {
		submissions = append(submissions, model.Submission{Function: "f", Key: key})
	}
	return h.submitAll(submissions)
}

// submitWithPayloads submits one task of function f for each element of payloads.
func (h *harness) submitWithPayloads(payloads ...string) []model.TaskID {
	var submissions []model.Submission
	for _, payload := range payloads {
		submissions = append(submissions, model.Submission{Function: "f", Payload: []byte(payload)})
	}
	return h.submitAll(submissions)
}

func (h *harness) submitDefaultTask(function string) model.TaskID {
	return h.submitTasks(function, 1)[0]
}

func (h *harness) newActionCommand(action model.TaskAction, id model.TaskID) *engine.ApplyTaskAction {
	task, err := h.store.GetTask(h.ctx, h.group, id, h.now)
	if err != nil {
		task.Task = &model.Task{ID: id}
	}
	return &engine.ApplyTaskAction{Action: action, Tasks: []*model.Task{task.Task}}
}

func (h *harness) applyAction(action model.TaskAction, id model.TaskID) error {
	command := h.newActionCommand(action, id)
	h.runCycles(command)
	return command.Errs[0]
}

func (h *harness) cancelTask(id model.TaskID) error { return h.applyAction(model.ActionCancel, id) }

func (h *harness) retryTask(id model.TaskID) error { return h.applyAction(model.ActionRetry, id) }

func (h *harness) getTask(id model.TaskID) ledger.TaskView {
	h.t.Helper()
	task, err := h.store.GetTask(h.ctx, h.group, id, h.now)
	h.requireNoError(err)
	return task
}

func (h *harness) listTasks() []ledger.TaskView {
	page, err := h.store.ListTasks(h.ctx, h.group, ledger.TaskFilter{Limit: 20_000}, h.now)
	h.requireNoError(err)
	return page.Tasks
}

// expectTaskState checks a task's state and the number of its latest attempt.
func (h *harness) expectTaskState(id model.TaskID, state model.State, attempt int) {
	h.t.Helper()
	if task := h.getTask(id); task.State != state || task.LatestAttempt() != attempt {
		h.t.Fatalf("task %d is %s on attempt %d (last error %q), expected %s on attempt %d",
			id, task.State, task.LatestAttempt(), task.LastAttempt.Error, state, attempt)
	}
}

func (h *harness) expectExplanation(id model.TaskID, expected string) {
	h.t.Helper()
	command := &engine.ExplainTask{ID: id, Flow: h.getTask(id).QualifiedFlowKey()}
	h.runCycles(command)
	if !strings.Contains(command.Reason, expected) {
		h.t.Fatalf("explanation is %q, expected it to contain %q", command.Reason, expected)
	}
}

// decodePayloads returns the decoded JSON payloads of the tasks of function, oldest first.
func decodePayloads[T any](h *harness, function string) (list []T) {
	for _, task := range slices.Backward(h.listTasks()) {
		if task.Function == function {
			list = append(list, *new(T))
			h.requireNoError(json.Unmarshal(task.Payload, &list[len(list)-1]))
		}
	}
	return list
}

// generateKeys returns taskCount keys that cycle through keyCount distinct values.
func generateKeys(taskCount, keyCount int) (keys []string) {
	for i := range taskCount {
		keys = append(keys, strconv.Itoa(i%keyCount))
	}
	return keys
}
