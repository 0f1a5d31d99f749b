package chaos

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/rondo/rondo/internal/api"
)

const (
	// probeInterval is the time between two probes of a node over one transport, and so the resolution of an outage.
	probeInterval = 250 * time.Millisecond
	// attributionMargin is how long before a fault its outage can begin, at the last probe that was acknowledged.
	attributionMargin = 4 * probeInterval
)

// probeTransports has both transports, because their requests reach the group's owner over different connections.
var probeTransports = map[string]submitFunc{"http": submitViaHTTP, "nats": submitViaNATS}

// FaultReport describes one injected fault.
type FaultReport struct {
	Kind    string  `json:"kind"`
	Target  string  `json:"target"`
	Seconds float64 `json:"seconds"`
	// TargetsOwner is true if the target is the node of a cluster that owned the group.
	TargetsOwner bool `json:"targets_owner"`
	// Packets counts the packets that the fault's filter matched. It is 0 for a fault without a packet filter.
	Packets int `json:"packets,omitempty"`
	// OutageSeconds is the longest time in which no node acknowledged a probe over OutageTransport, from the start of the
	// fault until its end or the start of the next fault, whichever is later. An outage that continues then counts in
	// full. In a cluster, the node that the fault targets is ignored, so that the figure describes the majority.
	OutageSeconds   float64 `json:"outage_seconds"`
	OutageTransport string  `json:"outage_transport"`
	// Overlaps is true if another fault was active during this one or during its outage.
	Overlaps bool `json:"overlaps"`

	// targetNode is nil if the fault does not target a single node of a cluster.
	targetNode         *node
	startedAt, endedAt time.Time
}

// probeRoute is a node and a key of probeTransports.
type probeRoute struct {
	nodeIndex int
	transport string
}

// acknowledgement records that a probe was acknowledged.
type acknowledgement struct {
	probeRoute
	at time.Time
}

// outageMeter measures for how long the nodes accept no tasks.
type outageMeter struct {
	mu sync.Mutex
	// acknowledgements is in chronological order.
	acknowledgements []acknowledgement
	// stoppedAt is when the last probe ended.
	stoppedAt time.Time
}

// connectProbe returns a client that uses only the node with the URL of target and natsAddress.
func connectProbe(target api.Target, natsAddress string) (*client, error) {
	http, httpErr := api.NewClient(target)
	conn, natsErr := connectNATS(natsAddress,
		nats.UserInfo(target.Group, target.Token), nats.ReconnectBufSize(-1), nats.IgnoreDiscoveredServers())
	return &client{http: http, nats: conn}, errors.Join(httpErr, natsErr)
}

// startProbes submits a task over each route every probeInterval until stopCtx is done. The requests are concurrent, so
// that one that blocks does not hide a recovery.
func (l *loadGenerator) startProbes(ctx, stopCtx context.Context) {
	l.submitters.Go(func() {
		var requests sync.WaitGroup
		defer requests.Wait()
		for sleepContext(stopCtx, probeInterval) {
			for _, route := range listProbeRoutes(len(l.probes)) {
				source := loadSource{function: plainFunction.Name(), send: probeTransports[route.transport], batchSize: 1}
				requests.Go(func() {
					submissions := l.submitBatch(ctx, l.probes[route.nodeIndex], source)
					l.outages.recordProbe(route, submissions[0].id != 0)
				})
			}
		}
	})
}

func listProbeRoutes(nodeCount int) (routes []probeRoute) {
	for nodeIndex := range nodeCount {
		for transport := range probeTransports {
			routes = append(routes, probeRoute{nodeIndex, transport})
		}
	}
	return routes
}

func (m *outageMeter) recordProbe(route probeRoute, isAcknowledged bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.stoppedAt = time.Now(); isAcknowledged {
		m.acknowledgements = append(m.acknowledgements, acknowledgement{route, m.stoppedAt})
	}
}

func (m *outageMeter) hasAcknowledgementSince(route probeRoute, since time.Time) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.ContainsFunc(m.acknowledgements, func(a acknowledgement) bool {
		return a.probeRoute == route && a.at.After(since)
	})
}

// measureOutages sorts faults by their start, and sets their durations, outages and overlaps. The probes must have
// stopped.
func (m *outageMeter) measureOutages(faults []FaultReport) {
	slices.SortFunc(faults, func(a, b FaultReport) int { return a.startedAt.Compare(b.startedAt) })
	for i := range faults {
		f, windowEnd := &faults[i], m.stoppedAt
		if i+1 < len(faults) {
			windowEnd = getLaterTime(f.endedAt, faults[i+1].startedAt.Add(-attributionMargin))
		}
		f.Seconds = f.endedAt.Sub(f.startedAt).Seconds()
		affectedUntil := f.endedAt
		for _, transport := range slices.Sorted(maps.Keys(probeTransports)) {
			if from, until := m.findLongestOutage(f, transport, windowEnd); until.Sub(from).Seconds() > f.OutageSeconds {
				f.OutageSeconds, f.OutageTransport = until.Sub(from).Seconds(), transport
				affectedUntil = getLaterTime(f.endedAt, until)
			}
		}
		for j, other := range faults {
			if j != i && other.startedAt.Before(affectedUntil) && other.endedAt.After(f.startedAt) {
				f.Overlaps = true
			}
		}
	}
}

// findLongestOutage returns the longest period without an acknowledgement over transport from a node other than the
// target of f, among those that begin between the start of f and windowEnd.
func (m *outageMeter) findLongestOutage(f *FaultReport, transport string, windowEnd time.Time) (from, until time.Time) {
	previous, last := f.startedAt, acknowledgement{probeRoute{-1, transport}, m.stoppedAt}
	for _, a := range append(slices.Clip(m.acknowledgements), last) {
		if a.at.Before(previous) || a.transport != transport || f.targetNode != nil && a.nodeIndex == f.targetNode.index {
			continue
		}
		if a.at.Sub(previous) > until.Sub(from) {
			from, until = previous, a.at
		}
		if previous = a.at; previous.After(windowEnd) {
			break
		}
	}
	return from, until
}

func getLaterTime(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
