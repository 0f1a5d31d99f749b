package chaos

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"syscall"
	"time"

	"github.com/rondo/rondo/internal/testkit/subprocess"
)

// process is a child process that can be restarted.
type process struct {
	name, logPath string
	argv, env     []string
	violations    *violationLog
	// prepareCommand, if not nil, changes the command before each start.
	prepareCommand func(*exec.Cmd)

	// mu is locked for the whole duration of a fault on this process. It guards running.
	mu      sync.Mutex
	running *subprocess.Child
}

// start starts the process with retries, because a concurrent fault may have stopped the database that a node needs or
// the node that a worker needs.
func (p *process) start(ctx context.Context) error {
	logFile, err := os.OpenFile(p.logPath, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer logFile.Close()
	err = retryUntilTimeout(ctx, func(ctx context.Context) (err error) {
		cmd := exec.CommandContext(context.WithoutCancel(ctx), p.argv[0], p.argv[1:]...)
		cmd.Env, cmd.Stderr = append(subprocess.Environ(), p.env...), logFile
		if p.prepareCommand != nil {
			p.prepareCommand(cmd)
		}
		if p.running, _, err = subprocess.StartAndWaitReady(ctx, cmd); err != nil {
			sleepContext(ctx, 200*time.Millisecond)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("start %s: %w", p.name, err)
	}
	return nil
}

// terminate sends signal and waits for the process to exit. It kills the process after stallTimeout.
func (p *process) terminate(signal syscall.Signal) {
	running := p.running
	p.running = nil
	if running == nil {
		return
	}
	select {
	case <-running.Done():
		p.violations.addViolation(RuleNoCrash, "%s exited unexpectedly with %v", p.name, running.ProcessState)
	default:
		defer time.AfterFunc(stallTimeout, func() {
			p.violations.addViolation(RuleLiveness, "%s did not stop within %s", p.name, stallTimeout)
			_ = running.Process.Kill()
		}).Stop()
		_ = running.Terminate(signal)
	}
}

// restart terminates the process with signal and starts it again after downtime.
func (p *process) restart(ctx context.Context, signal syscall.Signal, downtime time.Duration) error {
	p.terminate(signal)
	sleepContext(ctx, downtime)
	return p.start(ctx)
}

func (p *process) freeze(ctx context.Context, duration time.Duration) error {
	if p.running == nil {
		return fmt.Errorf("%s is not running", p.name)
	}
	if err := p.running.Suspend(); err != nil {
		return err
	}
	sleepContext(ctx, duration)
	return p.running.Resume()
}

var crashPattern = regexp.MustCompile(`(?m)^(panic: |fatal error: |WARNING: DATA RACE|.*the engine panicked).*`)

// checkLog searches the log for crashes that a restart or a recovered panic would otherwise hide.
func (p *process) checkLog() error {
	text, err := os.ReadFile(p.logPath)
	for _, line := range crashPattern.FindAll(text, -1) {
		p.violations.addViolation(RuleNoCrash, "%s: %.300s", p.name, line)
	}
	return err
}
