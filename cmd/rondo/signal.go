package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

// signalRequest is the arguments of a signal command. If definition, a function or a workflow, is not empty, id is an
// idempotent id.
type signalRequest struct {
	definition, id string
	signal         model.Signal
}

func newTaskSignalCommand(g *globalOptions) *cobra.Command {
	cmd := newSignalCommand(g, "task", "function", func(ctx context.Context, c *api.Client, r signalRequest) (err error) {
		var receipt api.SignalReceipt
		if journals := api.NewJournalClient(c); r.definition != "" {
			receipt, err = journals.SignalFunction(ctx, r.definition, r.id, r.signal)
		} else {
			receipt, err = journals.SignalTask(ctx, r.id, r.signal)
		}
		if err != nil {
			return err
		}
		return g.printResult(receipt, describeSignal("Task "+receipt.TaskID, r.signal.Name, receipt.Duplicate))
	})
	cmd.Long = cmd.Short + ". JSON is the payload that the handler's wait for the signal returns.\n\n" +
		"If the handler is not waiting for the signal yet, the signal is stored for it."
	return cmd
}

func newRunSignalCommand(g *globalOptions) *cobra.Command {
	cmd := newSignalCommand(g, "run", "workflow", func(ctx context.Context, c *api.Client, r signalRequest) (err error) {
		var receipt api.RunSignalReceipt
		if runs := api.NewRunClient(c); r.definition != "" {
			receipt, err = runs.SignalWorkflow(ctx, r.definition, r.id, r.signal)
		} else {
			receipt, err = runs.SignalRun(ctx, r.id, r.signal)
		}
		if err != nil {
			return err
		}
		return g.printResult(receipt, describeSignal("Run "+receipt.RunID, r.signal.Name, receipt.Duplicate))
	})
	cmd.Long = cmd.Short + ". JSON becomes the result of the step that waits for it.\n\n" +
		"If that step has not started yet, the signal is stored for it."
	return cmd
}

// newSignalCommand returns the command that calls send for a task or a run, which kind names. definitionKind is the
// flag that selects it by idempotent id.
func newSignalCommand(
	g *globalOptions, kind, definitionKind string, send func(context.Context, *api.Client, signalRequest) error,
) *cobra.Command {
	var r signalRequest
	cmd := &cobra.Command{
		Use: "signal ID NAME [JSON]", Short: "Send a signal to a " + kind,
		Example: fmt.Sprintf(`  rondo %[1]s signal 42 approval '{"by": "ann"}'`+
			"\n  rondo %[1]s signal --%[2]s order order-1042 approval", kind, definitionKind),
		Args: acceptArgs(2, 3),
		RunE: g.withClient(func(ctx context.Context, client *api.Client, args []string) error {
			if r.id, r.signal.Name = args[0], args[1]; len(args) == 3 {
				if err := validateJSONArgument(args[2]); err != nil {
					return err
				}
				r.signal.Payload = []byte(args[2])
			}
			return send(ctx, client, r)
		}),
	}
	addNonEmptyFlag(cmd, &r.definition, definitionKind,
		fmt.Sprintf("the `name` of the %s's %s; ID is then its idempotent id", kind, definitionKind))
	addNonEmptyFlag(cmd, &r.signal.DedupID, "dedup-id", "ignore the signal if the "+kind+" has received it with this `id`")
	return cmd
}

func describeSignal(receiver, name string, isDuplicate bool) string {
	if isDuplicate {
		return fmt.Sprintf("%s had already received signal %s with this dedup id.", receiver, name)
	}
	return fmt.Sprintf("%s has received signal %s.", receiver, name)
}
