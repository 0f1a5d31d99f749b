package natsapi

import (
	"encoding/json"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/rondo/rondo/controlplane/internal/forwarding"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams"
	"github.com/rondo/rondo/streams/broker"
)

const (
	// pullExpiredStatus makes every client pull again. After JetStream's own "409 Leadership Change", the Node.js client
	// waits until it has missed two heartbeats.
	pullExpiredStatus = "408 Request Timeout"
	// maxTrackedPulls limits the memory for one group. A client beyond it waits for its pull to expire.
	maxTrackedPulls = 20_000
)

// pullTracker records the pulls that this node's clients have sent to an owner. An owner holds pulls only in memory, so
// the tracker makes those clients pull again when the owner changes.
type pullTracker struct {
	broker   *broker.Broker
	group    string
	statuses *statusSender

	mu sync.Mutex
	// latestPulls has one pull for each client and consumer. Earlier ones have usually been served, and a client pulls a
	// full batch for each status that it receives.
	latestPulls map[pullSource]trackedPull
	// addedCount is the number of pulls that were recorded since the last pruning.
	addedCount int
}

type pullSource struct{ token, subject, inboxPrefix string }

type trackedPull struct {
	inbox, ownerID string
	// messageCount and byteCount are at least what the client still expects. It pulls again as much as a status reports.
	messageCount, byteCount int
}

func newTrackedPull(m forwarding.Message, ownerID string) trackedPull {
	var request server.JSApiConsumerGetNextRequest
	_ = json.Unmarshal(m.Data, &request) // a client that sends no JSON keeps no count
	return trackedPull{getClientInbox(m), ownerID, max(1, request.Batch), max(0, request.MaxBytes)}
}

func newPullTracker(b *broker.Broker, group string, statuses *statusSender) *pullTracker {
	return &pullTracker{
		broker: b, group: group, latestPulls: map[pullSource]trackedPull{}, statuses: statuses,
	}
}

func isPull(m forwarding.Message) bool {
	return m.Reply != "" && strings.HasPrefix(m.Subject, streams.TaskPullPrefix)
}

// getPullTimeout returns how long the pull m may wait for an owner.
func getPullTimeout(m forwarding.Message) time.Duration {
	var request server.JSApiConsumerGetNextRequest
	if json.Unmarshal(m.Data, &request) == nil && request.Expires > 0 {
		return min(request.Expires, forwarding.RequestTimeout)
	}
	return forwarding.RequestTimeout
}

// getClientInbox returns the reply subject that the client of the pull m has chosen. The broker replaces a token's.
func getClientInbox(m forwarding.Message) string {
	if m.Token == model.NodeOwner {
		return m.Reply
	}
	var client struct {
		Reply string `json:"reply"`
	}
	_ = json.Unmarshal([]byte(m.Header.Get(server.ClientInfoHdr)), &client) // on failure, client.Reply stays empty
	return client.Reply
}

// recordDelivery records m if it is a pull. ownerID identifies the owner that has received it.
func (t *pullTracker) recordDelivery(m forwarding.Message, ownerID string) {
	if isPull(m) {
		t.recordPull(m, ownerID)
	}
}

func (t *pullTracker) recordPull(m forwarding.Message, ownerID string) {
	latest := newTrackedPull(m, ownerID)
	source := pullSource{m.Token, m.Subject, latest.inbox}
	if strings.Count(latest.inbox, ".") > 1 {
		source.inboxPrefix, _, _ = strings.CutLast(latest.inbox, ".") // some clients append a new suffix for each pull
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	const minPruneInterval = 100
	if t.addedCount++; t.addedCount > len(t.latestPulls)/2+minPruneInterval {
		t.addedCount = 0
		maps.DeleteFunc(t.latestPulls, func(source pullSource, pull trackedPull) bool {
			return t.broker.CountInterest(t.group, streams.FormatTokenDeliverySubject(source.token, pull.inbox)) == 0
		})
	}
	if previous, isTracked := t.latestPulls[source]; isTracked || len(t.latestPulls) < maxTrackedPulls {
		latest.messageCount = max(latest.messageCount, previous.messageCount) // the first pull fills the client's buffer
		latest.byteCount = max(latest.byteCount, previous.byteCount)
		t.latestPulls[source] = latest
	}
}

// cancelStalePulls cancels the pulls that an owner other than ownerID has received.
func (t *pullTracker) cancelStalePulls(ownerID string) {
	t.cancelSelectedPulls(func(pull trackedPull) bool { return pull.ownerID != ownerID })
}

func (t *pullTracker) cancelAllPulls() { t.cancelSelectedPulls(func(trackedPull) bool { return true }) }

func (t *pullTracker) cancelSelectedPulls(isSelected func(trackedPull) bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for source, pull := range t.latestPulls {
		if isSelected(pull) {
			t.sendExpiry(source.token, pull)
			delete(t.latestPulls, source)
		}
	}
}

// cancelPull cancels the pull m, which no owner has received.
func (t *pullTracker) cancelPull(m forwarding.Message) { t.sendExpiry(m.Token, newTrackedPull(m, "")) }

func (t *pullTracker) sendExpiry(token string, pull trackedPull) {
	headerLines := broker.FormatPendingHeaders(pull.messageCount, pull.byteCount)
	t.statuses.sendStatus(streams.FormatTokenDeliverySubject(token, pull.inbox), pullExpiredStatus, headerLines)
}
