package natsapi

import (
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
)

// maxPendingBytes limits the messages that a subscription has received but not handled. Each counts as its size plus
// messageOverheadBytes.
const maxPendingBytes, messageOverheadBytes = 4 << 20, 256

// ingressConn is a connection for submits, with backpressure. It stops reading while a subscription is over
// maxPendingBytes, so messages stay in the broker, which then slows their publishers. By default the client library
// would keep reading and drop them.
type ingressConn struct {
	conn *nats.Conn
	// subscriptions is nil until setSubscriptions is called.
	subscriptions atomic.Pointer[[]*nats.Subscription]
}

// applyBackpressure is a [nats.Option] for the connection. It must follow the option that sets the in-process server.
func (c *ingressConn) applyBackpressure(o *nats.Options) error {
	o.InProcessServer = throttledServer{o.InProcessServer, c}
	return nil
}

// setSubscriptions sets the subscriptions to monitor, and returns when the broker has registered them.
func (c *ingressConn) setSubscriptions(subscriptions ...*nats.Subscription) error {
	c.subscriptions.Store(&subscriptions)
	return c.conn.Flush()
}

func (c *ingressConn) listSubscriptions() []*nats.Subscription {
	if subscriptions := c.subscriptions.Load(); subscriptions != nil {
		return *subscriptions
	}
	return nil
}

func (c *ingressConn) isOverPendingLimit() bool {
	for _, subscription := range c.listSubscriptions() {
		// a closed subscription has nothing pending
		if messages, bytes, _ := subscription.Pending(); bytes+messages*messageOverheadBytes > maxPendingBytes {
			return true
		}
	}
	return false
}

// hasPendingMessages reports whether a received message has not been handled yet.
func (c *ingressConn) hasPendingMessages() bool {
	return slices.ContainsFunc(c.listSubscriptions(), func(subscription *nats.Subscription) bool {
		messages, _, _ := subscription.Pending() // a closed subscription has nothing pending
		return messages > 0
	})
}

// drainSubscriptions unsubscribes, and returns when the messages already received have been handled.
func (c *ingressConn) drainSubscriptions() {
	for _, subscription := range c.listSubscriptions() {
		drained := subscription.StatusChanged(nats.SubscriptionClosed)
		if subscription.Drain() == nil {
			select {
			case <-drained:
			case <-time.After(10 * time.Second):
			}
		}
	}
}

type throttledServer struct {
	nats.InProcessConnProvider
	ingress *ingressConn
}

func (s throttledServer) InProcessConn() (net.Conn, error) {
	conn, err := s.InProcessConnProvider.InProcessConn()
	return throttledConn{conn, s.ingress}, err
}

type throttledConn struct {
	net.Conn
	ingress *ingressConn
}

func (c throttledConn) Read(buffer []byte) (int, error) {
	for c.ingress.isOverPendingLimit() {
		time.Sleep(time.Millisecond)
	}
	return c.Conn.Read(buffer)
}
