//go:build unix

package supervisor

import (
	"os"
	"os/signal"
	"syscall"
)

// ReapOrphans starts a goroutine that reaps all child processes if this process is PID 1, as an init process must. The
// caller must not depend on the exit status of its own children.
func ReapOrphans() {
	if os.Getpid() != 1 {
		return
	}
	childSignals := make(chan os.Signal, 1)
	signal.Notify(childSignals, syscall.SIGCHLD)
	go func() {
		for {
			if pid, _ := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); pid <= 0 {
				<-childSignals
			}
		}
	}()
}

// ForwardJobControl makes SIGTSTP (Ctrl-Z) suspend the pool's programs together with this process, and SIGCONT resume
// them. Otherwise the programs would keep running while the suspended worker cannot enforce timeouts or cancellation.
func (p *Pool) ForwardJobControl() {
	if os.Getpid() == 1 {
		return // PID 1 cannot stop itself
	}
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGTSTP, syscall.SIGCONT)
	go func() {
		for received := range signals {
			if received == syscall.SIGCONT {
				p.broadcastRequest(request{Resume: true})
				continue
			}
			p.broadcastRequest(request{Suspend: true})
			_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP) // a process may always signal itself
		}
	}()
}
