package main

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/rondo/rondo/controlplane"
	"github.com/rondo/rondo/internal/api"
)

func newBackupCommand(g *globalOptions) *cobra.Command {
	var dataDirectory string
	cmd := &cobra.Command{
		Use: "backup FILE", Short: "Back up the SQLite ledger while its node is running", Args: acceptArgsUpTo(1),
		Example: "  rondo backup rondo-2030-01-31.db",
		Long: `Write a consistent snapshot of the SQLite ledger to a new file. Run this on the node's machine.
The node keeps running during the backup.

To restore, copy the file to ledger.db in an empty data directory, and inspect it with ` + "`rondo serve --paused`" + `.
For PostgreSQL and Oracle, use their own backup tools. After a restore, run ` + "`rondo ledger mark-restored`.",
		RunE: func(cmd *cobra.Command, args []string) error {
			dataDirectory = cmp.Or(dataDirectory, api.GetDefaultDataDirectory())
			if err := controlplane.Backup(cmd.Context(), dataDirectory, args[0]); err != nil {
				return err
			}
			ledgerPath := filepath.Join(dataDirectory, controlplane.LedgerFile)
			text := fmt.Sprintf("Backed up %s to %s.", ledgerPath, args[0])
			return g.printResult(map[string]string{"from": ledgerPath, "file": args[0]}, text)
		},
	}
	cmd.Flags().StringVar(&dataDirectory, "data", "", "the node's data `directory` (default $RONDO_DATA, or ~/.rondo)")
	return cmd
}
