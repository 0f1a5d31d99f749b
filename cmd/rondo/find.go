package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rondo/rondo/internal/api"
)

func newFindCommand(g *globalOptions) *cobra.Command {
	return &cobra.Command{
		Use: "find TEXT", Short: "Find anything by its id, name, business number or idempotent id",
		Args: cobra.MinimumNArgs(1),
		Long: `Find tasks, batches and runs by id, business number or idempotent id, and definitions and workers by a part of
their name, description or labels. Exact matches are first. The exit status is 1 if nothing is found.`,
		Example: "  rondo find 4711\n  rondo find order-2030-17\n  rondo find nightly team=payments",
		RunE: g.withClient(func(ctx context.Context, client *api.Client, words []string) error {
			text := strings.Join(words, " ")
			result, err := api.NewSearchClient(client).Find(ctx, text)
			if err == nil && len(result.Matches) > 0 {
				err = g.printTable(result.Matches, []string{"KIND", "NAME", "MATCHED BY", "STATE", "CREATED", "DESCRIPTION"},
					func(m api.Match) []string {
						return []string{m.Kind, m.Name, m.Field, m.State, formatTime(m.CreatedAt), formatCell(m.Description)}
					})
			}
			for _, m := range result.Truncated {
				g.printNotice("More matches of the kind %s exist: `rondo %[1]s list` lists them.", m.Kind)
			}
			if end := result.Unscanned; result.NeedsScanWarning() {
				g.printNotice("Ended tasks with an id below %s were not searched for the idempotent id: "+
					"`rondo task list --idempotent-id %q` searches all.", end.Cursor, end.IdempotentID)
			}
			if err == nil && len(result.Matches) == 0 {
				return fmt.Errorf("nothing matches %q", text)
			}
			return err
		}),
	}
}
