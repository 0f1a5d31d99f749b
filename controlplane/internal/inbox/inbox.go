// Package inbox polls the ledger's inbox table, into which applications insert tasks with SQL.
package inbox

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/rondo/rondo/controlplane/internal/service"
	"github.com/rondo/rondo/internal/wallclock"
)

const (
	pollInterval = 100 * time.Millisecond
	// retryDelay follows a pass that has failed.
	retryDelay = time.Second
)

// Run polls the inbox until ctx is cancelled. One query finds the groups that have rows, and each of those groups is
// drained in its own goroutine.
func Run(ctx context.Context, s *service.Service, logger *slog.Logger) {
	var drainers sync.WaitGroup
	var drainingGroups sync.Map
	defer drainers.Wait()
	for {
		names, _ := s.ListInboxGroups(ctx) // package cluster logs an unavailable ledger
		for _, name := range names {
			if _, isDraining := drainingGroups.LoadOrStore(name, true); isDraining {
				continue
			}
			drainers.Go(func() {
				defer drainingGroups.Delete(name)
				drainGroup(ctx, s, name, logger)
			})
		}
		if !wallclock.Sleep(ctx, pollInterval) {
			return
		}
	}
}

// drainGroup repeats passes over the rows of the group name until one makes no progress.
func drainGroup(ctx context.Context, s *service.Service, name string, logger *slog.Logger) {
	for {
		startedAt := time.Now()
		readCount, skippedCount, err := s.DrainInbox(ctx, name)
		if err != nil && ctx.Err() == nil {
			logger.Warn("draining the inbox failed; its rows will be retried", "group", name, "error", err)
			wallclock.Sleep(ctx, retryDelay)
		}
		if err != nil || readCount == 0 {
			return
		}
		// Each pass reads the skipped rows again. The delay limits that work to half of the time.
		skippedDuration := time.Since(startedAt) / time.Duration(readCount) * time.Duration(skippedCount)
		if !wallclock.Sleep(ctx, skippedDuration) || skippedCount == readCount {
			return
		}
	}
}
