package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rondo/rondo/internal/api"
)

func newEventsCommand(g *globalOptions) *cobra.Command {
	cmd := &cobra.Command{
		Use: "events", Short: "Stream the group's events", Args: acceptArgsUpTo(0),
		Example: "  rondo events\n  rondo events --after 0 --json   # start at the oldest retained event\n" +
			"  rondo events --consumers        # list the durable consumers and their lag",
	}
	after := cmd.Flags().String("after", "", "start after the event with this `id`")
	listsConsumers := cmd.Flags().Bool("consumers", false, "list the durable consumers of RONDO_EVENTS instead")
	cmd.MarkFlagsMutuallyExclusive("after", "consumers")
	cmd.RunE = g.withClient(func(ctx context.Context, client *api.Client, _ []string) error {
		if *listsConsumers {
			return printEventConsumers(ctx, g, client)
		}
		for e, err := range client.StreamEvents(ctx, *after) {
			if err == nil {
				text := fmt.Sprintln(formatTime(e.Time), e.Kind, e.Name, cmp.Or(e.TaskID, e.BatchID, e.RunID), e.State,
					formatCell(e.Reason))
				err = g.printResult(e, strings.TrimSpace(text))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return cmd
}

func printEventConsumers(ctx context.Context, g *globalOptions, client *api.Client) error {
	status, err := client.GetStatus(ctx)
	if err != nil {
		return err
	}
	header := []string{"CONSUMER", "TOKEN", "POSITION", "UNDELIVERED", "UNACKNOWLEDGED", "LOST"}
	return g.printTable(status.EventConsumers, header, func(c api.EventConsumer) []string {
		return []string{
			c.Name, c.Owner, cmp.Or(c.Position, "0"),
			fmt.Sprint(c.Undelivered), fmt.Sprint(c.Unacknowledged), fmt.Sprint(c.Lost),
		}
	})
}
