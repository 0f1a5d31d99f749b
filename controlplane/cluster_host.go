package controlplane

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/nats-io/nats.go"

	"github.com/rondo/rondo/controlplane/internal/cluster"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/streams/executors"
)

// clusterHost implements [cluster.Host] for a node.
type clusterHost struct{ *Node }

func (h clusterHost) Run(
	ctx context.Context, stored ledger.Group, request ledger.AcquireRequest,
) (cluster.RunningGroup, error) {
	h.intake.CloseDeletedGroups() // the messages for a deleted group with the same name must not reach this one
	g := &groupRuntime{node: h.Node, logger: h.config.Logger.With("group", stored.Name), executors: executors.New()}
	if err := g.start(ctx, stored, request); err != nil {
		g.Stop(cluster.StopOwnershipLost)
		return nil, err
	}
	return g, nil
}

func (h clusterHost) ProbePeer(ctx context.Context, peer model.Node) error {
	err := h.broker.PingBroker(ctx, peer.Name)
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, nats.ErrNoResponders) {
		return fmt.Errorf("no response over the cluster port (%s)", peer.Route)
	} else if err != nil {
		return fmt.Errorf("the cluster port fails (%s): %w", peer.Route, err)
	}
	if err := h.probeHTTP(ctx, peer.URL); errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("no response over HTTP (%s)", peer.URL)
	} else if err != nil {
		return fmt.Errorf("HTTP fails (%s): %w", peer.URL, err)
	}
	return nil
}

// probeHTTP sends a request to the node at nodeURL. It uses a new connection, because a firewall may pass only
// established ones.
func (h clusterHost) probeHTTP(ctx context.Context, nodeURL string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, nodeURL+"/healthz", nil)
	if err != nil {
		return err
	}
	transport := h.newPeerTransport()
	transport.DisableKeepAlives = true
	defer transport.CloseIdleConnections() // also cancels a dial that is in progress
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("GET /healthz returned %s", response.Status)
	}
	return nil
}

func (h clusterHost) SetIsolated(isIsolated bool) {
	if !isIsolated {
		h.intake.SetUnavailableCause(nil)
		return
	}
	h.intake.SetUnavailableCause(cluster.ErrIsolated)
	// New connections are still accepted: a client that knows no other node would exhaust its reconnect attempts.
	h.broker.ForceReconnects()
}

func (h clusterHost) DropRevoked() {
	h.broker.DisconnectRevokedClients()
	h.service.CancelRevokedWaits()
}

func (h clusterHost) Fail(err error) { h.fail(err) }
