package broker

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/testkit/must"
)

func TestRawPublisherUsesAccountOfRecreatedGroup(t *testing.T) {
	b := startUnconnectedBroker(t, func(config *Config) {
		config.FindAccountName = func(group string) (string, bool) { return FormatAccountName(group, 1), group == "g" }
	})
	conn := must.For(t).Get(b.Connect("g"))
	defer conn.Close()
	subscription := must.For(t).Get(conn.SubscribeSync("orders"))
	require.NoError(t, conn.Flush())
	publishOrder := func(group string) error {
		publisher := b.NewRawPublisher(group)
		t.Cleanup(publisher.Close)
		publisher.Publish("orders", "", nil, []byte("7"))
		return publisher.Flush()
	}

	require.NoError(t, publishOrder("g"))
	assert.Equal(t, "7", string(must.For(t).Get(subscription.NextMsg(10*time.Second)).Data))
	assert.ErrorContains(t, publishOrder("other"), "the group has been deleted")
}
