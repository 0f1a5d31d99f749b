package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

// defaultStepLimit is the number of steps and signals that a command shows without --limit.
const defaultStepLimit = 50

// taskDetails is the output of `rondo task get`.
type taskDetails struct {
	api.Task
	Journal *api.Journal `json:"journal,omitempty"`
}

// withJournal adds the most recent steps and signals to the result of getTask, if the token may read them.
func withJournal(getTask requestFunc[api.Task]) requestFunc[taskDetails] {
	return func(client *api.Client, ctx context.Context, id string) (taskDetails, error) {
		task, err := getTask(client, ctx, id)
		if err != nil || !task.HasJournal {
			return taskDetails{Task: task}, err
		}
		journal, err := api.NewJournalClient(client).GetJournal(ctx, id, api.JournalFilter{}, "", defaultStepLimit)
		if errors.Is(err, model.Forbidden) {
			return taskDetails{Task: task}, nil
		}
		return taskDetails{task, &journal}, err
	}
}

func describeTaskDetails(t taskDetails) string {
	switch {
	case t.Journal != nil:
		return describeTask(t.Task) + "\n\n" + describeJournal(t.ID, t.Journal)
	case t.HasJournal:
		return describeTask(t.Task) + "\n\nThe token may not read the task's steps and signals."
	}
	return describeTask(t.Task)
}

func newTaskStepsCommand(g *globalOptions) *cobra.Command {
	var filter api.JournalFilter
	cmd := &cobra.Command{
		Use: "steps ID [STEP]", Args: acceptArgsUpTo(2),
		Short:   "List the steps and signals of a task, or show one step with its complete result",
		Example: "  rondo task steps 42 --state waiting --limit 1000\n  rondo task steps 42 charge",
	}
	addNonEmptyFlag(cmd, &filter.State, "state",
		"only steps in this `state`: waiting, succeeded, failed, reopened or interrupted")
	limit := cmd.Flags().Int("limit", defaultStepLimit, "the `number` of most recent steps and signals to list")
	cmd.RunE = g.withClient(func(ctx context.Context, client *api.Client, args []string) (err error) {
		if *limit < 1 {
			return fmt.Errorf("--limit is %d: it must be at least 1", *limit)
		}
		if len(args) == 2 {
			filter.Step = args[1]
			err = cmp.Or(model.ValidateStepName(filter.Step), rejectFlagsIf(true, cmd, "with a step", "state", "limit"))
		}
		if err != nil {
			return err
		}
		journal, err := api.NewJournalClient(client).GetJournal(ctx, args[0], filter, "", *limit)
		switch {
		case err != nil:
			return err
		case filter.Step != "":
			return g.printResult(journal.Steps[0], describeStep(&journal.Steps[0]))
		}
		return g.printResult(journal, describeJournal(args[0], &journal))
	})
	return cmd
}

func describeStep(s *api.TaskStep) string {
	var failureCount string
	if s.FailureCount > 0 {
		failureCount = fmt.Sprint(s.FailureCount)
	}
	return formatFields([][2]string{
		{"name", s.Name}, {"kind", s.DescribeTarget()}, {"state", s.State}, {"compensation", s.Compensation},
		{"attempt", fmt.Sprint(s.Attempt)}, {"failures", failureCount},
		{"started", formatTime(s.StartedAt)}, {"ended", formatTime(s.EndedAt)}, {s.DescribeWakeAt(), formatTime(s.WakeAt)},
		{"result", string(s.Result)}, {"error", s.Error},
	})
}

func describeJournal(taskID string, journal *api.Journal) string {
	var sections []string
	if len(journal.Steps) > 0 {
		rows := [][]string{{"STEP", "KIND", "STATE", "STARTED", "DURATION", "RESULT OR ERROR"}}
		for _, step := range journal.Steps {
			rows = append(rows, formatStepRow(&step))
		}
		sections = append(sections, formatTable(rows))
	}
	if len(journal.Signals) > 0 {
		rows := [][]string{{"SIGNAL", "RECEIVED", "READ BY", "PAYLOAD"}}
		for _, s := range journal.Signals {
			rows = append(rows,
				[]string{s.Name, formatTime(s.ReceivedAt), cmp.Or(s.ReadBy, "(unread)"), formatCell(s.FormatPayload())})
		}
		sections = append(sections, formatTable(rows))
	}
	if journal.Next != "" {
		sections = append(sections, fmt.Sprintf("These are the most recent of %d steps and %d signals. "+
			"`rondo task steps %s --limit N` lists more.", journal.StepCount, journal.SignalCount, taskID))
	}
	return cmp.Or(strings.Join(sections, "\n\n"), "There are no such steps.")
}

func formatStepRow(s *api.TaskStep) []string {
	var duration string
	if !s.EndedAt.IsZero() {
		duration = formatElapsed(s.StartedAt, s.EndedAt)
	}
	outcome := cmp.Or(s.Error, s.FormatResult())
	if !s.WakeAt.IsZero() {
		outcome = strings.TrimSuffix(s.DescribeWakeAt()+" at "+formatTime(s.WakeAt)+": "+outcome, ": ")
	}
	return []string{
		formatCell(s.Name), s.DescribeTarget(), s.State, formatTime(s.StartedAt), duration, formatCell(outcome),
	}
}
