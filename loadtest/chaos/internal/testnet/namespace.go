package testnet

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/rondo/rondo/internal/testkit/subprocess"
)

// namespace is an open network namespace.
type namespace struct{ file *os.File }

// createNamespace starts a process in a new namespace, and keeps the namespace open when that process has exited.
func createNamespace(ctx context.Context) (*namespace, error) {
	cmd := newCommand(ctx, "unshare", "--net", "sh", "-c", "echo ready && exec sleep 60")
	child, _, err := subprocess.StartAndWaitReady(ctx, cmd)
	if err != nil {
		return nil, fmt.Errorf("create a network namespace: %w", err)
	}
	defer child.Terminate(syscall.SIGKILL) //nolint:errcheck // the error only reports the signal
	return openNamespace(strconv.Itoa(child.Process.Pid))
}

// openNamespace opens the namespace of process, which is a process id or "self".
func openNamespace(process string) (*namespace, error) {
	file, err := os.Open("/proc/" + process + "/ns/net")
	return &namespace{file}, err
}

// getPath returns the path by which child processes can open ns.
func (ns *namespace) getPath() string {
	return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), ns.file.Fd())
}

func (ns *namespace) prepareCommand(cmd *exec.Cmd) {
	nsenter := newCommand(context.Background(), "nsenter", "--net="+ns.getPath())
	cmd.Args = slices.Concat(nsenter.Args, deferUserChange(cmd), []string{cmd.Path}, cmd.Args[1:])
	cmd.Path = nsenter.Path
}

// runProgram runs program in ns with input as its standard input, and returns its standard output.
func (ns *namespace) runProgram(ctx context.Context, input, program string, args ...string) ([]byte, error) {
	cmd := newCommand(ctx, program, args...)
	ns.prepareCommand(cmd)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w: %s", program, strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return output, nil
}

// runIP runs commands of the program ip in ns, up to the first that fails.
func (ns *namespace) runIP(ctx context.Context, commands ...string) error {
	_, err := ns.runProgram(ctx, strings.Join(commands, "\n")+"\n", "ip", "-batch", "-")
	return err
}

// newCommand also searches /usr/sbin for program, because Debian omits it from the PATH of unprivileged users.
func newCommand(ctx context.Context, program string, args ...string) *exec.Cmd {
	if cmd := exec.CommandContext(ctx, program, args...); cmd.Err == nil {
		return cmd
	}
	return exec.CommandContext(ctx, "/usr/sbin/"+program, args...)
}
