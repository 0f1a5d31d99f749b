package supervisor

import (
	"os"
	"syscall"
	"time"
)

const (
	// lingerTimeout is how long descendants may keep writing output after the program has exited, as tee does.
	lingerTimeout = 2 * time.Second
	// killTimeout bounds the wait for processes that survive SIGKILL: those of another user, or in uninterruptible I/O.
	killTimeout = 5 * time.Second
	// killInterval is the time between SIGKILLs, which are repeated for processes forked during a scan of the tree.
	killInterval = 20 * time.Millisecond
	// signalResponseWindow is the period after a termination signal in which an exit is attributed to a signal handler,
	// not to the completion of the program's work.
	signalResponseWindow = 500 * time.Millisecond
)

// phase is the stage of termination of a run. Its value never decreases.
type phase uint8

const (
	phaseRunning     phase = iota
	phaseLingering         // the program has exited; its descendants have not been signaled
	phaseTerminating       // SIGTERM has been sent
	phaseKilling           // SIGKILL has been sent
)

// run supervises the process tree of one program.
type run struct {
	server      *server
	program     *os.Process
	gracePeriod time.Duration

	phase phase
	// phaseTimeout fires when the next phase is due. It is nil in phaseRunning.
	phaseTimeout <-chan time.Time
	killTicks    <-chan time.Time
	exit         Exit
	// signaledAt is when the supervisor last received a termination signal.
	signaledAt time.Time
}

func newRun(s *server, program *os.Process, gracePeriod time.Duration) *run {
	// The status stays SIGKILL if the program cannot be reaped.
	return &run{server: s, program: program, gracePeriod: gracePeriod, exit: Exit{Signal: killSignal}}
}

// superviseTree returns when every process of the tree has exited, or killTimeout after SIGKILL.
func (r *run) superviseTree(outputClosed <-chan struct{}) Exit {
	// exited is unbuffered, so the status is received before treeEnded is closed.
	exited, treeEnded := make(chan syscall.WaitStatus), make(chan struct{})
	go func() {
		defer close(treeEnded)
		waitForTree(r.program, exited)
	}()
	for requests := r.server.requests; ; {
		select {
		case <-treeEnded:
			r.exit.SupervisorSignaled = r.exit.SupervisorSignaled || r.server.hasPendingSignal()
			return r.exit
		case status := <-exited:
			r.recordStatus(status)
			r.enterPhase(phaseLingering)
		case <-outputClosed:
			outputClosed = nil
		case <-r.server.signals:
			r.exit.SupervisorSignaled, r.signaledAt = true, time.Now()
		case request, open := <-requests:
			if open {
				r.handleRequest(request)
			} else {
				requests = nil
				r.enterPhase(phaseKilling)
			}
		case <-r.killTicks:
			r.sendSignal(killSignal)
		case <-r.phaseTimeout:
			if r.phase == phaseKilling {
				r.exit.HasSurvivors = true
				return r.exit
			}
			r.enterPhase(r.phase + 1)
		}
		if r.phase == phaseLingering && outputClosed == nil && !r.wasSignaledExternally() && hasDescendants(r.program.Pid) {
			r.enterPhase(phaseTerminating)
		}
	}
}

// wasSignaledExternally reports whether descendants may be handling another sender's SIGTERM,
// in which case a second one would interrupt their cleanup.
func (r *run) wasSignaledExternally() bool {
	return r.exit.SupervisorSignaled || r.exit.HasTerminationStatus()
}

func (r *run) recordStatus(status syscall.WaitStatus) {
	r.exit.ExitedOnSignal = r.server.hasPendingSignal() || time.Since(r.signaledAt) < signalResponseWindow
	if r.exit.Code, r.exit.Signal = status.ExitStatus(), 0; status.Signaled() {
		r.exit.Signal = status.Signal()
	}
}

func (r *run) handleRequest(request request) {
	switch {
	case request.Stop:
		r.exit.Stopped = r.phase == phaseRunning
		r.enterPhase(phaseTerminating)
	case request.Suspend:
		r.sendSignal(suspendSignal)
	case request.Resume:
		r.sendSignal(resumeSignal)
	}
}

func (r *run) enterPhase(next phase) {
	if next <= r.phase {
		return
	}
	switch r.phase = next; next {
	case phaseLingering:
		timeout := lingerTimeout
		if r.exit.SupervisorSignaled {
			timeout = r.gracePeriod
		}
		r.phaseTimeout = time.After(timeout)
	case phaseTerminating:
		// SIGTERM is sent once, so that processes started by a signal handler can finish.
		// A stopped process handles it only after SIGCONT.
		r.sendSignal(syscall.SIGTERM, resumeSignal)
		r.phaseTimeout = time.After(r.gracePeriod)
	default:
		r.sendSignal(killSignal)
		r.phaseTimeout, r.killTicks = time.After(killTimeout), time.Tick(killInterval)
	}
}

func (r *run) sendSignal(signals ...syscall.Signal) {
	signalTree(os.Getpid(), r.program.Pid, signals...)
}
