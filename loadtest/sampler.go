package loadtest

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

const sampleInterval = 250 * time.Millisecond

// Progress is the number of finished tasks at one time in a run.
type Progress struct {
	Elapsed         time.Duration
	Finished, Tasks int
}

// Profiler is a [System] that reports its internal timings.
type Profiler interface {
	// GetBusyTime returns the cumulative time that the group's commit cycles have spent in the ledger and in the engine.
	GetBusyTime(ctx context.Context) (ledger, engine time.Duration, err error)
	// MeasureRoundTrip returns the duration of one round trip to the broker.
	MeasureRoundTrip() (time.Duration, error)
}

// Utilization describes how busy each component was during a run.
type Utilization struct {
	// Ledger is the fraction of the run that the group spent reading and committing, and Engine the fraction that it spent
	// deciding. These phases never overlap, so the sum is at most 1.
	Ledger float64 `json:"ledger"`
	Engine float64 `json:"engine"`
	// Handlers is the fraction of the total slot time that was spent in handlers.
	Handlers float64 `json:"handlers"`
	// BrokerRoundTripMillis is the median broker round-trip time during the run.
	BrokerRoundTripMillis float64 `json:"broker_ms"`
}

// DescribeBottleneck names the component that limited throughput and suggests a remedy.
func (u *Utilization) DescribeBottleneck() string {
	const saturationThreshold = 0.7
	switch {
	case u.Handlers > saturationThreshold:
		return "the handlers are the bottleneck: add workers or slots"
	case u.Ledger+u.Engine > saturationThreshold:
		return "the group's commit cycle is the bottleneck: submit in batches, use a faster disk, or add groups and nodes"
	}
	return "neither the group nor the handlers are saturated: the bottleneck is the submitters, the network or the CPU"
}

func (u *Utilization) String() string {
	return fmt.Sprintf("ledger %.0f%%, engine %.0f%%, handlers %.0f%% of their slots; broker round trip %.2f ms",
		100*u.Ledger, 100*u.Engine, 100*u.Handlers, u.BrokerRoundTripMillis)
}

// sampler records progress and broker round-trip times every sampleInterval during a run.
type sampler struct {
	run *runState
	// profiler is nil if the system is not a [Profiler]. The initial times are its busy times at startedAt.
	profiler                             Profiler
	initialLedgerTime, initialEngineTime time.Duration
	startedAt                            time.Time

	timeline   []Progress
	roundTrips []time.Duration
	quit       chan struct{}
	loop       sync.WaitGroup
}

func startSampler(ctx context.Context, r *runState) (s *sampler, err error) {
	s = &sampler{run: r, quit: make(chan struct{})}
	if s.profiler, _ = r.system.(Profiler); s.profiler != nil {
		s.initialLedgerTime, s.initialEngineTime, err = s.profiler.GetBusyTime(ctx)
	}
	s.startedAt = time.Now()
	s.loop.Go(func() {
		ticker := time.NewTicker(sampleInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				s.recordSample()
			case <-s.quit:
				return
			}
		}
	})
	return s, err
}

func (s *sampler) recordSample() {
	progress := Progress{Elapsed: time.Since(s.startedAt), Finished: int(s.run.finishedCount.Load()), Tasks: s.run.Tasks}
	if s.timeline = append(s.timeline, progress); s.run.Progress != nil {
		s.run.Progress(progress)
	}
	if s.profiler == nil {
		return
	}
	// A failed measurement is skipped. If the broker is unavailable, the run itself returns the error.
	if roundTrip, err := s.profiler.MeasureRoundTrip(); err == nil {
		s.roundTrips = append(s.roundTrips, roundTrip)
	}
}

// stop ends sampling and returns the utilization, which is nil if the system is not a [Profiler].
func (s *sampler) stop(ctx context.Context) (*Utilization, error) {
	elapsed := float64(time.Since(s.startedAt))
	close(s.quit)
	s.loop.Wait()
	if s.recordSample(); len(s.roundTrips) == 0 {
		return nil, nil
	}
	ledger, engine, err := s.profiler.GetBusyTime(ctx)
	slices.Sort(s.roundTrips)
	return &Utilization{
		Ledger: float64(ledger-s.initialLedgerTime) / elapsed, Engine: float64(engine-s.initialEngineTime) / elapsed,
		Handlers:              float64(s.run.handlerNanos.Load()) / elapsed / float64(s.run.Workers*s.run.Concurrency),
		BrokerRoundTripMillis: toMilliseconds(s.roundTrips[len(s.roundTrips)/2]),
	}, err
}
