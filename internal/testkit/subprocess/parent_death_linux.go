package subprocess

import "syscall"

func setParentDeathSignal(attributes *syscall.SysProcAttr, parentDeathSignal syscall.Signal) {
	attributes.Pdeathsig = parentDeathSignal
}
