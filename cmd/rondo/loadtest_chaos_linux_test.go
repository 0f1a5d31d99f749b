package main

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/subprocess"
)

func TestChaosLeavesNoProcessAfterSignal(t *testing.T) {
	for name, test := range map[string]struct {
		signal         syscall.Signal
		usesNamespaces bool
	}{
		"SIGINT":                {syscall.SIGINT, false},
		"SIGKILL":               {syscall.SIGKILL, false},
		"SIGKILL in namespaces": {syscall.SIGKILL, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			args := []string{"loadtest", "chaos", "-n", "20000", "--pace", "200ms"}
			if test.usesNamespaces {
				requireNamespaces(t)
				args = append(args, "--nodes", "3", "--namespaces")
			}
			// The user postgres must be able to enter the directory, which excludes t.TempDir.
			directory := must.For(t).Get(os.MkdirTemp("", "rondo-signal-")) //nolint:usetesting // see above
			t.Cleanup(func() { _ = os.RemoveAll(directory) })
			require.NoError(t, os.Chmod(directory, 0o755))
			// The command line of each node, worker and database server contains directory. The kernel removes a namespace
			// with its last process.
			countProcesses := func() (count int) {
				for _, path := range must.For(t).Get(filepath.Glob("/proc/[0-9]*/cmdline")) {
					if commandLine, _ := os.ReadFile(path); bytes.Contains(commandLine, []byte(directory+"/rondo-")) {
						count++
					}
				}
				return count
			}
			cmd := exec.CommandContext(t.Context(), "rondo", args...)
			cmd.Env = append(os.Environ(), "TMPDIR="+directory)
			progress, stderr, err := os.Pipe()
			require.NoError(t, err)
			defer progress.Close()
			cmd.Stderr = stderr
			run := &testProcess{Child: must.For(t).Get(subprocess.Start(cmd, syscall.SIGKILL))}
			stderr.Close()
			require.NoError(t, progress.SetReadDeadline(time.Now().Add(waitTimeout)))
			lines := bufio.NewScanner(progress)
			for lines.Scan() && !strings.Contains(lines.Text(), "fault 1 ") {
				t.Log(lines.Text())
			}
			require.NoError(t, lines.Err(), "wait for the first fault")
			require.Positive(t, countProcesses(), "the run must have started nodes and workers")

			require.NoError(t, run.Process.Signal(test.signal))
			assert.Error(t, run.waitForExit(t), "an interrupted run must fail")
			waitUntil(t, "all processes have exited", func() bool { return countProcesses() == 0 })
			if test.signal == syscall.SIGINT {
				assert.Empty(t, must.For(t).Get(os.ReadDir(directory)), "the run must delete its files")
			}
		})
	}
}
