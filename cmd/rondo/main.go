// Command rondo runs a Rondo node, a worker for an external program, or a client command against a node.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/rondo/rondo/cmd/rondo/internal/ballast"
	"github.com/rondo/rondo/internal/api"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal terminates the process immediately
	root := newRootCommand()
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "rondo:", escapeControlCharacters(suggestCommand(root, err).Error()))
		os.Exit(1)
	}
	runtime.KeepAlive(ballast.Bytes)
}

// globalOptions holds the flags that every command accepts.
type globalOptions struct {
	target api.Target
	printer
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "rondo",
		Short: "Run functions now, later, on a schedule, or repeatedly until they succeed",
		Long: `Rondo runs functions now, later, on a schedule, or repeatedly until they succeed.

A task is one call of a function, and a worker runs it. A job creates tasks on a schedule, and a workflow runs
a graph of steps. All of these belong to a group, and are stored by a node in its ledger (a SQL database).

Client commands connect to the node at RONDO_URL (default http://` + api.DefaultHTTPAddress + `)
with the token in RONDO_TOKEN. Neither variable is required for a local node with default settings.
RONDO_CA is the path of a PEM file with additional certificate authorities to trust.`,
		Example: `  rondo serve --demo
  rondo worker --function echo -- cat
  rondo submit echo '"hello"' --wait`,
		Version:       getVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.DisableSuggestions = true // suggestCommand replaces cobra's suggestions
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see %s --help)", err, cmd.CommandPath())
	})
	g := &globalOptions{stdout: os.Stdout, stderr: os.Stderr}
	root.PersistentFlags().StringVar(&g.target.Group, "group", "",
		"the `name` of the group to use (default $RONDO_GROUP, or \"default\")")
	root.PersistentFlags().BoolVar(&g.json, "json", false, "print one JSON object per line")
	addSubcommands(g, root)
	addExamplesAndCompletions(g, root)
	installSwitchFormatting(root)
	installFlagValidation(root)
	return root
}

// addSubcommands adds all commands to root, in the sections of `rondo --help`.
func addSubcommands(g *globalOptions, root *cobra.Command) {
	addSection := func(title string, commands ...*cobra.Command) (id string) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
		return title
	}
	addSection("Run nodes and workers", newServeCommand(g), newWorkerCommand(g), newRolloutCommand(g))
	addSection("Tasks and functions",
		newSubmitCommand(g), newTaskCommand(g), newFunctionCommand(g), newMessageTriggerCommand(g),
		newRetryCommand(g), newSceneCommand(g))
	addSection("Jobs and workflows",
		newJobCommand(g), newBatchCommand(g), newWorkflowCommand(g), newRunCommand(g), newCronCommand(g))
	addSection("Monitoring",
		newStatusCommand(g), newProblemsCommand(g), newHistoryCommand(g), newWhyCommand(g), newFindCommand(g),
		newWorkersCommand(g), newSubscribersCommand(g), newEventsCommand(g), newConsoleCommand(g))
	addSection("Configuration",
		newApplyCommand(g), newExportCommand(g), newSchemaCommand(),
		newManifestCommand(g),
		newConnectionCommand(g), newChannelCommand(g), newAlertCommand(g))
	addSection("Access control", newGroupCommand(g), newTokenCommand(g), newAuditCommand(g))
	addSection("Operations", newNodeCommand(g), newLedgerCommand(g), newBackupCommand(g), newLoadtestCommand(g))
	otherID := addSection("Other commands", newVersionCommand(g))
	root.SetHelpCommandGroupID(otherID)
	root.SetCompletionCommandGroupID(otherID)
}
