package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rondo/rondo/controlplane"
)

func newMarkRestoredCommand(g *globalOptions) *cobra.Command {
	return &cobra.Command{
		Use: "mark-restored URL", Short: "Prevent a restored ledger from reusing ids", Args: acceptArgsUpTo(1),
		Long: "Prevent a restored ledger from reusing ids.\n\n" +
			"Run this after restoring a ledger with the database's own tools, before starting any node on it.\n" +
			"New tasks, batches, runs and events then receive ids above any that were issued after the backup.\n" +
			"It is not required for a file written by `rondo backup`.",
		Example: "  rondo ledger mark-restored postgres://rondo@db/rondo",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			db, err := openExistingLedger(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, db.Close()) }()
			groupCount, err := controlplane.MarkRestored(cmd.Context(), db)
			if err != nil {
				return err
			}
			return g.printResult(map[string]int{"groups": groupCount},
				fmt.Sprintf("The ledger is marked as restored (groups: %d). You can start its nodes now.", groupCount))
		},
	}
}
