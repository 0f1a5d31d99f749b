//go:build !linux

package subprocess

import "syscall"

// setParentDeathSignal does nothing: only Linux can signal a process when its parent exits.
func setParentDeathSignal(*syscall.SysProcAttr, syscall.Signal) {}
