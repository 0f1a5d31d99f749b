package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// openPseudoTerminal returns the two ends of a new pseudo-terminal, with the signature of [os.Pipe].
func openPseudoTerminal() (controller, terminal *os.File, err error) {
	if controller, err = os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0); err != nil {
		return nil, nil, err
	}
	number, err := unix.IoctlGetInt(int(controller.Fd()), unix.TIOCGPTN)
	if err == nil {
		err = unix.IoctlSetPointerInt(int(controller.Fd()), unix.TIOCSPTLCK, 0)
	}
	if err == nil {
		terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	}
	return controller, terminal, err
}

func TestServePrintsSignInLinkOnlyToTerminalOrWithDemo(t *testing.T) {
	for _, c := range []struct {
		name        string
		openOutput  func() (reader, writer *os.File, err error)
		flags       []string
		expectsLink bool
	}{
		{"pipe", os.Pipe, nil, false},
		{"pipe with json", os.Pipe, []string{"--json"}, false},
		{"pipe with demo", os.Pipe, []string{"--demo"}, true},
		{"terminal", openPseudoTerminal, nil, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			reader, writer, err := c.openOutput()
			require.NoError(t, err)
			defer reader.Close()
			args := append([]string{"serve", "--data", t.TempDir(), "--http", "127.0.0.1:0", "--nats", "127.0.0.1:0"}, c.flags...)
			cmd := exec.CommandContext(newWaitContext(t), "rondo", args...)
			cmd.Stdout, cmd.Stderr = writer, t.Output()
			err = cmd.Start()
			writer.Close()
			require.NoError(t, err)
			t.Cleanup(func() { _ = cmd.Wait() }) // cancelling the context kills the node, which also ends the scan below
			var output string
			isComplete := func() bool { return strings.HasPrefix(output, "{") || strings.Contains(output, "terminal, try") }
			for lines := bufio.NewScanner(reader); !isComplete() && lines.Scan(); {
				output += lines.Text() + "\n"
			}
			assert.Contains(t, output, "rondo console")
			assert.Equal(t, c.expectsLink, strings.Contains(output, "code="), output)
		})
	}
}
