package broker

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// maintainQuorum removes unreachable brokers from JetStream's Raft group until ctx ends. JetStream never removes a
// member by itself, so a cluster whose nodes are replaced one at a time would eventually lose its majority.
func (b *Broker) maintainQuorum(ctx context.Context, isRunning func(name string) bool, logger *slog.Logger) {
	for ticks := time.Tick(250 * time.Millisecond); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if !b.server.JetStreamIsLeader() {
			continue
		}
		info, err := b.server.Jsz(nil)
		if err != nil || info.Meta == nil {
			continue
		}
		if peer := findPeerToRemove(info.Meta.Replicas, isRunning); peer != nil && b.removePeer(peer) {
			logger.Info("removed a replaced node from the JetStream cluster", "node", peer.Name)
		}
	}
}

// removePeer removes peer from the Raft group, and reports whether that succeeded. After a failure, findPeerToRemove
// selects the peer again on the next tick.
func (b *Broker) removePeer(peer *server.PeerInfo) bool {
	request, _ := json.Marshal(server.JSApiMetaServerRemoveRequest{Peer: peer.Peer})
	reply, err := b.systemConn.Request(server.JSApiRemoveServer, request, 5*time.Second)
	var response server.JSApiMetaServerRemoveResponse
	return err == nil && json.Unmarshal(reply.Data, &response) == nil && response.Success
}

// findPeerToRemove returns the stopped follower that has been unreachable longest, if at least three members are
// reachable and the loss of one more would break the majority. Otherwise it returns nil: removal is avoided where
// possible, because a removed broker cannot host a stream until it restarts. For the same reason, a broker that is
// running behind a network partition is never removed.
func findPeerToRemove(followers []*server.PeerInfo, isRunning func(name string) bool) *server.PeerInfo {
	unreachable := slices.DeleteFunc(slices.Clone(followers), func(p *server.PeerInfo) bool {
		return !p.Offline && p.Active < 5*time.Second // Offline is immediate only after a clean shutdown
	})
	memberCount := len(followers) + 1
	reachableCount := memberCount - len(unreachable)
	stopped := slices.DeleteFunc(unreachable, func(p *server.PeerInfo) bool { return isRunning(p.Name) })
	if len(stopped) == 0 || reachableCount < 3 || reachableCount-1 > memberCount/2 {
		return nil
	}
	return slices.MaxFunc(stopped, func(a, b *server.PeerInfo) int { return cmp.Compare(a.Active, b.Active) })
}
