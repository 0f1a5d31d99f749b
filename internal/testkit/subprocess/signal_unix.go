//go:build unix

package subprocess

import (
	"os/user"
	"strconv"
	"syscall"
)

// CanSuspend is true if [Child.Suspend] is supported on this platform.
const CanSuspend = true

func setOwnProcessGroup(attributes *syscall.SysProcAttr) { attributes.Setpgid = true }

// Suspend stops the process with SIGSTOP until [Child.Resume] is called.
func (c *Child) Suspend() error { return c.Process.Signal(syscall.SIGSTOP) }

// Resume continues a suspended process.
func (c *Child) Resume() error { return c.Process.Signal(syscall.SIGCONT) }

// PrepareUser makes account the owner of directory, and returns the attributes that run a command as account. This
// process must run as root.
func PrepareUser(account *user.User, directory string) (syscall.SysProcAttr, error) {
	uid, _ := strconv.Atoi(account.Uid)
	gid, _ := strconv.Atoi(account.Gid)
	owner := &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return syscall.SysProcAttr{Credential: owner}, syscall.Chown(directory, uid, gid)
}
