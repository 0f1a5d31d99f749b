package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rondo/rondo/controlplane"
	"github.com/rondo/rondo/ledger/dialect"
)

func newLedgerCommand(g *globalOptions) *cobra.Command {
	var fromVersion int
	ddl := &cobra.Command{
		Use: "ddl postgres|oracle|sqlite", Short: "Print the SQL that creates or upgrades the ledger schema",
		Args:    acceptArgsUpTo(1),
		Example: "  rondo ledger ddl postgres\n  rondo ledger ddl oracle --from 1",
		RunE: func(_ *cobra.Command, args []string) error {
			selected, err := findDialect(args[0])
			if err != nil {
				return err
			}
			if fromVersion < 0 || fromVersion > dialect.SchemaVersion {
				return fmt.Errorf("--from is %d: it must be from 0 (an empty database) to %d",
					fromVersion, dialect.SchemaVersion)
			}
			script := cmp.Or(strings.TrimSpace(selected.schema.BuildScript(fromVersion)), "-- The ledger is up to date.")
			return g.printResult(map[string]string{"ddl": script}, script)
		},
	}
	ddl.Flags().IntVar(&fromVersion, "from", 0, "print only the statements that upgrade from this format `version`")
	return newParentCommand("ledger", "Prepare, check and copy ledgers (Rondo's SQL databases)", ddl,
		newLedgerCheckCommand(g), newLedgerCopyCommand(g), newMarkRestoredCommand(g))
}

// copiedTable is the output of `rondo ledger copy` for one table.
type copiedTable struct {
	Table string `json:"table"`
	Rows  int    `json:"rows"`
}

func newLedgerCopyCommand(g *globalOptions) *cobra.Command {
	var from, to string
	cmd := &cobra.Command{
		Use: "copy --from URL --to URL", Short: "Copy a ledger into an empty database", Args: acceptArgsUpTo(0),
		Long: "Copy a ledger into an empty database, including ids, keys, history, tokens and next firing times.\n" +
			"Stop all nodes of the ledger first. Each URL is " + ledgerURLFormats + ".",
		Example: "  rondo ledger copy --from sqlite:$HOME/.rondo/ledger.db --to postgres://rondo@db/rondo",
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			source, err := openExistingLedger(cmd.Context(), from)
			if err != nil {
				return fmt.Errorf("--from: %w", err)
			}
			defer func() { err = errors.Join(err, source.Close()) }()
			target, err := openLedger(cmd.Context(), to)
			if err != nil {
				return fmt.Errorf("--to: %w", err)
			}
			defer func() { err = errors.Join(err, target.Close()) }()
			return controlplane.CopyLedger(cmd.Context(), source, target, func(table string, rowCount int) {
				// An output error must not abort the copy.
				_ = g.printResult(copiedTable{table, rowCount}, fmt.Sprintf("%-20s %d", table, rowCount))
			})
		},
	}
	cmd.Flags().StringVar(&from, "from", "", "the `URL` of the source ledger")
	cmd.Flags().StringVar(&to, "to", "", "the `URL` of the empty target database")
	_ = errors.Join(cmd.MarkFlagRequired("from"), cmd.MarkFlagRequired("to")) // both flags are defined above
	return cmd
}
