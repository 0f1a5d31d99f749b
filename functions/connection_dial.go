package functions

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

// discoverBroker requests the broker's address from a node over HTTP, and updates maxPayload and isClustered.
func (c *connection) discoverBroker(ctx context.Context) (api.ConnectionInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	defer c.api.Close()
	endpoint, err := c.api.GetConnection(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		err = model.Unavailable.Errorf("the node at %s did not respond within %s", c.api.URL, replyTimeout)
	}
	if err == nil {
		c.maxPayload.Store(int64(endpoint.MaxPayload))
		c.isClustered.Store(len(endpoint.Nodes) > 1)
	}
	return endpoint, err
}

// brokerDialer discovers the broker's address again before each reconnect, because a node restart can change it.
type brokerDialer struct {
	connection *connection
	// initialAddress is the address for the first Dial call, which clears it.
	initialAddress string
	// lastDiscoveryErr is the error of the previous discoverBroker call, or nil.
	lastDiscoveryErr error
	// tlsConfig, if set, gets the host of each dialed address as its ServerName. The NATS client would otherwise verify
	// the certificate against the host that it passed to Dial, which may be another node's.
	tlsConfig *tls.Config
}

// createTLSConfig returns the TLS configuration for the connections of d.
func (d *brokerDialer) createTLSConfig() *tls.Config {
	config := cmp.Or(d.connection.api.TLS, new(tls.Config)).Clone()
	if config.ServerName == "" {
		d.tlsConfig = config
	}
	return config
}

func (d *brokerDialer) Dial(network, _ string) (net.Conn, error) {
	address, err := d.resolveAddress()
	if err != nil {
		return nil, err
	}
	if d.tlsConfig != nil {
		d.tlsConfig.ServerName, _, _ = net.SplitHostPort(address) // dialing reports an invalid address
	}
	return (&net.Dialer{Timeout: replyTimeout}).DialContext(d.connection.lifetime, network, address)
}

func (d *brokerDialer) resolveAddress() (string, error) {
	if address := d.initialAddress; address != "" {
		d.initialAddress = ""
		return address, nil
	}
	if d.lastDiscoveryErr == nil {
		d.connection.api.RotateNode() // the previously connected node may be unresponsive
	}
	endpoint, err := d.connection.discoverBroker(d.connection.lifetime)
	if errors.Is(err, model.Unauthorized) && !errors.Is(d.lastDiscoveryErr, model.Unauthorized) {
		d.connection.logger.Error("Rondo no longer accepts this client's token", "error", err)
	}
	d.lastDiscoveryErr = err
	return endpoint.Broker, err
}
