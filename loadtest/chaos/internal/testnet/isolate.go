package testnet

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

// isolatedVariable is set in the environment of a process that [IsolateProcess] has restarted.
const isolatedVariable = "TESTNET_ISOLATED"

// CheckSupport returns an error that names the cause if this process cannot create a [Network].
func CheckSupport(ctx context.Context) error {
	if runtime.GOOS != "linux" {
		return fmt.Errorf("network namespaces require Linux, and this system is %s", runtime.GOOS)
	}
	for _, program := range []string{"ip", "nft", "nsenter", "setpriv", "unshare"} {
		if _, err := exec.LookPath(newCommand(ctx, program).Path); err != nil {
			return fmt.Errorf("the program %s is not installed: apt-get install iproute2 nftables util-linux", program)
		}
	}
	if output, err := newIsolatedCommand(ctx, "true").CombinedOutput(); err != nil {
		return fmt.Errorf("creating a network namespace requires root with CAP_SYS_ADMIN, or unprivileged user "+
			"namespaces: %w: %s", err, bytes.TrimSpace(output))
	}
	cmd := newIsolatedCommand(ctx, newCommand(ctx, "nft").Path, "--file", "-")
	cmd.Stdin = strings.NewReader(formatTable("probe", []string{"lo"}, []Rule{{Action: Reset}, {Action: DropEstablished}}))
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("filtering packets requires CAP_NET_ADMIN, and Linux 5.11 or later with nftables: %w: %s",
			err, bytes.TrimSpace(output))
	}
	return nil
}

// IsolateProcess restarts this program with the same arguments and process id in a new network namespace, from which no
// other network is reachable. It returns nil only in the restarted program.
func IsolateProcess(ctx context.Context) error {
	if os.Getenv(isolatedVariable) != "" {
		return nil
	}
	if err := CheckSupport(ctx); err != nil {
		return err
	}
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := newIsolatedCommand(ctx, slices.Concat([]string{executable}, os.Args[1:])...)
	// An HTTP proxy is unreachable from the namespace. Environ removes the earlier values of these variables.
	cmd.Env = append(os.Environ(), isolatedVariable+"=1", "NO_PROXY=*", "no_proxy=*")
	return fmt.Errorf("restart in a network namespace: %w", syscall.Exec(cmd.Path, cmd.Args, cmd.Environ()))
}

// newIsolatedCommand returns a command that runs argv in a new network namespace. For a user other than root, it also
// creates a user namespace, in which that user has the required capabilities.
func newIsolatedCommand(ctx context.Context, argv ...string) *exec.Cmd {
	options := []string{"--net"}
	if os.Geteuid() != 0 {
		options = append(options, "--map-current-user", "--keep-caps")
	}
	return newCommand(ctx, "unshare", slices.Concat(options, []string{"--"}, argv)...)
}
