package api_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/api"
)

func TestClientSkipsUnresponsiveNode(t *testing.T) {
	// The listener accepts connections into its backlog and never reads from them, like a suspended process.
	unresponsive, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer unresponsive.Close()
	healthy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(`{"items": [{"name": "n2"}]}`))
	}))
	defer healthy.Close()
	client, err := api.NewClient(api.Target{URL: unresponsive.Addr().String() + "," + healthy.URL, Token: "t"})
	require.NoError(t, err)
	defer client.Close()

	nodes, err := client.ListNodes(t.Context())
	require.NoError(t, err)
	assert.Len(t, nodes.Items, 1)
}

func TestClientResendsRequestThatIsolatedNodeRejects(t *testing.T) {
	startServer := func(isIsolated bool) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if isIsolated && r.URL.Path != "/readyz" { // the node becomes isolated after the client has selected it
				w.Header().Set(api.HeaderIsolated, "true")
				w.WriteHeader(http.StatusServiceUnavailable)
			}
			_, _ = w.Write([]byte(`{"id": "7"}`))
		}))
		t.Cleanup(server.Close)
		return server.URL
	}
	client, err := api.NewClient(api.Target{URL: startServer(true) + "," + startServer(false), Token: "t"})
	require.NoError(t, err)
	defer client.Close()

	receipt, err := client.SubmitTask(t.Context(), "f", nil, "")
	require.NoError(t, err)
	assert.Equal(t, "7", receipt.ID)
}
