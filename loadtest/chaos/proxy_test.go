package chaos

import (
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/testkit/must"
)

// socketTimeout bounds every socket operation, so that a proxy defect fails the test instead of blocking it.
const socketTimeout = time.Minute

// connectThroughProxy starts a proxy and returns it with both ends of an established connection through it.
func connectThroughProxy(t *testing.T) (p *proxy, client, server net.Conn) {
	listener := must.For(t).Get(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	t.Cleanup(func() { _ = listener.Close() })
	require.NoError(t, listener.SetDeadline(time.Now().Add(socketTimeout)))
	p = must.For(t).Get(startProxy(t.Context(), "127.0.0.1:0", listener.Addr().String()))
	t.Cleanup(p.close)
	client, server = dialProxy(t, p), must.For(t).Get(listener.Accept())
	require.NoError(t, server.SetDeadline(time.Now().Add(socketTimeout)))
	must.For(t).Get(server.Write([]byte("hello")))
	must.For(t).Get(io.ReadFull(client, make([]byte, len("hello"))))
	return p, client, server
}

func dialProxy(t *testing.T, p *proxy) net.Conn {
	conn := must.For(t).Get(new(net.Dialer).DialContext(t.Context(), "tcp", p.getAddress()))
	require.NoError(t, conn.SetDeadline(time.Now().Add(socketTimeout)))
	return conn
}

// readUntilClosed returns the data that conn receives before it is closed or reset.
func readUntilClosed(t *testing.T, conn net.Conn) string {
	t.Helper()
	data, err := io.ReadAll(conn)
	require.NotErrorIs(t, err, os.ErrDeadlineExceeded, "expected the proxy to close the connection")
	return string(data)
}

func TestProxyClosesExistingAndNewConnections(t *testing.T) {
	p, client, server := connectThroughProxy(t)
	p.injectIntoAll(closeConnection, time.Hour)
	assert.Empty(t, readUntilClosed(t, client))
	assert.Empty(t, readUntilClosed(t, server))
	assert.Empty(t, readUntilClosed(t, dialProxy(t, p)))
}

func TestProxyDeliversRequestAndDropsReply(t *testing.T) {
	p, client, server := connectThroughProxy(t)
	p.injectIntoHalf(dropReplies, time.Hour)
	must.For(t).Get(client.Write([]byte("request")))
	must.For(t).Get(io.ReadFull(server, make([]byte, len("request"))))
	must.For(t).Get(server.Write([]byte("reply")))
	require.NoError(t, server.Close())
	assert.Empty(t, readUntilClosed(t, client))
}

func TestProxyDeliversDelayedRequestAfterSenderCloses(t *testing.T) {
	const delay = 100 * time.Millisecond
	p, client, server := connectThroughProxy(t)
	startedAt := time.Now()
	p.injectIntoAll(delayTraffic, delay)
	must.For(t).Get(client.Write([]byte("late")))
	require.NoError(t, client.Close())
	assert.Equal(t, "late", readUntilClosed(t, server))
	assert.GreaterOrEqual(t, time.Since(startedAt), delay)
}
