package controlplane_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/functions/functionstest"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/testenv"
)

// runOnSmallDisk runs the current test again in a new mount namespace, where it calls body with a node whose data
// directory is a tmpfs of 128 MiB.
func runOnSmallDisk(t *testing.T, retention time.Duration, body func(*fixture)) {
	t.Parallel()
	const directoryVariable, mountDeniedExitCode = "RONDO_TEST_SMALL_DISK", 77
	if dataDirectory := os.Getenv(directoryVariable); dataDirectory != "" {
		if syscall.Mount("tmpfs", dataDirectory, "tmpfs", 0, "size=128m") != nil {
			os.Exit(mountDeniedExitCode)
		}
		config := newConfig(t)
		config.Data, config.Retention = dataDirectory, retention
		body(startNode(t, config))
		return
	}
	childProcess := exec.CommandContext(newTestContext(t), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=6m")
	childProcess.Env = append(os.Environ(), directoryVariable+"="+t.TempDir())
	childProcess.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	if output, err := childProcess.CombinedOutput(); childProcess.ProcessState == nil || childProcess.ProcessState.ExitCode() == mountDeniedExitCode {
		testenv.SkipOrFail(t, fmt.Errorf("cannot mount a tmpfs in a user namespace: %w", err))
	} else if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

var (
	largeFunction    = functions.Define[string, string]("large", functions.MaxConcurrent(4))
	largePayload     = strings.Repeat("x", 100<<10)
	blockingFunction = functions.Define[string, string]("blocking")
)

// startLargeWorker runs a worker that returns result for each task of largeFunction.
func (f *fixture) startLargeWorker(result string) {
	worker := functions.NewWorker(f.newSDKClient(), functions.Concurrency(4))
	largeFunction.Handle(worker, func(context.Context, string) (string, error) { return result, nil })
	functionstest.Run(f.t, worker)
}

func isNoSpaceError(err error) bool { return errors.Is(err, functions.ErrNoSpace) }

func TestLowDiskRejectsSubmitsButStoresResults(t *testing.T) {
	runOnSmallDisk(t, time.Second, func(f *fixture) {
		ctx, client, release := f.ctx, f.newSDKClient(), make(chan struct{})
		startHandler(t, f.newSDKClient(), blockingFunction, func(context.Context, string) (string, error) {
			f.blockUntilClosed(release)
			return largePayload, nil
		})
		running := must.For(t).Get(blockingFunction.Submit(ctx, client, ""))
		// On a loaded machine, checkpoints are late and the write-ahead log grows. The filler reserves space for that.
		fillerPath := filepath.Join(f.config.Data, "filler")
		require.NoError(t, os.WriteFile(fillerPath, make([]byte, 16<<20), 0o600))
		acknowledgedCount := 0
		for ; ; acknowledgedCount++ {
			if _, err := largeFunction.Submit(ctx, client, largePayload); isNoSpaceError(err) {
				break
			} else if err != nil {
				t.Fatalf("after %d tasks: %v", acknowledgedCount, err)
			}
		}
		var disk syscall.Statfs_t
		require.NoError(t, syscall.Statfs(f.config.Data, &disk))
		if disk.Bavail < disk.Blocks/32 || disk.Bavail > disk.Blocks/4 {
			t.Errorf("the first submit was rejected with %d of %d blocks free, expected between 1/32 and 1/4", disk.Bavail, disk.Blocks)
		}
		if _, err := f.api.SubmitTasks(ctx, "function", "large", make([]api.Submission, 1)); !isNoSpaceError(err) {
			t.Error("an HTTP submit did not return ErrNoSpace:", err)
		}
		if reply := must.For(t).Get(f.connectAdminNATS().Request("rondo.default.submit.large", []byte("1"), time.Minute)); !strings.Contains(string(reply.Data), "disk") {
			t.Errorf("the reply to a NATS submit is %s, expected a disk space error", reply.Data)
		}
		if status := f.getStatus(); status.Waiting != acknowledgedCount {
			t.Errorf("%d tasks were acknowledged, but %d are waiting", acknowledgedCount, status.Waiting)
		}

		close(release)
		if result, err := running.Wait(ctx); result != largePayload {
			t.Error("the running task's result was not stored:", err)
		}
		// The ledger file does not shrink, so the following submits must reuse the pages that the cleaner frees.
		f.startLargeWorker("done")
		waitUntil(t, "the cleaner has removed every task", func() bool { return len(f.listTasks()) == 0 })
		require.NoError(t, os.Remove(fillerPath))
		for range acknowledgedCount / 2 {
			must.For(t).Get(largeFunction.Submit(ctx, client, largePayload))
		}
	})
}

func TestFullDiskPausesDispatchWithoutLosingTasks(t *testing.T) {
	runOnSmallDisk(t, time.Hour, func(f *fixture) {
		const taskCount = 700 // the results plus the filler file exceed the disk size minus half of the reserve
		ctx, client := f.ctx, f.newSDKClient()
		filler := must.For(t).Get(os.Create(filepath.Join(f.config.Data, "filler")))
		must.For(t).Get(filler.Write(make([]byte, 56<<20)))
		tasks := must.For(t).Get(largeFunction.SubmitMany(ctx, client, make([]string, taskCount)))
		f.startLargeWorker(largePayload)
		waitUntil(t, "the node starts no more tasks", func() bool {
			_, err := largeFunction.Submit(ctx, client, "", functions.ExpiresIn(time.Nanosecond))
			return isNoSpaceError(err) && strings.Contains(err.Error(), "no task starts") && f.getStatus().Running == 0
		})
		if waiting := f.getStatus().Waiting; waiting == 0 || waiting == taskCount {
			t.Fatalf("%d of %d tasks are waiting, expected some but not all", waiting, taskCount)
		}

		// Fill the disk completely, as another process might, and then free all of the filler file's space.
		for err := error(nil); err == nil; {
			_, err = filler.Write(make([]byte, 4096))
		}
		if _, err := largeFunction.Submit(ctx, client, ""); !isNoSpaceError(err) {
			t.Error("a submit to a full disk did not return ErrNoSpace:", err)
		}
		require.NoError(t, errors.Join(filler.Truncate(0), filler.Close()))
		for _, task := range tasks {
			if result, err := task.Wait(ctx); result != largePayload {
				t.Fatalf("task %s: %v", task.ID, err)
			}
		}
	})
}
