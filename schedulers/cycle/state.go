package cycle

import (
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/ledger/dialect"
)

const (
	// MaxReadBytes bounds the tasks that one kind of read loads in a cycle, so that commands do not wait long for it.
	MaxReadBytes = 4 << 20
	// MinQueryBytes is the least that one query counts against MaxReadBytes.
	MinQueryBytes = 4 << 10
	// MaxGeneratedRows bounds the rows that jobs and workflows generate in a cycle. They defer the rest, so that the
	// first of many simultaneous firings does not wait for the last.
	MaxGeneratedRows = 8192

	// maxUptimeStep is the most that Uptime advances between two cycles. Cycles are much more frequent while there are
	// workers, so a longer gap means that the node was stalled and could receive no heartbeat.
	maxUptimeStep = time.Second
	// failureRetention is how long failed batches and their dead tasks are kept, unless Config.Retention is longer.
	failureRetention = 30 * 24 * time.Hour
)

// Config is the part of a node's configuration that components read.
type Config struct {
	// Group is the name of the group, for messages.
	Group string
	// Retention is how long succeeded, cancelled and expired tasks are kept.
	Retention time.Duration
	// MaxPayload bounds the arguments of jobs and steps, in bytes.
	MaxPayload int
	// MaxResidentRuns is the number of workflow runs in memory above which those with queued tasks are parked too.
	// 0 selects the default, and a negative value parks all of them.
	MaxResidentRuns int
	// Paused disables all background work, so that only commands change the ledger.
	Paused bool
}

// State is what all components of one engine share: the time, the group's mode, and the current cycle's writes.
type State struct {
	Config Config

	// Number counts the cycles from 1. It is 0 during recovery.
	Number int
	// Now is the wall-clock time of the current cycle. It can step backwards.
	Now model.Time
	// Uptime counts only the time in which the engine could receive heartbeats. Leases are measured in it,
	// so neither a stalled node nor a step of the wall clock makes them expire.
	Uptime time.Duration
	// StartedAt is when the engine was created. SchedulingSince is that, or when the group was last enabled.
	StartedAt, SchedulingSince model.Time

	// GroupState holds the id sequences and the group's settings. It is written with every commit.
	GroupState ledger.GroupState
	// Changes collects the writes of the current cycle. It is nil between cycles and during recovery.
	Changes *ledger.Changes

	// Disk is the level of free space on the ledger's disk.
	Disk dialect.DiskLevel
	// IsStopping is set once the node has begun to shut down or to hand the group over.
	IsStopping bool
	// InStartupGracePeriod is set while the workers of the previous engine may not have joined this one yet.
	InStartupGracePeriod bool

	generatedRows int
	events        []Event
}

// NewState returns the state of an engine that starts at now.
func NewState(config Config, groupState ledger.GroupState, now model.Time) *State {
	return &State{Config: config, GroupState: groupState, Now: now, StartedAt: now, SchedulingSince: now}
}

// Begin starts a cycle at now, whose writes are collected in changes.
func (s *State) Begin(now model.Time, changes *ledger.Changes) {
	s.Uptime += max(0, min(now.Sub(s.Now), maxUptimeStep))
	s.Number++
	s.Now, s.Changes, s.generatedRows = now, changes, 0
}

// Publish queues event for [Loop.DrainEvents].
func (s *State) Publish(event Event) { s.events = append(s.events, event) }

// ConsumeRowBudget counts rowCount generated rows against [MaxGeneratedRows].
func (s *State) ConsumeRowBudget(rowCount int) { s.generatedRows += rowCount }

// ConsumeRowBudgetFor counts one generated row with document, plus one row for each KiB of document.
func (s *State) ConsumeRowBudgetFor(document []byte) { s.ConsumeRowBudget(1 + len(document)>>10) }

// IsRowBudgetExhausted reports whether this cycle has generated [MaxGeneratedRows].
func (s *State) IsRowBudgetExhausted() bool { return s.generatedRows >= MaxGeneratedRows }

// IsHalted reports whether no task may start and no job may fire.
func (s *State) IsHalted() bool {
	return s.IsStopping || s.GroupState.Disabled || s.Config.Paused || s.Disk == dialect.DiskFull
}

// CheckAcceptsWork returns an error if the group is disabled or the ledger's disk is short of space.
func (s *State) CheckAcceptsWork() error {
	if s.GroupState.Disabled {
		return model.Conflict.Errorf("group %[1]s is disabled: an admin enables it with `rondo group enable %[1]s`",
			s.Config.Group)
	}
	return s.CheckDiskSpace()
}

// CheckDiskSpace returns an error if the ledger's disk is too full for new tasks.
func (s *State) CheckDiskSpace() error {
	const remedy = "free disk space, delete tasks, or shorten --retention"
	switch s.Disk {
	case dialect.DiskLow:
		return model.NoSpace.Errorf("the ledger's disk is nearly full, so new tasks are rejected: %s", remedy)
	case dialect.DiskFull:
		return model.NoSpace.Errorf("the ledger's disk is full, so new tasks are rejected and no task starts: %s", remedy)
	}
	return nil
}

// IsPastRetention reports whether a row with the timestamp is older than the retention period.
func (s *State) IsPastRetention(timestamp model.Time) bool {
	return s.Now.Sub(timestamp) > s.Config.Retention
}

// IsPastFailureRetention is [State.IsPastRetention] for a failed batch and its dead tasks, which are kept longer.
func (s *State) IsPastFailureRetention(timestamp model.Time) bool {
	return s.Now.Sub(timestamp) > max(s.Config.Retention, failureRetention)
}
