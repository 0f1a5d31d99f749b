package console

import (
	"crypto/rand"
	"slices"
	"strings"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

func buildRunSignalConfirmation(r *request) (confirmation, error) {
	run, err := r.api.GetRun(r.ctx, r.PathValue("id"), 0)
	name := field{Name: "signal", Label: "Signal", Kind: "select", Choices: listAwaitedSignals(&run)}
	if len(name.Choices) > 0 {
		name.Value = name.Choices[0]
	} else {
		name.Kind = "text"
	}
	return confirmation{
		Title: "Send a signal to run " + run.ID, SubmitLabel: "Send the signal", isNonDestructive: true,
		Text:    "If the step that waits for the signal has not started yet, the signal is stored for it.",
		Section: "runs", BackURL: r.buildPath("runs", run.ID),
		Fields: []field{
			name,
			{Name: "payload", Label: "Payload", Kind: "textarea", Help: "Optional JSON. It becomes the step's result."},
			newHiddenField("dedupId", rand.Text()),
		},
	}, err
}

func signalRun(r *request) (*page, error) {
	signal := model.Signal{
		Name: r.PostForm.Get("signal"), Payload: []byte(strings.TrimSpace(r.PostForm.Get("payload"))),
		DedupID: r.PostForm.Get("dedupId"),
	}
	receipt, err := api.NewRunClient(r.api).SignalRun(r.ctx, r.PathValue("id"), signal)
	return r.redirectWithMessage(r.buildPath("runs", receipt.RunID), "The run has received signal "+signal.Name+".", err)
}

func buildResumeConfirmation(r *request) (confirmation, error) {
	run, err := r.api.GetRun(r.ctx, r.PathValue("id"), 0)
	fields := []field{{
		Name: "definition", Label: "Definition", Kind: "select", Value: api.OriginalDefinition,
		Choices: []string{api.OriginalDefinition, api.CurrentDefinition},
		Help:    "The run's original steps, or the workflow's current ones, which are matched by name.",
	}}
	isStartedFailureStep := func(s api.RunStep) bool { return s.HasFailureCondition() && !s.StartedAt.IsZero() }
	if slices.ContainsFunc(run.Steps, isStartedFailureStep) {
		fields = append(fields, field{
			Name: forceField, Label: "Continue although failure steps have run", Kind: "checkbox",
			Help: "A failure step, such as a refund, may have undone earlier steps. Those do not run again.",
		})
	}
	return confirmation{
		Title: "Resume run " + run.ID + "?", SubmitLabel: "Resume the run", Fields: fields, isNonDestructive: true,
		Text:    "The run continues from the steps at which it stopped. Steps that have succeeded do not run again.",
		Section: "runs", BackURL: r.buildPath("runs", run.ID),
	}, err
}

func resumeRun(r *request) (*page, error) {
	options := api.ResumeOptions{Definition: r.PostForm.Get("definition"), Force: r.PostForm.Has(forceField)}
	run, err := api.NewRunClient(r.api).ResumeRun(r.ctx, r.PathValue("id"), options)
	if err != nil {
		return nil, err
	}
	return r.redirectWithMessage(r.buildPath("runs", run.ID), "The run was resumed. "+run.Resumed.Describe(), nil)
}

func buildRunCancelConfirmation(r *request) (confirmation, error) {
	run, err := r.api.GetRun(r.ctx, r.PathValue("id"), 0)
	active := slices.DeleteFunc(run.Steps, func(s api.RunStep) bool {
		return s.State != model.StepRunning.String() && s.State != model.StepWaiting.String()
	})
	return buildCancelConfirmation(r, "run", run.ID, formatCount(len(active), "running step"),
		" No further step starts, including failure steps."), err
}

func cancelRun(r *request) (*page, error) {
	run, err := r.api.CancelRun(r.ctx, r.PathValue("id"))
	return r.redirectWithMessage(r.buildPath("runs", run.ID), "", err)
}
