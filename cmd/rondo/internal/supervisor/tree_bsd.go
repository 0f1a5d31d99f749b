//go:build unix && !linux

package supervisor

import (
	"os"
	"syscall"
)

// Without a subreaper, the tree is the program's process group.

func findExecutable() (string, error) { return os.Executable() }

func becomeSubreaper() error { return nil }

func newProgramAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func hasDescendants(programPID int) bool { return syscall.Kill(-programPID, 0) == nil }

func listSignalTargets(_, programPID int) []int { return []int{-programPID} }
