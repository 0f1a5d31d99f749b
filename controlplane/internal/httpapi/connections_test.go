package httpapi

import (
	"bufio"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// startLimitedServer starts a server with at most limit connections, which charges each connection to the group named
// by the request's query. Each connection from dial has an I/O deadline of one minute.
func startLimitedServer(t *testing.T, limit int) (dial func() net.Conn) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := chargeConnection(r.Context(), r.URL.RawQuery); err != nil {
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}))
	LimitConnections(server.Config, limit, slog.New(slog.DiscardHandler))
	server.Start()
	t.Cleanup(server.Close)
	return func() net.Conn {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", server.Listener.Addr().String())
		require.NoError(t, err)
		require.NoError(t, conn.SetDeadline(time.Now().Add(time.Minute)))
		t.Cleanup(func() { _ = conn.Close() })
		return conn
	}
}

// sendRequest sends a request for group and returns the response status, or 0 if the server has closed conn.
func sendRequest(t *testing.T, conn net.Conn, group string) int {
	t.Helper()
	fmt.Fprintf(conn, "GET /?%s HTTP/1.1\r\nHost: localhost\r\n\r\n", group)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NotErrorIs(t, err, os.ErrDeadlineExceeded, "expected a response or a closed connection")
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

func TestLimitConnectionsLeavesCapacityForOtherGroups(t *testing.T) {
	dial := startLimitedServer(t, 8)
	expectStatus := func(conn net.Conn, group string, expected int) net.Conn {
		t.Helper()
		require.Equal(t, expected, sendRequest(t, conn, group), "status for group %s", group)
		return conn
	}
	var idle []net.Conn
	for range 6 {
		idle = append(idle, expectStatus(dial(), "a", http.StatusOK))
	}
	rejected := expectStatus(dial(), "a", http.StatusTooManyRequests)
	dial() // an unauthenticated connection, which brings the server to its limit
	expectStatus(dial(), "b", http.StatusOK)
	expectStatus(rejected, "a", 0)
	for _, conn := range idle {
		expectStatus(conn, "a", http.StatusOK)
	}
}

func TestClosedConnectionReleasesPermit(t *testing.T) {
	dial := startLimitedServer(t, 2) // the share of one group is one connection
	first, second := dial(), dial()
	require.Equal(t, http.StatusOK, sendRequest(t, first, "a"))
	require.Equal(t, http.StatusTooManyRequests, sendRequest(t, second, "a"))
	_ = first.Close()
	for deadline := time.Now().Add(time.Minute); sendRequest(t, second, "a") != http.StatusOK; {
		require.True(t, time.Now().Before(deadline), "expected the closed connection to release its permit")
	}
}
