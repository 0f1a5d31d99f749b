//go:build unix

package supervisor

import (
	"errors"
	"os"
	"syscall"
	"time"
)

const killSignal, suspendSignal, resumeSignal = syscall.SIGKILL, syscall.SIGSTOP, syscall.SIGCONT

// newSupervisorAttributes starts a session without a controlling terminal. Ctrl-C therefore reaches only the parent,
// and a program that prompts on /dev/tty fails instead of being stopped by SIGTTIN.
func newSupervisorAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// signalTree sends signals to the descendants of a supervisor. It addresses process groups, because that is atomic
// with respect to fork.
func signalTree(supervisorPID, programPID int, signals ...syscall.Signal) {
	targets := listSignalTargets(supervisorPID, programPID)
	for _, signal := range signals {
		for _, target := range targets {
			if target < -1 || target > 1 { // kill(2) treats 0 and -1 as broadcasts
				_ = syscall.Kill(target, signal) // target may have exited
			}
		}
	}
}

// waitForTree reaps children until the tree is empty, and sends the program's status to exited.
func waitForTree(program *os.Process, exited chan<- syscall.WaitStatus) {
	for programPID := program.Pid; ; {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if pid == programPID {
			exited <- status
		} else if err != nil && !errors.Is(err, syscall.EINTR) {
			for hasDescendants(programPID) { // without a subreaper, orphans are not children
				time.Sleep(killInterval)
			}
			return
		}
	}
}
