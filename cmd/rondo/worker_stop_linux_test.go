package main

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/subprocess"
)

// scriptRun is a task whose program is a shell script. $DIR is a temporary directory for that script.
type scriptRun struct {
	worker            *testProcess
	taskID, directory string
}

func (n *testNode) startScript(t *testing.T, function, script string, flags ...string) *scriptRun {
	run := &scriptRun{directory: t.TempDir()}
	args := slices.Concat([]string{"worker", "--function", function, "--max-attempts", "1"}, flags, []string{"--", "sh", "-c", script})
	run.worker = startProcess(t, append(n.getClientEnv(), "DIR="+run.directory), "rondo", args...)
	run.taskID = n.submitPayload(t, function, "1")
	return run
}

// waitForPID returns the process id that the script writes to $DIR/pid.
func (r *scriptRun) waitForPID(t *testing.T) (pid int) {
	waitUntil(t, "the script has written its pid", func() bool {
		text, _ := os.ReadFile(filepath.Join(r.directory, "pid"))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return pid > 0
	})
	return pid
}

// readStat returns the contents of /proc/PID/stat, or the zero value if the process does not exist.
func readStat(pid int) (stat procfs.ProcStat) {
	if p, err := procfs.NewProc(pid); err == nil {
		stat, _ = p.Stat()
	}
	return stat
}

func hasExited(pid int) bool { return readStat(pid).State == "" || readStat(pid).State == "Z" }

func TestWorkerKillsDescendantsBeforeReleasingSlot(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	const descendant = `sh -c 'trap "" TERM; echo $$ >"$0"; exec sleep 120' "$DIR/pid"`
	for name, script := range map[string]string{
		"group":       "timeout 120 " + descendant + "; echo done",
		"session":     "setsid -w " + descendant + "; echo done",
		"double-fork": "(env -i setsid " + descendant + " >/dev/null 2>&1 &); sleep 120",
	} {
		// The second task succeeds only if the first one's descendant no longer exists.
		script = `if [ "$(cat)" = 2 ]; then ! kill -0 "$(cat "$DIR/pid")"; exit; fi; ` + script
		t.Run(name+"/cancel", func(t *testing.T) {
			run := n.startScript(t, name, script, "--grace", "100ms")
			run.waitForPID(t)
			nextID := n.submitPayload(t, name, "2")
			n.cancelTask(t, run.taskID)
			assert.NoError(t, n.waitForTask(t, nextID).CheckSucceeded())
		})
		t.Run(name+"/worker killed", func(t *testing.T) {
			run := n.startScript(t, name+"-killed", script)
			pid := run.waitForPID(t)
			require.NoError(t, run.worker.Process.Kill())
			waitUntil(t, "the descendant has exited", func() bool { return hasExited(pid) })
		})
	}
	t.Run("success", func(t *testing.T) {
		run := n.startScript(t, "daemon", "(setsid "+descendant+` >/dev/null 2>&1 &); until [ -s "$DIR/pid" ]; do sleep 0.01; done`, "--grace", "0")
		task := n.waitForTask(t, run.taskID)
		assert.Equal(t, "succeeded", task.State, task.Error)
		assert.True(t, hasExited(run.waitForPID(t)), "the descendant must exit before the task ends")
	})
	t.Run("supervisor killed", func(t *testing.T) {
		run := n.startScript(t, "orphan", descendant+"; echo done")
		pid := run.waitForPID(t)
		require.NoError(t, syscall.Kill(readStat(pid).Session, syscall.SIGKILL))
		assert.Contains(t, n.waitForTask(t, run.taskID).Error, "supervisor process died")
		waitUntil(t, "the descendant has exited", func() bool { return hasExited(pid) })
	})
}

func TestWorkerGracePeriodAppliesToDescendants(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	// The descendant's trap runs for longer than the default grace period. The program itself exits immediately.
	run := n.startScript(t, "f", `sh -c 'trap "sleep 2.5 && touch $DIR/cleaned; exit" TERM
		sh -c "echo \$\$ >$DIR/pid; exec sleep 120" & wait' >>"$DIR/log" 2>&1; echo done`, "--grace", "5m")
	run.waitForPID(t)
	n.cancelTask(t, run.taskID)
	waitUntil(t, "the trap has finished", func() bool { return isExistingPath(filepath.Join(run.directory, "cleaned")) })
}

func TestSignalToWorkerAndProgramConsumesNoAttempt(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	for name, trap := range map[string]string{"default": "-", "status-0": "'exit 0'", "status-143": "'exit 143'", "status-1": "'sleep 0.6; exit 1'"} {
		for _, order := range []string{"worker-first", "program-first"} {
			t.Run(name+"/"+order, func(t *testing.T) {
				run := n.startScript(t, name+order, "trap "+trap+` TERM; echo $$ >"$DIR/pid"; while :; do sleep 0.05; done`)
				pid := run.waitForPID(t)
				pids := []int{readStat(pid).PPID, pid}
				if order == "worker-first" {
					pids = slices.Insert(pids, 0, run.worker.Process.Pid)
				}
				for _, pid := range pids {
					require.NoError(t, syscall.Kill(pid, syscall.SIGTERM))
				}
				if order == "program-first" {
					waitUntil(t, "the program has exited", func() bool { return hasExited(pid) })
					require.NoError(t, run.worker.Process.Signal(syscall.SIGTERM))
				}
				require.NoError(t, run.worker.waitForExit(t))
				task := n.waitForFirstAttempt(t, run.taskID)
				assert.Equal(t, "ready", task.State)
				assert.Equal(t, "interrupted", task.Attempts[0].Outcome, task.Attempts[0].Error)
			})
		}
	}
	t.Run("work completed after the signal", func(t *testing.T) {
		run := n.startScript(t, "completed", `trap 'sleep 1.5; exit 0' TERM; echo $$ >"$DIR/pid"; while :; do sleep 0.05; done`)
		pid := run.waitForPID(t)
		for _, pid := range []int{run.worker.Process.Pid, readStat(pid).PPID, pid} {
			require.NoError(t, syscall.Kill(pid, syscall.SIGTERM))
		}
		require.NoError(t, n.waitForFirstAttempt(t, run.taskID).CheckSucceeded())
	})
	t.Run("program alone", func(t *testing.T) {
		task := n.waitForTask(t, n.startScript(t, "alone", "kill -TERM $$").taskID)
		assert.Equal(t, "dead", task.State)
		assert.Equal(t, "signal: terminated", task.Error)
	})
}

func TestWorkerHandlesTerminalSignals(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	const script = `echo $$ >"$DIR/pid"; until [ -e "$DIR/finish" ]; do sleep 0.02; done; exit $STATUS`
	for _, c := range []struct {
		signal                syscall.Signal
		status, expectedState string
	}{{syscall.SIGINT, "0", "succeeded"}, {syscall.SIGHUP, "0", "succeeded"}, {syscall.SIGTERM, "$(sleep 2; echo 3)", "dead"}} {
		t.Run(c.signal.String(), func(t *testing.T) {
			run := n.startScript(t, c.signal.String(), strings.Replace(script, "$STATUS", c.status, 1))
			run.waitForPID(t)
			require.NoError(t, syscall.Kill(-run.worker.Process.Pid, c.signal)) // a terminal signals the process group
			require.NoError(t, os.WriteFile(filepath.Join(run.directory, "finish"), nil, 0o600))
			require.NoError(t, run.worker.waitForExit(t))
			task := must.For(t).Get(n.api.GetTask(t.Context(), run.taskID, 0))
			assert.Equal(t, c.expectedState, task.State, task.Error)
		})
	}
	t.Run("suspend", func(t *testing.T) {
		run := n.startScript(t, "suspend", `echo $$ >"$DIR/pid"; exec sleep 120`)
		pid, workerPID := run.waitForPID(t), run.worker.Process.Pid
		require.NoError(t, run.worker.Process.Signal(syscall.SIGTSTP))
		waitUntil(t, "the program and the worker are stopped", func() bool { return readStat(pid).State == "T" && readStat(workerPID).State == "T" })
		require.NoError(t, run.worker.Process.Signal(syscall.SIGCONT))
		waitUntil(t, "the program has resumed", func() bool { return readStat(pid).State == "S" })
	})
}

func TestWorkerReapsOrphansAsPID1(t *testing.T) {
	t.Parallel()
	unshare := []string{"--user", "--map-root-user", "--pid", "--fork", "--kill-child"}
	if output, err := exec.CommandContext(t.Context(), "unshare", append(unshare, "--mount-proc", "true")...).CombinedOutput(); err != nil {
		t.Skipf("PID namespaces are unavailable: %v: %s", err, output)
	}
	n := startNode(t)
	for function, flags := range map[string][]string{"own-proc": {"--mount-proc"}, "outer-proc": nil} {
		// The worker inherits the entrypoint's child. The program succeeds only after that child has been reaped.
		startProcess(t, n.getClientEnv(), "unshare", slices.Concat(unshare, flags, []string{"sh", "-c", `sleep 120 & export ORPHAN=$!; exec "$@"`, "sh",
			"rondo", "worker", "--function", function, "--timeout", "30s", "--max-attempts", "1", "--", "sh", "-c",
			`kill $ORPHAN; while kill -0 $ORPHAN; do sleep 0.01; done; (setsid sleep 120 >/dev/null 2>&1 &); sleep 0.1`})...)
		task := n.waitForTask(t, n.submitPayload(t, function, "1"))
		taskLog := n.readLog(t, task.ID)
		assert.Equal(t, "succeeded", task.State, "%s\n%s", task.Error, taskLog)
		assert.NotContains(t, taskLog, "survived")
	}
}

func TestWorkerWaitsForUnavailableNode(t *testing.T) {
	t.Parallel()
	address, dataDirectory := findFreeAddress(t), t.TempDir()
	startWorker := func() *testProcess {
		reader, writer, err := os.Pipe()
		require.NoError(t, err)
		t.Cleanup(func() { _ = reader.Close() })
		cmd := exec.CommandContext(t.Context(), "rondo", "worker", "--function", "f", "--", "cat")
		cmd.Env, cmd.Stderr = append(subprocess.Environ(), "RONDO_URL="+address, "RONDO_DATA="+dataDirectory), writer
		worker := &testProcess{Child: must.For(t).Get(subprocess.Start(cmd, syscall.SIGKILL))}
		require.NoError(t, writer.Close())
		require.NoError(t, reader.SetReadDeadline(time.Now().Add(waitTimeout)))
		line, err := bufio.NewReader(reader).ReadString('\n')
		require.NoError(t, err, "read the first line of the worker's log")
		require.Contains(t, line, "waiting for the node")
		return worker
	}
	startWorker().stopGracefully(t)
	worker := startWorker()
	n := startNodeAt(t, dataDirectory, address)
	require.NoError(t, n.waitForTask(t, n.submitPayload(t, "f", "1")).CheckSucceeded())
	worker.stopGracefully(t)
}
