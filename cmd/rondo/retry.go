package main

import "github.com/spf13/cobra"

func newRetryCommand(g *globalOptions) *cobra.Command {
	report := newSubmitterCommand(g, "scene")
	report.Use = "report SCENE [JSON]"
	report.Short = "Report a failed call for retry, or one per line of a file"
	report.Long = `Report a failed call for retry, and print the id of its task after it is stored on disk.

Without --idempotent-id, the id is the value of the scene's expression, or a hash of the arguments if it has none.
No task is created while an unfinished task has the same id. The task runs on any worker that handles a function
with the scene's name. The first attempt is due immediately, or with --error after the scene's first backoff delay.`
	report.Example = `  rondo retry report notify '{"orderId": 7}' --error 'connection refused'`

	list := newTaskListCommand(g, "*")
	list.Short = "List the tasks created by reports, newest first"
	list.Example = "  rondo retry list --scene notify --state dead --biz-no 7"
	cmd := newParentCommand("retry", "Report failed calls for retry, and list the resulting tasks", report, list)
	cmd.Long = cmd.Short + ".\n\nA scene holds the retry settings for one kind of call; see `rondo scene`.\n" +
		"To retry, cancel, suspend or delete reported tasks, use `rondo task` with an id or with --scene."
	return cmd
}
