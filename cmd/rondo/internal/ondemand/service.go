package ondemand

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/rondo/rondo/cmd/rondo/internal/supervisor"
	"github.com/rondo/rondo/internal/wallclock"
)

const (
	// maxFailingWait limits the wait of a request while the last start has failed, so that its task can go to a worker
	// whose service runs.
	maxFailingWait = 2 * time.Second
	// RetryDelay is the time after which a request that got no instance should be repeated. The service is not idle
	// until then. It does not follow the restart backoff, because the service of another worker may be running.
	RetryDelay = time.Second
	// minIdleCheckInterval limits the checks for a short idle timeout while the service has requests.
	minIdleCheckInterval = 100 * time.Millisecond
)

// Service has at most one instance at a time. While it has none and is idle, it has no goroutine and no timer either.
// It is safe for concurrent use.
type Service struct {
	config Config
	pool   *supervisor.Pool
	logger *slog.Logger
	// No instance starts after shutdown is done. The running one is stopped when lifetime is.
	shutdown, lifetime context.Context
	endLifetime        context.CancelFunc
	loop               sync.WaitGroup

	mu sync.Mutex
	// changedCh is closed and replaced when one of the next three fields changes.
	changedCh chan struct{}
	isLooping bool
	// ready is the last instance that became ready. startErr is nil unless the last start of the running loop failed.
	ready    *Instance
	startErr error
	backoff  restartBackoff
	// requestCount counts the requests that wait for an instance or use one. The service is idle if it is 0, and the
	// idle timeout has elapsed since neededUntil.
	requestCount int
	neededUntil  time.Time
}

// NewService returns a service that is not running. It starts no instance after shutdown is done.
func NewService(shutdown context.Context, config Config, pool *supervisor.Pool, logger *slog.Logger) *Service {
	s := &Service{config: config, pool: pool, logger: logger, shutdown: shutdown, changedCh: make(chan struct{})}
	s.lifetime, s.endLifetime = context.WithCancel(context.WithoutCancel(shutdown))
	return s
}

// Close stops the service, and returns when its processes have exited.
func (s *Service) Close() {
	s.mu.Lock()
	s.endLifetime()
	s.mu.Unlock()
	s.loop.Wait()
}

// Acquire returns a ready instance for one request, and first starts one if necessary. If an instance is stopping, it
// waits for that and for the next. The caller must call [Service.Release] unless there is an error.
func (s *Service) Acquire(ctx context.Context) (*Instance, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.requestCount++; !s.isLooping && s.mayStart() {
		s.isLooping = true
		s.loop.Go(s.runLoop)
	}
	if s.startErr != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, maxFailingWait)
		defer cancel()
	}
	for hasFailedBefore := s.startErr != nil; ; {
		switch {
		case s.ready != nil && s.ready.ctx.Err() == nil:
			s.ready.requestCount.Add(1)
			return s.ready, nil
		case !s.isLooping:
			return nil, s.rejectRequest(errors.New("the service is not started, because the worker is shutting down"))
		case s.startErr != nil && (!hasFailedBefore || ctx.Err() != nil):
			return nil, s.rejectRequest(s.startErr)
		case ctx.Err() != nil:
			return nil, s.rejectRequest(errors.New("the service is still starting"))
		}
		changedCh := s.changedCh
		s.mu.Unlock()
		select {
		case <-changedCh:
		case <-ctx.Done():
		}
		s.mu.Lock()
	}
}

// rejectRequest ends a request that has got no instance. The caller must hold s.mu.
func (s *Service) rejectRequest(err error) error {
	s.endRequest(2 * RetryDelay)
	return err
}

// Release ends a request. hasResponse shows that the instance works, which resets the backoff between restarts.
func (s *Service) Release(instance *Instance, hasResponse bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	instance.requestCount.Add(-1)
	instance.hasAnswered.CompareAndSwap(false, hasResponse)
	if s.endRequest(0); hasResponse && instance.ctx.Err() == nil {
		s.backoff = restartBackoff{}
	}
}

func (s *Service) endRequest(neededFor time.Duration) {
	s.requestCount--
	if until := time.Now().Add(neededFor); until.After(s.neededUntil) {
		s.neededUntil = until
	}
}

func (s *Service) mayStart() bool { return s.shutdown.Err() == nil && s.lifetime.Err() == nil }

// getTimeUntilIdle returns a lower bound on that time, which is positive unless the service is idle. The caller must
// hold s.mu.
func (s *Service) getTimeUntilIdle() time.Duration {
	switch {
	case s.config.IdleTimeout == 0:
		return time.Hour
	case s.requestCount > 0:
		return max(s.config.IdleTimeout, minIdleCheckInterval)
	}
	return time.Until(s.neededUntil.Add(s.config.IdleTimeout))
}

// update calls change while it holds s.mu, and wakes the waiting requests.
func (s *Service) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	close(s.changedCh)
	s.changedCh = make(chan struct{})
}

// runLoop runs one instance after another until the service is idle.
func (s *Service) runLoop() {
	for {
		var isNeeded bool
		var startAt time.Time
		s.update(func() {
			isNeeded, startAt = s.mayStart() && s.getTimeUntilIdle() > 0, s.backoff.nextStartAt
			if s.isLooping = isNeeded; !isNeeded {
				s.ready, s.startErr = nil, nil
			}
		})
		if !isNeeded {
			return
		}
		backoffCtx, cancel := context.WithDeadline(s.lifetime, startAt)
		isIdle := s.cancelWhenIdle(backoffCtx, cancel)
		if cancel(); !isIdle && s.mayStart() {
			s.runInstance()
		}
	}
}

// cancelWhenIdle blocks until ctx is done or the service is idle. In the second case it calls cancel, with no request
// in between, and returns true.
func (s *Service) cancelWhenIdle(ctx context.Context, cancel context.CancelFunc) (isIdle bool) {
	for ctx.Err() == nil && !isIdle {
		s.mu.Lock()
		remaining := s.getTimeUntilIdle()
		if isIdle = remaining <= 0; isIdle {
			cancel()
		}
		s.mu.Unlock()
		wallclock.Sleep(ctx, remaining)
	}
	return isIdle
}

// runInstance starts an instance, and returns when all its processes have exited.
func (s *Service) runInstance() {
	startedAt := time.Now()
	instance, err := startInstance(s.lifetime, &s.config, s.pool, s.logger)
	if err == nil {
		if err = instance.waitUntilReady(s.lifetime, &s.config); err != nil {
			instance.stopAndWait()
			err = instance.addExitDetails(err)
		}
	}
	if err != nil {
		s.recordFailure(fmt.Errorf("the service did not start: %w", err), true)
		return
	}
	s.update(func() { s.ready, s.startErr = instance, nil })
	startDuration := time.Since(startedAt).Round(time.Millisecond)
	s.logger.Info("the service is ready", "address", instance.Address, "startTime", startDuration)
	isIdle := s.cancelWhenIdle(instance.ctx, instance.stop)
	if instance.stopAndWait(); isIdle {
		s.logger.Info("the service was stopped, because it is idle")
	} else {
		s.recordFailure(instance.describeCrash(), false)
	}
}

func (s *Service) recordFailure(err error, isStartFailure bool) {
	if s.lifetime.Err() != nil {
		return
	}
	var delay time.Duration
	s.update(func() {
		if delay = s.backoff.recordFailure(time.Now(), isStartFailure); isStartFailure {
			s.startErr = err
		}
	})
	s.logger.Error("the service has failed", "error", err, "restartIn", delay)
}
