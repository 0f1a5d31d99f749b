package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/wallclock"
)

// actionTexts holds the help and output text of each action. defaultStates describes the tasks that a filter without
// --state selects, and is empty if the action requires --state.
var actionTexts = map[model.TaskAction]struct{ short, defaultStates, pastTense, exampleState string }{
	model.ActionCancel: {
		"Cancel unfinished tasks and their children, and run their compensations",
		"all unfinished tasks", "cancelled", "retrying",
	},
	model.ActionRetry: {
		"Retry dead, cancelled or expired tasks", "dead tasks", "retried", "dead",
	},
	model.ActionSuspend: {
		"Suspend unfinished tasks; their idempotent ids stay reserved", "all unfinished tasks", "suspended", "retrying",
	},
	model.ActionResume: {
		"Resume suspended tasks", "suspended tasks", "resumed", "suspended",
	},
	model.ActionRunNow: {
		"Make scheduled, retrying or suspended tasks due immediately, and end the sleeps of waiting tasks",
		"all unfinished tasks", "made due", "retrying",
	},
	model.ActionMarkDone: {
		"Mark tasks as succeeded without running them; callbacks still run", "", "marked done", "dead",
	},
	model.ActionDelete: {
		"Delete tasks and their history, and release their idempotent ids", "", "deleted", "dead",
	},
}

// bulkAction holds the state of one invocation that applies action to all tasks that match filter.
type bulkAction struct {
	*printer
	client         *api.Client
	action         model.TaskAction
	filter         api.TaskFilter
	all, dryRun    bool
	tasksPerSecond float64
	// result is the value of --result, which only mark-done accepts.
	result json.RawMessage
	// fromStep and payload are the values of --from-step and --payload, which only the retry of one task accepts.
	fromStep, payload string
}

func newTaskActionCommand(g *globalOptions, action model.TaskAction) *cobra.Command {
	texts, a := actionTexts[action], &bulkAction{printer: &g.printer, action: action}
	applyAction := func(c *api.Client, ctx context.Context, id string) (api.Task, error) {
		if action == model.ActionMarkDone {
			return c.MarkTaskDone(ctx, id, a.result)
		}
		if action == model.ActionRetry {
			return a.retryTask(ctx, c, id)
		}
		return c.ApplyTaskAction(ctx, action, id)
	}
	describeState := a.describeTaskAfterAction
	use := string(action) + " {ID | FILTER...}"
	cmd := newRequestCommand(g, use, texts.short, applyAction, describeState)
	if action == model.ActionRetry || action == model.ActionResume || action == model.ActionRunNow {
		cmd = newWaitableCommand(g, use, texts.short, applyAction, describeState, taskWaiter)
	}
	stateRule := "A filter must include --state."
	if texts.defaultStates != "" {
		stateRule = "A filter without --state selects " + texts.defaultStates + "."
	}
	cmd.Long = texts.short + ".\n\nPass either one task id or filter flags. " + stateRule +
		"\nMatching tasks are processed oldest first. Tasks created after the command starts are excluded."
	cmd.Example = fmt.Sprintf("  rondo task %[1]s 42\n"+
		"  rondo task %[1]s --scene notify --state %[2]s --since 2h --dry-run", action, texts.exampleState)
	addFilterFlags(cmd, &a.filter)
	cmd.Flags().BoolVar(&a.all, "all", false, "select tasks without any filter")
	cmd.Flags().BoolVar(&a.dryRun, "dry-run", false, "count the matching tasks without changing them")
	cmd.Flags().Float64Var(&a.tasksPerSecond, "rate", 0,
		"the maximum `number` of tasks to process per second (default: unlimited)")

	if action == model.ActionMarkDone {
		cmd.Flags().
			Func("result", "the `JSON` result to store, which is passed to callbacks and later steps", func(text string) error {
				a.result = json.RawMessage(text)
				return cmp.Or(validateJSONArgument(text),
					model.ValidateJSON("result", []byte(cmp.Or(text, " ")), model.MaxPayloadBytes))
			})
	}
	if action == model.ActionRetry {
		addNonEmptyFlag(cmd, &a.fromStep, "from-step", "run the step with this `name` and all later steps again")
		addNonEmptyFlag(cmd, &a.payload, "payload",
			"replace the payload with this `JSON`, or with the content of @FILE, or of standard input with @-")
		cmd.Example += "\n  rondo task retry 42 --from-step charge\n  rondo task retry 42 --payload '{\"cents\": 500}'"
	}
	runByID := cmd.RunE
	cmd.Args = acceptArgs(0, 1)
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		return cmp.Or(
			rejectFlagsIf(len(args) == 1, cmd, "with a task id", "rate"),
			rejectFlagsIf(len(args) == 0, cmd, "without a task id", "from-step", "payload"),
			rejectFlagsIf(a.dryRun, cmd, "with --dry-run", "rate"),
			rejectFlagsIf(a.filter != (api.TaskFilter{}), cmd, "with a filter", "all"),
		)
	}
	cmd.RunE = g.withClient(func(ctx context.Context, client *api.Client, args []string) error {
		switch hasFilter := a.all || a.filter != (api.TaskFilter{}); {
		case len(args) == 1 && !hasFilter && !a.dryRun:
			return runByID(cmd, args)
		case len(args) == 1 || !hasFilter:
			return errors.New("pass either a task id or a filter such as --function, --scene or --all; " +
				"--dry-run requires a filter")
		case cmd.Flags().Changed("wait"):
			return errors.New("--wait requires a task id")
		case !(a.tasksPerSecond >= 0): // the negated comparison also rejects NaN
			return fmt.Errorf("--rate is %v: it must be greater than 0", a.tasksPerSecond)
		}
		a.client, a.filter = client, a.filter.ResolveRelativeTimes(wallclock.Now())
		return a.applyToMatches(ctx)
	})
	return cmd
}

func (a *bulkAction) describeTaskAfterAction(t api.Task) string {
	switch {
	case a.action == model.ActionDelete:
		t.State = actionTexts[a.action].pastTense
	case a.action == model.ActionRetry && t.Kind == model.SignalTask.String():
		return fmt.Sprintf("The signal that task %s stored was delivered.", t.ID)
	case t.IsCompensating() && t.State != model.Suspended.String():
		return fmt.Sprintf("Task %[1]s stays live until its compensations have run, and then ends as %[2]s. "+
			"`rondo task get %[1]s --wait` waits for that.", t.ID, t.CompensatingTo)
	case a.action == model.ActionRunNow && t.HasJournal:
		return fmt.Sprintf("Task %s is %s. Its sleeps, if any, have ended; waits for signals and children continue.",
			t.ID, t.State)
	}
	return fmt.Sprintf("Task %s is %s.", t.ID, t.State)
}

func (a *bulkAction) applyToMatches(ctx context.Context) error {
	pastTense := actionTexts[a.action].pastTense
	preview, err := a.client.PreviewAction(ctx, a.action, a.filter)
	switch {
	case err != nil:
		return err
	case a.dryRun || preview.Matched == 0:
		summary := fmt.Sprintf("%d tasks match; none was %s.", preview.Matched, pastTense)
		if preview.Matched == 1 {
			summary = fmt.Sprintf("1 task matches; it was not %s.", pastTense)
		}
		if preview.Running > 0 {
			summary += fmt.Sprintf(" %d of them are running and would be stopped.", preview.Running)
		}
		return a.printResult(preview, summary)
	}
	bar := progressbar.NewOptions(preview.Matched, progressbar.OptionSetWriter(a.stderr), progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(),
		progressbar.OptionSetVisibility(!a.json && term.IsTerminal(int(os.Stderr.Fd()))))
	page, startedAt := api.ActionPage{Limit: api.ActionPageSize, LastID: preview.LastID, Result: a.result}, time.Now()
	if a.tasksPerSecond > 0 {
		page.Limit = int(max(1, min(a.tasksPerSecond/10, api.ActionPageSize)))
	}
	total, err := a.client.ApplyActionToPages(ctx, a.action, a.filter, page, func(matched int) bool {
		_ = bar.Set(matched) // a progress bar error must not abort the action
		if a.tasksPerSecond > 0 {
			minElapsed := time.Duration(float64(matched) / a.tasksPerSecond * float64(time.Second))
			wallclock.Sleep(ctx, minElapsed-time.Since(startedAt))
		}
		return true
	})
	_ = bar.Finish()
	if err != nil {
		err = fmt.Errorf("stopped after task %s: %w", cmp.Or(total.LastID, "0"), err)
	}
	if skippedCount := total.Matched - total.Applied; err == nil && skippedCount > 0 {
		err = fmt.Errorf("%d of %d tasks were not %s", skippedCount, total.Matched, pastTense)
	}
	return errors.Join(a.printResult(total, describeActionResult(total, pastTense)), err)
}

func describeActionResult(total api.ActionResult, pastTense string) string {
	lines := []string{fmt.Sprintf("%d of %d tasks were %s.", total.Applied, total.Matched, pastTense)}
	if total.IdempotentIDConflicts > 0 {
		skipped := fmt.Sprintf("%d were skipped because another unfinished task has the same idempotent id.",
			total.IdempotentIDConflicts)
		lines = append(lines, skipped)
	}
	if total.Rejected > 0 {
		lines = append(lines, fmt.Sprintf("%d were skipped; first reason: %s.", total.Rejected, total.Reason))
	}
	return strings.Join(lines, "\n")
}
