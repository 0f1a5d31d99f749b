package testnet

import (
	"fmt"
	"os/exec"
)

// deferUserChange removes the credential from cmd, and returns the command prefix that applies it instead. Entering a
// namespace requires the privileges of this process, so the user can change only afterwards.
func deferUserChange(cmd *exec.Cmd) []string {
	if cmd.SysProcAttr == nil || cmd.SysProcAttr.Credential == nil {
		return nil
	}
	user := cmd.SysProcAttr.Credential
	cmd.SysProcAttr.Credential = nil
	// Without --pdeathsig, a change of user clears the signal that ends the process when its parent exits.
	return []string{
		"setpriv", fmt.Sprint("--reuid=", user.Uid), fmt.Sprint("--regid=", user.Gid), "--clear-groups", "--pdeathsig=keep",
	}
}
