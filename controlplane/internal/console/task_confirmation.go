package console

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

// buildConfirmation returns the confirmation of the action for the tasks counted in preview.
func (a taskAction) buildConfirmation(preview api.ActionResult, backURL string) confirmation {
	text := a.effect
	if preview.Matched == 1 {
		text = strings.Replace(text, "Each", "It", 1)
	}
	switch {
	case preview.Running == 0:
	case preview.Matched == 1:
		text = "It is running, and will be stopped. " + text
	default:
		text = fmt.Sprintf("%s of them %s running, and will be stopped. %s",
			formatNumber(preview.Running), selectText(preview.Running == 1, "is", "are"), text)
	}
	if a.SkipsBatchTasks() {
		text += " Tasks that belong to a batch are skipped."
	}
	label := a.label + " " + formatCount(preview.Matched, "task")
	return confirmation{
		Title:            label + "?",
		Text:             text,
		SubmitLabel:      label,
		Section:          "tasks",
		BackURL:          backURL,
		isNonDestructive: !a.isDestructive,
		Fields: []field{
			newHiddenField(backParameter, backURL),
			newHiddenField("count", strconv.Itoa(preview.Matched)),
			newHiddenField("running", strconv.Itoa(preview.Running)),
		},
	}
}

// previewTasks counts the tasks with ids, and the running ones that a would stop.
func (a taskAction) previewTasks(r *request, ids ...string) (api.ActionResult, error) {
	preview := api.ActionResult{Matched: len(ids)}
	filter := api.TaskFilter{IDs: strings.Join(ids, ","), State: model.Running.String()}
	running, err := r.api.PreviewAction(r.ctx, a.TaskAction, filter)
	preview.Running = running.Running
	return preview, err
}

// checkTasksConfirmed returns a conflict if more of the tasks with ids are running than the user has confirmed.
// Cancel and Suspend are exempt. Their confirmations always state that running handlers are stopped, and they are used
// on busy queues, where the number of running tasks changes constantly.
func (a taskAction) checkTasksConfirmed(r *request, ids ...string) error {
	if a.TaskAction != model.ActionDelete && a.TaskAction != model.ActionMarkDone {
		return nil
	}
	confirmedRunning, _ := strconv.Atoi(r.PostForm.Get("running"))
	current, err := a.previewTasks(r, ids...)
	if err == nil && current.Running > confirmedRunning {
		return model.Conflict.Errorf("more tasks are running now than you confirmed, so the action was not applied")
	}
	return err
}

func confirmTaskAction(r *request) (confirmation, error) {
	id := r.PathValue("id")
	a, err := findAction(r.PathValue("action"))
	if err != nil {
		return confirmation{}, err
	}
	preview, err := a.previewTasks(r, id)
	q := a.buildConfirmation(preview, r.findReturnURL(r.buildPath("tasks", id)))
	q.Title = fmt.Sprintf("%s task %s?", a.label, id)
	return q, err
}

func applyTaskAction(r *request) (*page, error) {
	id := r.PathValue("id")
	a, err := findAction(r.PathValue("action"))
	if err == nil {
		err = a.checkTasksConfirmed(r, id)
	}
	if err != nil {
		return nil, err
	}
	t, err := r.api.ApplyTaskAction(r.ctx, a.TaskAction, id)
	redirectURL := r.findReturnURL(r.buildPath("tasks", id))
	if a.TaskAction == model.ActionDelete {
		r.Form.Set(backParameter, cmp.Or(r.Form.Get("list"), redirectURL))
		redirectURL = r.findListURL(id)
	}
	message := fmt.Sprintf("Task %s was %s.", t.ID, a.pastTense)
	if a.TaskAction == model.ActionCancel && t.IsCompensating() {
		message += " It ends once its compensations have run."
	}
	return r.redirectWithMessage(redirectURL, message, err)
}
