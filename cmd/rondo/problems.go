package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rondo/rondo/internal/api"
)

func newProblemsCommand(g *globalOptions) *cobra.Command {
	var kind string
	cmd := newPagedListCommand(g, "List everything that needs attention, errors first",
		func(client *api.Client, ctx context.Context, cursor string, limit int) (api.Page[api.GroupProblem], error) {
			return api.NewHealthClient(client).ListProblems(ctx, kind, cursor, limit)
		},
		[]string{"SEVERITY", "KIND", "NAME", "TIME", "PROBLEM"},
		func(p api.GroupProblem) []string {
			return []string{p.Severity, p.Kind, p.Name, formatTime(p.Time), p.Text}
		})
	cmd.Flags().StringVar(&kind, "kind", "", "list only this `kind`: "+strings.Join(api.ProblemKinds, ", "))
	return renameCommand("problems", cmd)
}
