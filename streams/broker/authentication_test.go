package broker

import (
	"log/slog"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/model"
)

func TestGroupConnectionQuotaIsHalfOfUnusedConnections(t *testing.T) {
	b, err := Start(Config{
		Address: "127.0.0.1:0", StoreDirectory: t.TempDir(), Secret: "secret", Logger: slog.New(slog.DiscardHandler),
		ListGroups:   func() []string { return []string{"a", "b"} },
		ListCallers:  func() []model.Caller { return nil },
		Authenticate: func(_, token string) (model.Caller, string, bool) { return model.Caller{}, token, true },
	})
	require.NoError(t, err)
	defer b.Stop()
	b.mu.Lock()
	b.maxConnections = 16
	b.mu.Unlock()

	for _, group := range []struct {
		name     string
		expected int
	}{{"a", 8}, {"b", 4}} {
		connectionCount := 0
		for range 16 {
			if conn, err := nats.Connect(b.server.ClientURL(), nats.Token(group.name)); err == nil {
				t.Cleanup(conn.Close)
				connectionCount++
			}
		}
		assert.Equal(t, group.expected, connectionCount, "connections of group %s", group.name)
	}
}
