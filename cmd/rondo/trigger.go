package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/rondo/rondo/internal/api"
)

func newMessageTriggerCommand(g *globalOptions) *cobra.Command {
	getTrigger := func(client *api.Client, ctx context.Context, name string) (api.TriggerDetails, error) {
		return api.NewTriggerClient(client).GetTrigger(ctx, name)
	}
	newPauseCommand := func(verb, short string, paused bool) *cobra.Command {
		return newRequestCommand(g, verb+" NAME", short, newPauseRequest[api.TriggerDetails]("trigger", paused),
			func(t api.TriggerDetails) string { return fmt.Sprintf("Trigger %s is %sd.", t.Name, verb) })
	}
	cmd := newParentCommand("trigger", "Run a function for each message of a NATS subject or stream",
		newResourceListCommand(g, "trigger", "List triggers with their message counts",
			[]string{"NAME", "SOURCE", "FUNCTION", "STATE", "RECEIVED", "FILTERED", "FAILED", "LAG", "LAST MESSAGE"},
			formatTriggerRow),
		newRequestCommand(g, "get NAME", "Show a trigger's effective definition and status", getTrigger, describeTrigger),
		newTriggerSetCommand(g),
		newPauseCommand("pause", "Stop creating tasks; the messages wait until the trigger is resumed", true),
		newPauseCommand("resume", "Resume a paused trigger, starting with the messages that waited", false),
		newDeleteCommand(g, "trigger", "Delete a trigger; its tasks remain"),
	)
	cmd.Long = cmd.Short + ".\n\nTo fire a job or a workflow now, use `rondo job trigger` or `rondo workflow trigger`."
	return cmd
}

func formatTriggerRow(t api.TriggerDetails) []string {
	var lag string
	if t.Status.Stream != nil {
		lag = strconv.FormatUint(t.Status.Stream.Lag, 10)
	}
	return []string{
		t.Name, formatCell(t.Definition.DescribeSource()), t.Definition.DescribeTarget(), t.State,
		fmt.Sprint(t.Status.Received), fmt.Sprint(t.Status.Filtered), fmt.Sprint(t.Status.Failed), lag,
		formatTime(t.Status.LastMessageAt),
	}
}

func describeTrigger(t api.TriggerDetails) string {
	status, signalCount := &t.Status, ""
	if t.Definition.Signal != "" || status.Signals > 0 {
		signalCount = fmt.Sprint(status.Signals)
	}
	fields := [][2]string{
		{"name", t.Name}, {"state", t.State}, {"defined by", formatDefinitionSources(t.Declared != nil, t.Override != nil)},
		{"messages", fmt.Sprintf("%d received, %d filtered, %d duplicate, %d failed, %d waiting",
			status.Received, status.Filtered, status.Duplicates, status.Failed, status.Staged+status.Held)},
		{"tasks", fmt.Sprint(status.Tasks)}, {"signals", signalCount},
		{"last message", formatTime(status.LastMessageAt)},
		{"last error", formatTime(status.LastErrorAt) + " " + status.LastError},
	}
	if stream := status.Stream; stream != nil {
		fields = append(fields, [][2]string{
			{"connected", strconv.FormatBool(stream.Connected)},
			{"position", fmt.Sprint(stream.Position)}, {"lag", fmt.Sprint(stream.Lag)},
			{"discarded", fmt.Sprint(stream.Discarded)},
			{"stream error", formatTime(stream.ErrorSince) + " " + stream.Error}, {"notice", stream.Notice},
		}...)
	}
	return formatFields(append(fields, [2]string{"definition", formatYAML(t.Definition)}))
}
