package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rondo/rondo/ledger/dialect"
	"github.com/rondo/rondo/ledger/ledgertest"
)

func newLedgerCheckCommand(g *globalOptions) *cobra.Command {
	return &cobra.Command{
		Use: "check [URL]", Short: "Check that a database works as a ledger, and print a report",
		Args: acceptArgs(0, 1),
		Long: `Check that a database works as a ledger, and print a report. The default URL is $RONDO_LEDGER.

The command checks the user's privileges, runs the conformance suite, and checks the query plans. It writes only to
scratch tables, which it drops afterwards, so the nodes of an existing ledger in that database can keep running.
The report contains no password and no data of that ledger. The exit status is 1 if a check fails.`,
		Example: "  rondo ledger check postgres://rondo@db/rondo\n  rondo ledger check > report.txt",
		RunE: func(cmd *cobra.Command, args []string) error {
			url := os.Getenv("RONDO_LEDGER")
			if len(args) > 0 {
				url = args[0]
			}
			if url == "" {
				return errors.New("no ledger URL: pass it as the argument, or set RONDO_LEDGER")
			}
			return printCheckReport(cmd.Context(), g, url)
		},
	}
}

// The outcomes of a check.
const checkPassed, checkFailed, checkSkipped = "ok", "failed", "skipped"

// checkResult is the output of `rondo ledger check` for one check.
type checkResult struct {
	Check   string  `json:"check"`
	Outcome string  `json:"outcome"`
	Seconds float64 `json:"seconds"`
	// Error is set if the check failed, and Reason may be set if it was skipped.
	Error  string `json:"error,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Settings has the versions and the server's settings. Only the first result has them.
	Settings map[string]string `json:"settings,omitempty"`
}

func printCheckReport(ctx context.Context, g *globalOptions, url string) error {
	selected, err := findDialect(url)
	if err != nil {
		return err
	}
	target := ledgertest.Target{
		OpenScratch: func(ctx context.Context) (dialect.Database, error) { return selected.openScratch(ctx, url) },
	}
	if selected.connect != nil {
		target.Connect = func(ctx context.Context) (dialect.Database, error) { return selected.connect(ctx, url) }
	}
	counts := map[string]int{}
	for result := range ledgertest.CheckDatabase(ctx, target) {
		if len(counts) == 0 {
			result.Settings = append(describeProgram(selected.driverModule), result.Settings...)
		}
		document := newCheckResult(result)
		counts[document.Outcome]++
		if err := g.printResult(document, formatSettings(result.Settings)+formatCheckResult(document)); err != nil {
			return err
		}
	}
	if ctx.Err() != nil {
		return errors.New("the check was interrupted")
	}
	summary := fmt.Sprintf("%d passed, %d failed, %d skipped",
		counts[checkPassed], counts[checkFailed], counts[checkSkipped])
	if !g.json {
		fmt.Fprintln(g.stdout, "\n"+summary)
	}
	if counts[checkFailed] > 0 {
		return errors.New("the database did not pass all checks")
	}
	return nil
}

// describeProgram returns the versions of this program and of the database driver, which is the module driverModule.
func describeProgram(driverModule string) []dialect.Setting {
	driverVersion := "(not in this build)"
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			if module.Path == driverModule {
				driverVersion = module.Version
			}
		}
	}
	return []dialect.Setting{
		{Name: "rondo", Value: fmt.Sprintf("%s (%s, %s/%s)", getVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH)},
		{Name: "driver", Value: driverModule + " " + driverVersion},
	}
}

func newCheckResult(result ledgertest.Result) checkResult {
	document := checkResult{
		Check: result.Check, Outcome: checkPassed, Seconds: float64(result.Duration/time.Millisecond) / 1000,
		Settings: map[string]string{},
	}
	if reason, isSkipped := errors.AsType[ledgertest.SkipReason](result.Err); isSkipped {
		document.Outcome, document.Reason = checkSkipped, string(reason)
	} else if result.Err != nil {
		document.Outcome, document.Error = checkFailed, result.Err.Error()
	}
	for _, setting := range result.Settings {
		document.Settings[setting.Name] = setting.Value
	}
	return document
}

// formatSettings returns a table of settings that is followed by a blank line, or "" if there are none.
func formatSettings(settings []dialect.Setting) string {
	if len(settings) == 0 {
		return ""
	}
	var rows [][]string
	for _, setting := range settings {
		rows = append(rows, []string{setting.Name, strings.Join(strings.Fields(setting.Value), " ")})
	}
	return formatTable(rows) + "\n\n"
}

func formatCheckResult(result checkResult) string {
	const indent = "\n        "
	switch result.Outcome {
	case checkSkipped:
		return strings.TrimSuffix("skipped "+result.Check+": "+result.Reason, ": ")
	case checkFailed:
		return fmt.Sprintf("FAILED  %s (%.2fs)", result.Check, result.Seconds) +
			indent + strings.ReplaceAll(strings.TrimSpace(result.Error), "\n", indent)
	}
	return fmt.Sprintf("ok      %s (%.2fs)", result.Check, result.Seconds)
}
