package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/rondo/rondo/internal/api"
)

func newConsoleCommand(g *globalOptions) *cobra.Command {
	return &cobra.Command{
		Use: "console", Short: "Print a single-use sign-in link for the web console, valid for one hour",
		Args: acceptArgsUpTo(0),
		Long: "Print a single-use sign-in link for the web console, valid for one hour.\n" +
			"The session has the permissions of the token that runs this command.",
		RunE: g.withClient(func(ctx context.Context, client *api.Client, _ []string) error {
			link, err := client.CreateSignInLink(ctx)
			if err != nil {
				return err
			}
			return g.printResult(map[string]string{"url": link}, link)
		}),
	}
}
