// Package subprocess starts and signals the child processes of tests and load tests, and keeps them from outliving
// their parent.
package subprocess

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

// Environ returns the environment of this process without the RONDO_ variables, which could connect a child process to
// a real ledger or node.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "RONDO_") })
}

// Child is a started child process.
type Child struct {
	*exec.Cmd
	done chan struct{}
	err  error
}

// Start starts cmd in its own process group, so that it does not receive the terminal's signals. On Linux, the child
// receives parentDeathSignal when this process exits for any reason.
func Start(cmd *exec.Cmd, parentDeathSignal syscall.Signal) (*Child, error) {
	c, started := &Child{Cmd: cmd, done: make(chan struct{})}, make(chan error)
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = new(syscall.SysProcAttr)
	}
	setOwnProcessGroup(cmd.SysProcAttr)
	setParentDeathSignal(cmd.SysProcAttr, parentDeathSignal)
	go func() {
		runtime.LockOSThread() // Linux sends the signal when the thread that started the child exits
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		if started <- err; err == nil {
			c.err = cmd.Wait()
			close(c.done)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return c, nil
}

// StartAndWaitReady starts cmd, which must print a line to its standard output when it is ready, and returns that line.
// The child is killed if ctx is done first.
func StartAndWaitReady(ctx context.Context, cmd *exec.Cmd) (_ *Child, line string, err error) {
	output, stdout, err := os.Pipe()
	if err != nil {
		return nil, "", err
	}
	cmd.Stdout = stdout
	c, err := Start(cmd, syscall.SIGKILL)
	if _ = stdout.Close(); err != nil {
		return nil, "", errors.Join(err, output.Close())
	}
	defer context.AfterFunc(ctx, func() { _ = c.Process.Kill() })()
	line, err = bufio.NewReader(output).ReadString('\n')
	go func() {
		<-c.done
		_ = output.Close() // closing it earlier would kill the child with SIGPIPE on its next write
	}()
	if err != nil {
		err = errors.Join(ctx.Err(), c.Terminate(syscall.SIGKILL))
		return nil, "", fmt.Errorf("the process exited before it was ready: %w", err)
	}
	return c, line, nil
}

// Done returns a channel that is closed when the process has exited.
func (c *Child) Done() <-chan struct{} { return c.done }

// Wait waits for the process to exit, and returns the result of [exec.Cmd.Wait]. It can be called repeatedly.
func (c *Child) Wait() error {
	<-c.done
	return c.err
}

// Terminate sends signal to the process, unless it has exited, and then calls Wait.
func (c *Child) Terminate(signal syscall.Signal) error {
	if c.Process.Signal(signal) != nil {
		_ = c.Process.Kill() // Windows supports no other signal
	}
	return c.Wait()
}
