package main

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

func newFunctionCommand(g *globalOptions) *cobra.Command {
	header := []string{"LOST RERUNS", "LEASE", "ROUTE"}
	return newFunctionOrSceneCommand(g, "function", header, func(s, o *model.Settings) []string {
		return []string{
			formatSetting(s.LostReruns, o.LostReruns, "0"), formatSetting(s.Lease, o.Lease, "adaptive"),
			strings.TrimSpace(formatSetting(s.Route, o.Route, "") + " " + s.Selector.String()),
		}
	})
}

func newSceneCommand(g *globalOptions) *cobra.Command {
	header := []string{"RETRY FOR", "IDEMPOTENT ID", "BIZ NO"}
	cmd := newFunctionOrSceneCommand(g, "scene", header, func(s, o *model.Settings) []string {
		return []string{
			formatSetting(s.RetryFor, o.RetryFor, ""), formatSetting(s.IdempotentID, o.IdempotentID, "hash"),
			formatSetting(s.BizNo, o.BizNo, ""),
		}
	})
	cmd.Short += " (retry settings for failed calls)"
	cmd.AddCommand(newConvertCommand(g))
	return cmd
}

// newFunctionOrSceneCommand returns the parent command for kind, which is "function" or "scene". extraHeader and
// formatExtraCells add the columns of the list subcommand that are specific to kind.
func newFunctionOrSceneCommand(
	g *globalOptions, kind string, extraHeader []string,
	formatExtraCells func(settings, override *model.Settings) []string,
) *cobra.Command {
	commonHeader := []string{"NAME", "REGISTERED", "DUE", "RUNNING", "SCHEDULED", "TIMEOUT", "MAX ATTEMPTS", "BACKOFF"}
	fullHeader := slices.Concat(commonHeader, extraHeader,
		[]string{"EXECUTOR", "CALLBACK", "PUBLISH", "FLOW CONTROL", "LABELS", "DESCRIPTION"})
	formatRow := func(f functionListing) []string {
		s, o := &f.Settings, &f.Override
		return slices.Concat([]string{
			f.Name, strconv.FormatBool(f.Registered),
			strconv.Itoa(f.Backlog.Due), strconv.Itoa(f.Backlog.Running), strconv.Itoa(f.Backlog.Scheduled),
			formatSetting(s.Timeout, o.Timeout, "none"),
			formatSetting(s.MaxAttempts, o.MaxAttempts, ""), formatSetting(s.Backoff, o.Backoff, ""),
		}, formatExtraCells(s, o), []string{
			describeExecutor(s),
			formatSetting(s.Callback, o.Callback, ""), formatSetting(s.Publish, o.Publish, ""),
			describeFlowControl(f.Function),
			formatCell(s.Labels.String()), formatCell(s.GetDescription()),
		})
	}
	var query api.DefinitionQuery
	list := newListCommand(g, "List "+kind+"s with their backlogs and effective settings; * marks an override",
		func(client *api.Client, ctx context.Context) (api.Page[functionListing], error) {
			return listFunctionsWithBacklogs(ctx, client, kind, query)
		}, fullHeader, formatRow)
	addDefinitionFlags(list, &query, "name, workers, due, running, scheduled, blocked or dead")
	return newParentCommand(kind, "List, pause, resume, limit and delete "+kind+"s", list,
		newBacklogCommand(g, kind),
		newSetPausedCommand(g, kind, true), newSetPausedCommand(g, kind, false), newSetOverridesCommand(g, kind),
		newSigningSecretCommand(g, kind),
		newForcibleDeleteCommand(g, kind, "Delete all settings of a "+kind,
			"; its unfinished tasks run with the default settings"),
	)
}

// formatSetting formats value as a table cell. It returns zeroText for a nil or zero value, and appends "*" if override
// is not nil.
func formatSetting[T any](value, override *T, zeroText string) string {
	text := zeroText
	if value != nil && !reflect.ValueOf(*value).IsZero() {
		text = formatCell(fmt.Sprint(*value))
	}
	if override != nil {
		text += "*"
	}
	return text
}

// describeExecutor returns the executor and the subject or URL of s, or "" for the default executor.
func describeExecutor(s *model.Settings) string {
	text := string(model.OrZero(s.Executor))
	if target := model.OrZero(s.Subject) + model.OrZero(s.URL).String(); target != "" {
		text += " at " + target
	}
	return formatCell(strings.TrimSpace(text))
}
