package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rondo/rondo/loadtest/scale"
)

func newScaleCommand(g *globalOptions) *cobra.Command {
	var config scale.Config
	var names []string
	var caseList strings.Builder
	for _, c := range scale.Cases {
		names = append(names, c.Name)
		fmt.Fprintf(&caseList, "\n  %-10s %s (%d %s)", c.Name, c.Description, c.DefaultSize, c.Unit)
	}
	cmd := &cobra.Command{
		Use:   "scale [CASE...]",
		Short: "Measure a node's memory use and throughput at large sizes",
		Long: `Run the given cases, or all cases, against a temporary node in a separate process.
Each case runs at one tenth of its default size, and then at its default size.

The command fails if a task is lost or repeated, a lease expires, or the node uses more than 512 MiB
(1 GiB in a flood). It requires Linux and up to 4 GB of disk space.

Cases:` + caseList.String(),
		Example:   "  rondo loadtest scale ready delayed\n  rondo loadtest scale workers --size 2000",
		ValidArgs: names,
		PreRunE: func(cmd *cobra.Command, selected []string) error {
			hasSoak := len(selected) == 0 || slices.Contains(selected, "soak")
			return rejectFlagsIf(!hasSoak, cmd, "without the case soak", "rate", "backlog")
		},
		RunE: func(cmd *cobra.Command, selected []string) (err error) {
			if len(selected) == 0 {
				selected = names
			}
			var runs []scale.Config
			if config.Executable, err = os.Executable(); err != nil {
				return err
			}
			config.Progress = cmd.ErrOrStderr()
			for _, config.Case = range selected {
				c, err := scale.FindCase(config.Case)
				if err != nil {
					return err
				}
				if cmd.Flags().Changed("size") {
					runs = append(runs, config)
					continue
				}
				tenth, full := config, config
				tenth.Size, full.Size = c.DefaultSize/10, c.DefaultSize
				runs = append(runs, tenth, full)
			}
			for _, run := range runs {
				result, runErr := scale.Run(cmd.Context(), run)
				if runErr != nil {
					err = errors.Join(err, fmt.Errorf("%s %d: %w", run.Case, run.Size, runErr))
				}
				if result.PeakMiB == 0 || cmd.Context().Err() != nil { // no measurement, or interrupted
					break
				}
				err = errors.Join(err, g.printResult(result, describeScaleResult(&result)))
			}
			return err
		},
	}
	cmd.Flags().IntVar(&config.Size, "size", 0, "run each case once, at this size, instead of at its two default sizes")
	cmd.Flags().StringVar(&config.ParentDirectory, "dir", "",
		"the parent `directory` of the node's data (default: the system's temp directory)")
	cmd.Flags().StringVar(&config.PostgresURL, "ledger", "",
		"use a temporary schema in the PostgreSQL database at this `URL`; the soak then also reports bloat")
	cmd.Flags().IntVar(&config.SoakRate, "rate", 10_000, "tasks per second in the soak, as a multiple of 1000")
	cmd.Flags().IntVar(&config.SoakBacklog, "backlog", 0, "number of tasks that stay queued throughout the soak")
	return cmd
}

func describeScaleResult(r *scale.Result) string {
	text := fmt.Sprintf("%s %d: peak memory %.0f MiB", r.Case, r.Size, r.PeakMiB)
	for _, metric := range []struct {
		format string
		value  float64
	}{
		{"%.0f tasks/s submitted", r.FillRate}, {"%.0f duplicates/s", r.DuplicateRate},
		{"restart in %.2f s", r.RestartSeconds},
		{"signal to handler p50 %.2f ms", r.SignalP50}, {"p99 %.2f ms", r.SignalP99},
		{"%.0f tasks/s drained", r.DrainRate}, {"then %.0f tasks/s as single submits", r.SingleRate},
		{"%.0f acknowledged", float64(r.Acknowledged)}, {"%.0f rejected", float64(r.Rejected)},
		{"%.0f unanswered", float64(r.Unanswered)},
	} {
		if metric.value != 0 {
			text += ", " + fmt.Sprintf(metric.format, metric.value)
		}
	}
	for i, usage := range r.UsageByQuarter {
		text += fmt.Sprintf("\n  quarter %d: %.0f MiB resident, %.0f goroutines, ledger size %.0f MiB",
			i+1, usage.ResidentMiB, usage.Goroutines, usage.LedgerMiB)
	}
	for _, table := range r.Tables {
		text += fmt.Sprintf("\n  %s: %d rows, table %.1f MiB (%.1f if rebuilt), indexes %.1f MiB (%.1f if rebuilt), "+
			"%d autovacuums", table.Name, table.LiveRows, table.TableMiB, table.RebuiltTableMiB,
			table.IndexMiB, table.RebuiltIndexMiB, table.AutovacuumCount)
	}
	return text
}
