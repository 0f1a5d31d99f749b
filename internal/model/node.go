package model

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"regexp"
	"strings"
)

// Node is the ledger's record of a control-plane process, through which the nodes discover each other.
type Node struct {
	// Name is stable across restarts. RunID is different for each start of the process.
	Name, RunID string
	// URL is the node's HTTP address. Route is the address at which other brokers connect to its broker, and is empty
	// outside a cluster.
	URL, Route string
	// AdminTokenHash is the hash of the node's admin token, which every node accepts.
	AdminTokenHash string
	StartedAt      Time

	// HeartbeatSequence increases while the node is alive. Each node measures the time between increments on its own
	// clock, so the clocks of different nodes do not have to agree.
	HeartbeatSequence int64
	Phase             NodePhase
	NodeHealth
}

// NodeHealth is what a node reports about itself with each heartbeat.
type NodeHealth struct {
	// ReachablePeers has the sorted RunID of each node that responds to this node's probes.
	ReachablePeers []string
	// IsIsolated is true while the node serves no group, because it is not connected to all of the nodes that do.
	IsIsolated bool
	// StalledGroups has the sorted names of the groups that this node fails to acquire or to commit for, or has recently
	// given up for that reason.
	StalledGroups []string
	// Problem describes the unreachable peers and the stalled groups to an operator, in at most [MaxNodeProblemBytes].
	Problem string
}

// MaxNodeProblemBytes is the size limit of [NodeHealth.Problem].
const MaxNodeProblemBytes = 1000

// NodePhase is the lifecycle phase of a node. Its string value is stored in the ledger.
type NodePhase string

// The node phases. The record of a killed node keeps its last phase.
const (
	PhaseStarting NodePhase = "starting"
	PhaseServing  NodePhase = "serving"
	// PhasePaused replaces PhaseServing on a paused node.
	PhasePaused  NodePhase = "paused"
	PhaseLeaving NodePhase = "leaving"
	PhaseStopped NodePhase = "stopped"
)

// AcceptsGroups reports whether a node in phase p can acquire groups.
func (p NodePhase) AcceptsGroups() bool { return p == PhaseServing || p == PhasePaused }

var nonAlphanumericPattern = regexp.MustCompile(`[^A-Za-z0-9]+`)

// GenerateUniqueName returns a name for a worker or a node: prefix, or the host name if prefix is empty, followed by a
// random suffix.
func GenerateUniqueName(prefix string) string {
	host, _ := os.Hostname() // the suffix alone makes the name unique
	prefix = cmp.Or(strings.Trim(nonAlphanumericPattern.ReplaceAllString(cmp.Or(prefix, host), "-"), "-"), "rondo")
	return fmt.Sprintf("%.60s-%s", prefix, strings.ToLower(rand.Text()[:10]))
}
