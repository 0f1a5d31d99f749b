package main

import (
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rondo/rondo/internal/api"
)

func newTaskCausesCommand(g *globalOptions) *cobra.Command {
	var filter api.TaskFilter
	cmd := renameCommand("causes", newListCommand(g, "Group dead tasks by function and error",
		func(client *api.Client, ctx context.Context) (api.Page[api.DeadLetterGroup], error) {
			deadLetters, err := client.GetDeadLetters(ctx, filter)
			if deadLetters.Partial {
				g.printNotice("Omitted %d of %d causes, covering %d of %d dead tasks. Narrow the filter to list them.",
					deadLetters.OmittedCauses, deadLetters.OmittedCauses+len(deadLetters.Groups), deadLetters.OmittedTasks,
					deadLetters.Examined)
			}
			return api.Page[api.DeadLetterGroup]{Items: deadLetters.Groups}, err
		}, []string{"FUNCTION", "TASKS", "NEWEST TASK", "LAST FAILURE", "CAUSE"}, func(d api.DeadLetterGroup) []string {
			return []string{
				d.Function, strconv.Itoa(d.Count), d.NewestID,
				formatTime(d.LastAt), strings.ReplaceAll(d.Cause, "\t", " "),
			}
		}))
	addFilterFlags(cmd, &filter)
	cmd.Example = "  rondo task causes --function charge --ended-since 2h\n" +
		"  rondo task retry --function charge --cause 'cannot charge # cents'"
	return cmd
}
