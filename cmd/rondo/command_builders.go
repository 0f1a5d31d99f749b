package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rondo/rondo/internal/api"
)

// This file contains the generic constructors from which most subcommands are built.

// runFunc is the type of [cobra.Command.RunE].
type runFunc func(cmd *cobra.Command, args []string) error

// withClient returns a runFunc that creates an API client for g.target, calls run and closes the client.
func (g *globalOptions) withClient(run func(ctx context.Context, client *api.Client, args []string) error) runFunc {
	return func(cmd *cobra.Command, args []string) error {
		client, err := api.NewClient(g.target)
		if err != nil {
			return err
		}
		defer client.Close()
		return run(cmd.Context(), client, args)
	}
}

// newParentCommand returns a command that only groups children. Its RunE rejects an unknown subcommand, for which cobra
// would print the help and exit with status 0.
func newParentCommand(name, short string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: name, Short: short,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			var names []string
			for _, child := range cmd.Commands() {
				names = append(names, child.Name())
			}
			return fmt.Errorf("%s has no such command: use one of %s", cmd.CommandPath(), strings.Join(names, ", "))
		},
	}
	cmd.AddCommand(children...)
	return cmd
}

// acceptArgsUpTo accepts 1 to maxCount positional arguments, or none if maxCount is 0.
func acceptArgsUpTo(maxCount int) cobra.PositionalArgs { return acceptArgs(min(1, maxCount), maxCount) }

// acceptArgs accepts minCount to maxCount positional arguments. Its error omits the arguments, because they may contain
// a password.
func acceptArgs(minCount, maxCount int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < minCount || len(args) > maxCount {
			return fmt.Errorf("wrong number of arguments (%d); usage: %s", len(args), cmd.UseLine())
		}
		return nil
	}
}

// requestFunc is an API client method that operates on the one resource identified by name.
type requestFunc[T any] func(client *api.Client, ctx context.Context, name string) (T, error)

// newPauseRequest returns the request that pauses or resumes a definition of the given kind.
func newPauseRequest[T any](kind string, paused bool) requestFunc[T] {
	return func(client *api.Client, ctx context.Context, name string) (T, error) {
		return client.SetPaused[T](ctx, kind, name, paused)
	}
}

// newRequestCommand returns a command that calls request with its single argument and prints the response.
func newRequestCommand[T any](
	g *globalOptions, use, short string, request requestFunc[T], describe func(T) string,
) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: acceptArgsUpTo(1),
		RunE: g.withClient(func(ctx context.Context, client *api.Client, args []string) error {
			response, err := request(client, ctx, args[0])
			if err != nil {
				return err
			}
			return g.printResult(response, describe(response))
		}),
	}
}

const waitFlagUsage = "wait for completion, and exit with status 1 unless it succeeded"

// fallible is a task, batch or run. CheckSucceeded returns nil if it succeeded.
type fallible interface{ CheckSucceeded() error }

// waiter holds the functions that wait for a task, batch or run to end, and format its final state.
type waiter[T fallible] struct {
	wait     requestFunc[T]
	describe func(T) string
}

// waitAndPrint waits until the resource with the given id ends and prints it. It returns an error unless the resource
// succeeded.
func waitAndPrint[T fallible](ctx context.Context, g *globalOptions, client *api.Client, id string, w waiter[T]) error {
	final, err := w.wait(client, ctx, id)
	if err != nil {
		return err
	}
	return errors.Join(g.printResult(final, w.describe(final)), final.CheckSucceeded())
}

// newWaitableCommand is like [newRequestCommand], but adds the --wait flag.
func newWaitableCommand[T fallible](
	g *globalOptions, use, short string, request requestFunc[T], describe func(T) string, w waiter[T],
) *cobra.Command {
	cmd := newRequestCommand(g, use, short, request, describe)
	wait, runWithoutWait := cmd.Flags().Bool("wait", false, waitFlagUsage), cmd.RunE
	cmd.RunE = g.withClient(func(ctx context.Context, client *api.Client, args []string) error {
		if !*wait {
			return runWithoutWait(cmd, args)
		}
		if _, err := request(client, ctx, args[0]); err != nil {
			return err
		}
		return waitAndPrint(ctx, g, client, args[0], w)
	})
	return cmd
}

// newPagedListCommand returns a list command that fetches and prints pages until --limit items are printed.
func newPagedListCommand[T any](
	g *globalOptions, short string,
	fetch func(client *api.Client, ctx context.Context, cursor string, limit int) (api.Page[T], error),
	header []string, formatRow func(T) []string,
) *cobra.Command {
	return newPagedCommand(g, short, fetch, func(items []T) error { return g.printTable(items, header, formatRow) })
}

// newPagedCommand is [newPagedListCommand] for output that is not one table.
func newPagedCommand[T any](
	g *globalOptions, short string,
	fetch func(client *api.Client, ctx context.Context, cursor string, limit int) (api.Page[T], error),
	printPage func([]T) error,
) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: short, Args: acceptArgsUpTo(0)}
	limit := cmd.Flags().Int("limit", 50, "the maximum number of items to list")
	cmd.RunE = g.withClient(func(ctx context.Context, client *api.Client, _ []string) error {
		if *limit < 1 {
			return fmt.Errorf("--limit is %d: it must be at least 1", *limit)
		}
		hasMore, hasPrinted := false, false
		for page, err := range api.IteratePages(*limit, func(cursor string, limit int) (api.Page[T], error) {
			return fetch(client, ctx, cursor, limit)
		}) {
			if err != nil {
				return err
			}
			hasMore = page.Next != ""
			if len(page.Items) == 0 && (hasMore || hasPrinted) {
				continue // a filtered page can be empty although later pages have items
			}
			if err := printPage(page.Items); err != nil {
				return err
			}
			hasPrinted = true
		}
		if hasMore && !g.json {
			g.printNotice("More items exist: increase --limit to list them.")
		}
		return nil
	})
	return cmd
}

// newListCommand returns a list command for an endpoint that returns all items in one response.
func newListCommand[T any](
	g *globalOptions, short string, fetch func(*api.Client, context.Context) (api.Page[T], error),
	header []string, formatRow func(T) []string,
) *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: short, Args: acceptArgsUpTo(0),
		RunE: g.withClient(func(ctx context.Context, client *api.Client, _ []string) error {
			page, err := fetch(client, ctx)
			if err != nil {
				return err
			}
			return g.printTable(page.Items, header, formatRow)
		}),
	}
}

// newResourceListCommand is [newListCommand] for a kind that [api.Client.ListResources] supports.
func newResourceListCommand[T any](
	g *globalOptions, kind, short string, header []string, formatRow func(T) []string,
) *cobra.Command {
	return newListCommand(g, short, func(client *api.Client, ctx context.Context) (api.Page[T], error) {
		return client.ListResources[T](ctx, kind)
	}, header, formatRow)
}

// newDeleteCommand returns a command that deletes one resource of the given kind.
func newDeleteCommand(g *globalOptions, kind, short string) *cobra.Command {
	return newRequestCommand(g, "delete NAME", short, newDeleteRequest(kind), describeDeletion)
}

func newDeleteRequest(kind string) requestFunc[api.DeletedResource] {
	return func(client *api.Client, ctx context.Context, name string) (api.DeletedResource, error) {
		return client.DeleteResource(ctx, kind, name)
	}
}

// newForcibleDeleteCommand is like [newDeleteCommand], but adds --force, for a kind that can have dependents.
// forceEffect is appended to the help text of that flag.
func newForcibleDeleteCommand(g *globalOptions, kind, short, forceEffect string) *cobra.Command {
	var force bool
	cmd := newRequestCommand(g, "delete NAME", short,
		func(client *api.Client, ctx context.Context, name string) (api.DeletedResource, error) {
			if force {
				return client.ForceDeleteResource(ctx, kind, name)
			}
			return client.DeleteResource(ctx, kind, name)
		}, describeDeletion)
	cmd.Long = short + ".\n\nWithout --force, the command fails if unfinished work or another definition depends on it."
	cmd.Flags().BoolVar(&force, "force", false, "delete it even if it has dependents"+forceEffect)
	return cmd
}

func describeDeletion(r api.DeletedResource) string {
	return fmt.Sprintf("Deleted %s %s.", r.Kind, r.Name)
}

// renameCommand replaces the name and usage line of cmd with use, and returns cmd.
func renameCommand(use string, cmd *cobra.Command) *cobra.Command {
	cmd.Use = use
	return cmd
}
