package driver

import (
	"log/slog"
	"sync/atomic"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
)

const (
	// maxNodeBufferBytes is the memory for prefetched tasks, which the groups above memoryThresholdBytes divide equally.
	// The rest of a backlog stays in the ledger.
	maxNodeBufferBytes = 32 << 20
	// memoryThresholdBytes is the usage from which a group counts in that division. All groups below it together use at
	// most another maxNodeBufferBytes.
	memoryThresholdBytes = maxNodeBufferBytes / model.MaxGroups
	// maxNodeQueuedBytes limits the normal-class commands that all groups have accepted and not yet replied to.
	maxNodeQueuedBytes = 2 * maxQueuedBytes
)

// NodeResources accounts for the memory and disk that the drivers of a node share, so that the node's memory does not
// grow with the number of groups.
type NodeResources struct {
	getDiskLevel func() dialect.DiskLevel
	logger       *slog.Logger

	groupsAboveThreshold, queuedBytes atomic.Int64
	lastDiskLevel                     atomic.Uint32
}

// NewNodeResources returns the value to pass to every driver of a node.
func NewNodeResources(getDiskLevel func() dialect.DiskLevel, logger *slog.Logger) *NodeResources {
	return &NodeResources{getDiskLevel: getDiskLevel, logger: logger}
}

// memoryQuota computes one driver's part of maxNodeBufferBytes.
type memoryQuota struct {
	*NodeResources
	isAboveThreshold bool
}

// getResourceLimits returns the engine's limits for the next cycle.
func (q *memoryQuota) getResourceLimits() engine.ResourceLimits {
	groupCount := q.groupsAboveThreshold.Load()
	if !q.isAboveThreshold {
		groupCount++
	}
	return engine.ResourceLimits{BufferBytes: maxNodeBufferBytes / int(groupCount), Disk: q.pollDiskLevel()}
}

// recordUsage records that the engine uses usedBytes of memory, and updates groupsAboveThreshold.
func (q *memoryQuota) recordUsage(usedBytes int) {
	isAbove := usedBytes >= memoryThresholdBytes
	if isAbove && !q.isAboveThreshold {
		q.groupsAboveThreshold.Add(1)
	} else if !isAbove && q.isAboveThreshold {
		q.groupsAboveThreshold.Add(-1)
	}
	q.isAboveThreshold = isAbove
}

func (r *NodeResources) pollDiskLevel() dialect.DiskLevel {
	level := r.getDiskLevel()
	if dialect.DiskLevel(r.lastDiskLevel.Swap(uint32(level))) == level {
		return level
	}
	switch level {
	case dialect.DiskOK:
		r.logger.Info("the ledger's disk has free space again")
	case dialect.DiskLow:
		r.logger.Error("the ledger's disk is nearly full: submits are rejected; existing tasks continue to run")
	case dialect.DiskFull:
		r.logger.Error("the ledger's disk is full: submits are rejected, no task starts and no job fires")
	}
	return level
}
