package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

// faultScheduler selects the faults and their start times.
type faultScheduler struct {
	config  *Config
	cluster *testCluster
	load    *loadGenerator
}

// injectFaults injects the configured number of faults and returns their reports. It returns after all faults have
// ended and the load has reached Config.Tasks or stalled. Every kind is injected once before any kind repeats.
func (s *faultScheduler) injectFaults(ctx context.Context) (reports []FaultReport) {
	rng := rand.New(rand.NewPCG(s.config.Seed, 0))
	var remainingKinds []faultKind
	var faults []*fault
	var activeFaults sync.WaitGroup
	isProgressing := true
	for i := 1; i <= s.config.Faults && isProgressing; i++ {
		// One third of the faults follow the previous fault without waiting for Rondo to recover.
		if i > 1 && !s.config.IsSequential && rng.IntN(3) == 0 {
			sleepContext(ctx, time.Duration(rng.Int64N(int64(s.config.FaultInterval))))
		} else if isProgressing = s.waitForProgress(ctx, s.config.Tasks*i/(s.config.Faults+1)); !isProgressing {
			break
		}
		if len(remainingKinds) == 0 {
			remainingKinds = s.shuffleKinds(rng)
		}
		k, f := remainingKinds[0], s.generateFault(ctx, rng, i, remainingKinds[0].name)
		remainingKinds, faults = remainingKinds[1:], append(faults, f)
		activeFaults.Go(func() {
			if err := k.inject(ctx, f); err != nil && ctx.Err() == nil {
				s.cluster.violations.addViolation(RuleLiveness, "fault %d, %s: %v", i, k.name, err)
			}
			f.report.endedAt = time.Now()
		})
		if s.config.IsSequential {
			activeFaults.Wait()
			isProgressing = s.waitForAllNodes(ctx)
		}
	}
	if activeFaults.Wait(); isProgressing {
		s.waitForProgress(ctx, s.config.Tasks)
	}
	for _, f := range faults {
		reports = append(reports, f.report)
	}
	return reports
}

func (s *faultScheduler) shuffleKinds(rng *rand.Rand) []faultKind {
	kinds := slices.DeleteFunc(getFaultKinds(s.config), func(k faultKind) bool {
		return len(s.config.FaultKinds) > 0 && !slices.Contains(s.config.FaultKinds, k.name)
	})
	rng.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
	return kinds
}

func (s *faultScheduler) generateFault(ctx context.Context, rng *rand.Rand, number int, name string) *fault {
	// Squaring biases toward short faults: about one in four is in the upper half of the range.
	fraction, durationRange := rng.Float64(), s.config.MaxFaultDuration-s.config.MinFaultDuration
	f := &fault{
		testCluster: s.cluster, targetSelector: rng.IntN(1 << 30), affectsHalf: rng.IntN(2) == 0,
		duration: s.config.MinFaultDuration + time.Duration(fraction*fraction*float64(durationRange)),
		report:   FaultReport{Kind: name, startedAt: time.Now()},
	}
	// The fault starts between 0.5 ms before and 3.5 ms after a job firing, to overlap the firing's commit.
	offset := time.Duration(rng.IntN(4000)-500) * time.Microsecond
	f.beforeInject = func(target string) {
		s.config.Logf("fault %d of %d after %d tasks: %s, %s, %s", number, s.config.Faults,
			s.load.acknowledgedCount.Load(), name, target, f.duration.Round(time.Millisecond))
		sleepContext(ctx, time.Until(time.Now().Truncate(minJobInterval).Add(minJobInterval+offset)))
		f.report.Target, f.report.startedAt = target, time.Now()
	}
	return f
}

// waitForAllNodes waits for FaultInterval, and then until each node has acknowledged another probe over each
// transport. It returns false if one does not.
func (s *faultScheduler) waitForAllNodes(ctx context.Context) bool {
	sleepContext(ctx, s.config.FaultInterval)
	since := time.Now()
	return s.load.waitUntil(ctx, "waiting for all nodes to recover", func(context.Context) error {
		for _, route := range listProbeRoutes(len(s.cluster.nodes)) {
			if !s.load.outages.hasAcknowledgementSince(route, since) {
				return fmt.Errorf("node%d acknowledges no submit over %s", route.nodeIndex, route.transport)
			}
		}
		return nil
	})
}

// waitForProgress waits until targetCount tasks are acknowledged and at least one more task has returned its result. It
// returns false if the load stalls.
func (s *faultScheduler) waitForProgress(ctx context.Context, targetCount int) bool {
	for {
		acknowledged, results := s.load.acknowledgedCount.Load(), s.load.resultCount.Load()
		if !s.load.waitUntil(ctx, "waiting for load progress", func(context.Context) error {
			if current := s.load.acknowledgedCount.Load(); current == acknowledged || s.load.resultCount.Load() == results {
				return fmt.Errorf("no progress beyond %d acknowledged tasks and %d results", current, s.load.resultCount.Load())
			}
			return nil
		}) {
			return false
		}
		if s.load.acknowledgedCount.Load() >= int64(targetCount) {
			return true
		}
	}
}
