// Package supervisor runs programs so that none of their descendants outlives the run.
//
// Each program runs under a supervisor process, which is this executable with a special argument. A supervisor runs one
// program at a time and is reused. On Linux it is a child subreaper, so every descendant stays in its process tree,
// whatever process group, session or environment it has. It kills that tree when its parent dies.
package supervisor

import (
	"fmt"
	"syscall"
	"time"
)

// Command describes one run of a program.
type Command struct {
	Path      string
	Args, Env []string
	// Directory is the working directory, or empty for that of this process.
	Directory string
	Stdin     []byte
	// GracePeriod is the time between SIGTERM and SIGKILL.
	GracePeriod time.Duration
}

// Tree identifies the processes of a running program.
type Tree struct{ supervisorPID, programPID int }

// Exit describes how a run ended.
type Exit struct {
	// Code is the exit status. It is valid if Signal is 0.
	Code int
	// Signal is the signal that killed the program, or 0.
	Signal syscall.Signal
	// Stopped reports that the run's context was cancelled before the program exited.
	Stopped bool
	// SupervisorSignaled reports that the supervisor received a termination signal during the run,
	// as it does when a service manager signals every process of a unit.
	SupervisorSignaled bool
	// ExitedOnSignal reports that the program exited within signalResponseWindow of the supervisor's termination signal,
	// and therefore probably from a signal handler.
	ExitedOnSignal bool
	// HasSurvivors reports that descendants were still running killTimeout after SIGKILL.
	HasSurvivors bool
}

// Err returns nil if the program exited with status 0, and otherwise an error that names the signal or the status.
func (e Exit) Err() error {
	switch {
	case e.Signal != 0:
		return fmt.Errorf("signal: %s", e.Signal)
	case e.Code != 0:
		return fmt.Errorf("exit status %d", e.Code)
	}
	return nil
}

// HasTerminationStatus reports whether SIGTERM, SIGINT or SIGHUP ended the program. Shells and the JVM report that as
// exit status 128 plus the signal number.
func (e Exit) HasTerminationStatus() bool {
	signal := e.Signal
	if signal == 0 {
		signal = syscall.Signal(e.Code - 128)
	}
	return signal == syscall.SIGTERM || signal == syscall.SIGINT || signal == syscall.SIGHUP
}

// request is a gob message on the supervisor's standard input. Exactly one field is set.
type request struct {
	Start                 *Command
	Stop, Suspend, Resume bool
}

// event is a gob message on the supervisor's standard output. Exit or StartError is the last event of a run.
type event struct {
	ProgramPID     int
	Stdout, Stderr []byte
	Exit           *Exit
	StartError     string
}
