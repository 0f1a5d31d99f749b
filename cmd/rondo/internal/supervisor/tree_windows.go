package supervisor

import (
	"os"
	"syscall"
)

// Windows has no signals: the tree is the program alone, and every signal kills it.

const killSignal, suspendSignal, resumeSignal = syscall.SIGKILL, syscall.Signal(0), syscall.Signal(0)

func findExecutable() (string, error) { return os.Executable() }

func becomeSubreaper() error { return nil }

func newSupervisorAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func newProgramAttributes() *syscall.SysProcAttr { return nil }

func hasDescendants(int) bool { return false }

func signalTree(_, programPID int, _ ...syscall.Signal) {
	if program, err := os.FindProcess(programPID); err == nil {
		_, _ = program.Kill(), program.Release() // program may have exited
	}
}

func waitForTree(program *os.Process, exited chan<- syscall.WaitStatus) {
	if state, err := program.Wait(); err == nil {
		exited <- syscall.WaitStatus{ExitCode: uint32(state.ExitCode())}
	}
}

// ReapOrphans does nothing on Windows, which has no zombie processes.
func ReapOrphans() {}

// ForwardJobControl does nothing on Windows, which has no job control.
func (*Pool) ForwardJobControl() {}
