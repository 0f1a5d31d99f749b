package testnet

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/netip"
	"os"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/testenv"
)

const (
	// replyTimeout limits the wait for data that must arrive, and silenceTimeout the wait for data that must not.
	replyTimeout, silenceTimeout = time.Minute, 200 * time.Millisecond
	serverPort                   = 7000
)

// isolationErr is the reason why the tests cannot run on this machine, or nil.
var isolationErr error

func TestMain(m *testing.M) {
	isolationErr = IsolateProcess(context.Background())
	m.Run()
}

// runOnHost calls f on a thread in the namespace of h, to which the sockets that f creates belong.
func runOnHost[T any](n *Network, h *Host, f func() (T, error)) (T, error) {
	enterHost := func(h *Host) {
		if err := unix.Setns(int(h.namespace.file.Fd()), unix.CLONE_NEWNET); err != nil {
			log.Fatal(err)
		}
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	enterHost(h)
	defer enterHost(n.Local)
	return f()
}

// testServer accepts connections from the local host.
type testServer struct {
	*Host
	listener net.Listener
}

func startServer(t *testing.T, n *Network) testServer {
	h := must.For(t).Get(n.AddHost(t.Context()))
	listener := must.For(t).Get(runOnHost(n, h, func() (net.Listener, error) {
		return new(net.ListenConfig).Listen(t.Context(), "tcp4", netip.AddrPortFrom(netip.IPv4Unspecified(), serverPort).String())
	}))
	t.Cleanup(func() { listener.Close() })
	return testServer{h, listener}
}

func dial(t *testing.T, address netip.Addr, timeout time.Duration) (net.Conn, error) {
	return (&net.Dialer{Timeout: timeout}).DialContext(t.Context(), "tcp", netip.AddrPortFrom(address, serverPort).String())
}

// connect returns both ends of a new connection to address, which must lead to s.
func (s testServer) connect(t *testing.T, address netip.Addr) (client, server net.Conn) {
	client = must.For(t).Get(dial(t, address, replyTimeout))
	require.NoError(t, s.listener.(*net.TCPListener).SetDeadline(time.Now().Add(replyTimeout)))
	server = must.For(t).Get(s.listener.Accept())
	t.Cleanup(func() { _, _ = client.Close(), server.Close() })
	return client, server
}

// transferByte writes one byte to from, and reads it from to.
func transferByte(from, to net.Conn, timeout time.Duration) error {
	_, err := from.Write([]byte{1})
	return errors.Join(err, readByte(to, timeout))
}

func readByte(conn net.Conn, timeout time.Duration) error {
	err := conn.SetReadDeadline(time.Now().Add(timeout))
	if err == nil {
		_, err = io.ReadFull(conn, make([]byte, 1))
	}
	return err
}

// The subtests share one network, because a process can be connected to only one.
func TestNetwork(t *testing.T) {
	if isolationErr != nil {
		testenv.SkipOrFail(t, isolationErr)
	}
	n := must.For(t).Get(New(t.Context()))
	defer func() { assert.NoError(t, n.Close()) }()
	target, other := startServer(t, n), startServer(t, n)
	// addFilter applies action to the connections to target, and checks that the others are not affected.
	addFilter := func(t *testing.T, action Action, repliesOnly bool) *Filter {
		otherClient, otherServer := other.connect(t, other.Address)
		rules := Rule{Servers: []netip.Addr{target.Address}, ServerPorts: []int{serverPort}, Action: action}.MatchBothDirections()
		if repliesOnly {
			rules = rules[1:]
		}
		filter := must.For(t).Get(n.AddFilter(t.Context(), rules...))
		assert.NoError(t, transferByte(otherClient, otherServer, replyTimeout), "another host's connection")
		return filter
	}
	removeFilter := func(t *testing.T, filter *Filter) {
		assert.Positive(t, must.For(t).Get(filter.CountPackets(t.Context())))
		require.NoError(t, filter.Remove(t.Context()))
	}

	t.Run("New rejects a namespace that is in use", func(t *testing.T) {
		_, err := New(t.Context())
		assert.ErrorContains(t, err, "must run in a new network namespace")
	})
	t.Run("Drop delays data until the filter is removed", func(t *testing.T) {
		client, server := target.connect(t, target.Address)
		filter := addFilter(t, Drop, false)
		assert.ErrorIs(t, transferByte(client, server, silenceTimeout), os.ErrDeadlineExceeded)
		assert.ErrorIs(t, transferByte(server, client, silenceTimeout), os.ErrDeadlineExceeded)
		_, err := dial(t, target.Address, silenceTimeout)
		assert.ErrorContains(t, err, "timeout")
		removeFilter(t, filter)
		assert.NoError(t, errors.Join(readByte(server, replyTimeout), readByte(client, replyTimeout)))
	})
	t.Run("DropData on replies passes handshakes and requests", func(t *testing.T) {
		filter := addFilter(t, DropData, true)
		client, server := target.connect(t, target.Address)
		assert.NoError(t, transferByte(client, server, replyTimeout))
		assert.ErrorIs(t, transferByte(server, client, silenceTimeout), os.ErrDeadlineExceeded)
		removeFilter(t, filter)
		assert.NoError(t, readByte(client, replyTimeout))
	})
	t.Run("DropEstablished passes only new connections", func(t *testing.T) {
		oldClient, oldServer := target.connect(t, target.Address)
		filter := addFilter(t, DropEstablished, false)
		client, server := target.connect(t, target.Address)
		assert.NoError(t, errors.Join(transferByte(client, server, replyTimeout), transferByte(server, client, replyTimeout)))
		assert.ErrorIs(t, transferByte(oldClient, oldServer, silenceTimeout), os.ErrDeadlineExceeded)
		assert.ErrorIs(t, transferByte(oldServer, oldClient, silenceTimeout), os.ErrDeadlineExceeded)
		removeFilter(t, filter)
		assert.NoError(t, errors.Join(readByte(oldServer, replyTimeout), readByte(oldClient, replyTimeout)))
	})
	t.Run("Reset closes and refuses connections", func(t *testing.T) {
		client, _ := target.connect(t, target.Address)
		filter := addFilter(t, Reset, false)
		assert.ErrorIs(t, transferByte(client, client, replyTimeout), syscall.ECONNRESET)
		_, err := dial(t, target.Address, replyTimeout)
		assert.ErrorIs(t, err, syscall.ECONNREFUSED)
		removeFilter(t, filter)
	})
	t.Run("MoveAddress leads to the new host", func(t *testing.T) {
		address := n.AllocateAddress()
		require.NoError(t, n.MoveAddress(t.Context(), address, nil, target.Host))
		client, _ := target.connect(t, address)
		require.NoError(t, n.MoveAddress(t.Context(), address, target.Host, other.Host))
		other.connect(t, address)
		assert.ErrorIs(t, transferByte(client, client, replyTimeout), syscall.ECONNRESET)
	})
}
