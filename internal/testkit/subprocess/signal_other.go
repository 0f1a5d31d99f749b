//go:build !unix

package subprocess

import (
	"errors"
	"os/user"
	"syscall"
)

// CanSuspend is true if [Child.Suspend] is supported on this platform.
const CanSuspend = false

func setOwnProcessGroup(*syscall.SysProcAttr) {}

// Suspend is supported only on Unix.
func (c *Child) Suspend() error { return errors.ErrUnsupported }

// Resume is supported only on Unix.
func (c *Child) Resume() error { return errors.ErrUnsupported }

// PrepareUser is supported only on Unix.
func PrepareUser(*user.User, string) (syscall.SysProcAttr, error) {
	return syscall.SysProcAttr{}, errors.ErrUnsupported
}
