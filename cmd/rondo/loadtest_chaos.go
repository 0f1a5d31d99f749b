package main

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rondo/rondo/loadtest/chaos"
)

func newChaosCommand(g *globalOptions) *cobra.Command {
	config := chaos.Config{
		ChildArgs: []string{"loadtest", "chaos", "child"},
		Logf: func(format string, args ...any) {
			g.printNotice(time.Now().Format("15:04:05.000 ")+format, args...)
		},
	}
	cmd := &cobra.Command{
		Use:   "chaos",
		Short: "Verify the delivery guarantees under injected faults",
		Long: `Run temporary nodes, workers, NATS subscribers, an HTTP service and an outside NATS server under a
mixed load, inject faults, and compare the ledger with what the clients observed.

The faults kill and suspend processes; close, silence and stall connections; delete streams; and
restart the database of a cluster. They affect only the processes that this command starts.

With --namespaces, each node, the PostgreSQL primary and a synchronous standby run in a network
namespace of their own. Further faults then partition the network, drop connections silently, and
promote the standby. The host's network is not changed.

For each kind of fault, the report has the longest outage: the time in which no node, other than the
fault's target in a cluster, acknowledged a submit over HTTP, or none over NATS. With --json, it
lists every fault.

A failed run lists the violated invariants and retains its directory, with the logs and the ledger.`,
		Example: "  rondo loadtest chaos\n  rondo loadtest chaos --nodes 3 -n 100000 --faults 20\n" +
			"  rondo loadtest chaos --nodes 3 --namespaces -n 30000 --faults 56",
		Args: acceptArgsUpTo(0),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if config.Executable, err = os.Executable(); err != nil {
				return err
			}
			if !cmd.Flags().Changed("seed") {
				config.Seed = uint64(rand.Uint32())
			}
			report, err := chaos.Run(cmd.Context(), config)
			if err == nil || len(report.Violations) > 0 {
				err = errors.Join(err, g.printResult(report, describeChaosReport(&report)))
			}
			if len(report.Violations) > 0 {
				err = errors.Join(err, fmt.Errorf("invariants violated: %d", len(report.Violations)))
			}
			if len(report.RetainedDirectories) > 0 {
				g.printNotice("the logs and the ledger are retained in %s", strings.Join(report.RetainedDirectories, " and "))
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&config.Nodes, "nodes", 1,
		"the number of nodes: 1 uses SQLite; 3 or more require an installed PostgreSQL")
	flags.BoolVar(&config.UsesNamespaces, "namespaces", false,
		"run a cluster and a replicated PostgreSQL in network namespaces; requires Linux, iproute2 and nftables")
	flags.BoolVar(&config.HasAsyncStandby, "async-standby", false,
		"with --namespaces, replicate asynchronously, to show that a promotion then loses tasks")
	flags.IntVarP(&config.Tasks, "tasks", "n", 1_000_000, "the minimum number of acknowledged tasks")
	flags.IntVar(&config.Faults, "faults", 200, "the number of faults to inject")
	flags.StringSliceVar(&config.FaultKinds, "kinds", nil,
		"inject only these fault `kinds`: "+strings.Join(chaos.ListFaultKinds(chaos.Config{UsesNamespaces: true}), ", "))
	flags.DurationVar(&config.FaultInterval, "pace", time.Second, "the load time between faults, excluding outages")
	flags.DurationVar(&config.MaxFaultDuration, "longest", 8*time.Second, "the maximum duration of a fault")
	flags.DurationVar(&config.MinFaultDuration, "shortest", 0, "the minimum duration of a fault")
	flags.BoolVar(&config.IsSequential, "sequential", false,
		"start each fault after the recovery from the previous one, so that each outage has one cause")
	flags.Uint64Var(&config.Seed, "seed", 0, "reproduce the fault order and durations of an earlier run (default: random)")
	flags.StringVar(&config.ParentDirectory, "dir", "",
		"the parent `directory` of the run's files (default: the system's temp directory)")
	cmd.AddCommand(&cobra.Command{
		Use: "child ROLE DIRECTORY", Short: "Run a child process of a chaos run", Hidden: true, Args: acceptArgs(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return chaos.RunChild(cmd.Context(), args[0], args[1], func() { fmt.Fprintln(g.stdout, "ready") })
		},
	})
	return cmd
}

func describeChaosReport(r *chaos.Report) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n\n", formatChaosFaults(r))
	fmt.Fprintln(&text, formatFields([][2]string{
		{"run", fmt.Sprintf("nodes %d, seed %d, %d faults, %.0f s", r.Nodes, r.Seed, len(r.FaultReports), r.Seconds)},
		{"submits", fmt.Sprintf("%d acknowledged, %d duplicates, %d unanswered, %d awaited",
			r.Acknowledged, r.Duplicates, r.Unanswered, r.Waits)},
		{"ledger", fmt.Sprintf("%d tasks, %d attempts lost or interrupted, %d batches, %d runs, %d callbacks",
			r.Tasks, r.LostAttempts, r.Batches, r.Runs, r.Callbacks)},
		{"steps", fmt.Sprintf("%d recorded, %d calls interrupted before their record, %d signals, %d tasks compensated",
			r.Steps, r.UnrecordedStepCalls, r.Signals, r.CompensatedTasks)},
		{"subscribers", fmt.Sprintf("%d attempts received, %d acknowledgements confirmed", r.Deliveries, r.Confirmations)},
		{"messages", fmt.Sprintf("%d outside, %d embedded, %d results published, %d events consumed",
			r.OutsideMessages, r.EmbeddedMessages, r.PublishedResults, r.Events)},
	}))
	if len(r.Violations) == 0 {
		text.WriteString("no invariant was violated")
	}
	for _, v := range r.Violations {
		fmt.Fprintf(&text, "VIOLATED %d times: %s\n  %s\n", v.Count, v.Rule, strings.Join(v.Examples, "\n  "))
	}
	return strings.TrimSpace(text.String())
}

// formatChaosFaults returns a table with the longest outages of each fault kind, without and with overlapping faults.
func formatChaosFaults(r *chaos.Report) string {
	rows := [][]string{{"FAULT", "COUNT", "LONGEST OUTAGE", "WITH OTHER FAULTS"}}
	for _, kind := range slices.Sorted(maps.Keys(r.Faults)) {
		formatLongestOutage := func(overlaps bool) string {
			var seconds []float64
			for _, f := range r.FaultReports {
				if f.Kind == kind && f.Overlaps == overlaps {
					seconds = append(seconds, f.OutageSeconds)
				}
			}
			if len(seconds) == 0 {
				return "-"
			}
			return fmt.Sprintf("%.1f s", slices.Max(seconds))
		}
		rows = append(rows, []string{kind, fmt.Sprint(r.Faults[kind]), formatLongestOutage(false), formatLongestOutage(true)})
	}
	return formatTable(rows)
}
