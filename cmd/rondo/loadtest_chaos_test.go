package main

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/testenv"
	"github.com/rondo/rondo/loadtest/chaos"
)

// requireNamespaces skips or fails the test unless a chaos run can use --namespaces.
func requireNamespaces(t *testing.T) {
	testenv.RequirePostgres(t)
	if err := chaos.CheckNamespaceSupport(t.Context()); err != nil {
		testenv.SkipOrFail(t, err)
	}
}

func TestChaosInvariantsHoldUnderEachFaultKind(t *testing.T) {
	for name, test := range map[string]struct {
		requireSupport func(*testing.T)
		args, kinds    []string
	}{
		"SQLite": {func(*testing.T) {}, []string{"--longest", "4s"}, chaos.ListFaultKinds(chaos.Config{Nodes: 1})},
		"namespaces": {
			requireNamespaces, []string{"--nodes", "3", "--namespaces", "--longest", "4s"},
			chaos.ListFaultKinds(chaos.Config{UsesNamespaces: true}),
		},
		// The run in namespaces covers the other kinds, which do not depend on a cluster's proxies.
		"loopback cluster": {
			func(t *testing.T) { testenv.RequirePostgres(t) }, []string{"--nodes", "3", "--longest", "1s"},
			[]string{"cut-peers", "mute-database", "restart-database"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test.requireSupport(t)
			directory, kindCount := t.TempDir(), len(test.kinds)
			taskCount := 400 * kindCount
			ctx, cancel := context.WithTimeout(t.Context(), 2*waitTimeout)
			defer cancel()
			cmd := exec.CommandContext(ctx, "rondo", append([]string{
				"loadtest", "chaos", "--json", "--dir", directory, "--pace", "400ms", "-n", strconv.Itoa(taskCount),
				"--seed", "1", "--faults", strconv.Itoa(kindCount), "--kinds", strings.Join(test.kinds, ","),
			}, test.args...)...)
			// The nodes of the run must not inherit RONDO_LEDGER, and would fail to start with this value.
			cmd.Env, cmd.Stderr = append(os.Environ(), "RONDO_LEDGER=none"), t.Output()
			output, err := cmd.Output()
			require.NoError(t, ctx.Err(), "wait for the run to end: %s", output)
			require.NoError(t, err, "%s", output)
			var report chaos.Report
			require.NoError(t, json.Unmarshal(output, &report), "%s", output)
			assert.Len(t, report.Faults, kindCount)
			for _, f := range report.FaultReports {
				assert.Positive(t, f.OutageSeconds, "the outage of %s is at least the time until the next probe", f.Kind)
				if strings.HasPrefix(f.Kind, "partition-") || strings.HasPrefix(f.Kind, "drop-") {
					assert.Positive(t, f.Packets, "%s must drop packets", f.Kind)
				}
			}
			assert.GreaterOrEqual(t, report.Acknowledged, taskCount)
			assert.Positive(t, min(report.Waits, report.Batches, report.Runs, report.Callbacks, report.Deliveries, report.Confirmations,
				report.OutsideMessages, report.EmbeddedMessages, report.PublishedResults, report.Events,
				report.Steps, report.Signals), "every kind of load must run: %s", output)
			assert.Empty(t, must.For(t).Get(os.ReadDir(directory)), "the run must delete its files")
		})
	}
}

func TestChaosRejectsInvalidOptions(t *testing.T) {
	t.Parallel()
	rondoPath := must.For(t).Get(exec.LookPath("rondo"))
	for args, expected := range map[string]string{
		"--namespaces":                     "--namespaces requires a cluster",
		"--nodes 3 --async-standby":        "--async-standby requires --namespaces",
		"--nodes 3 --kinds partition-link": "fault kind partition-link requires --namespaces",
		"--shortest 2s --longest 1s":       "shortest is 2s: it must be from 0 to longest (1s)",
		"--nodes 3 --namespaces --pace 1s": "without --namespaces, the run uses loopback",
	} {
		cmd := exec.CommandContext(t.Context(), rondoPath, append([]string{"loadtest", "chaos"}, strings.Fields(args)...)...)
		cmd.Env = []string{"PATH="} // the programs that namespaces require are not found
		output, err := cmd.CombinedOutput()
		assert.Error(t, err, args)
		assert.Contains(t, string(output), expected, args)
	}
}
