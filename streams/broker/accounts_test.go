package broker

import (
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
)

var testCaller = model.Caller{Group: "g", Name: "app", Roles: model.AllRoles}

// The first clients of a token look up its account at the same time.
func TestConcurrentLookupsKeepAddedImports(t *testing.T) {
	b := startUnconnectedBroker(t)
	countImports := func(caller model.Caller) int {
		return must.For(t).Get(b.lookUpAccount(caller, "g")).NumServiceImports()
	}
	expectedCount := countImports(model.Caller{Group: "g", Name: "uncontended", Roles: model.AllRoles})
	for i := range 300 {
		caller := model.Caller{Group: "g", Name: fmt.Sprint("token", i), Roles: model.AllRoles}
		var lookups sync.WaitGroup
		for range 4 {
			lookups.Go(func() {
				_, err := b.OpenPullInboxes(caller)
				assert.NoError(t, err)
			})
		}
		lookups.Wait()
		require.Equal(t, expectedCount, countImports(caller), "the imports of token %d", i)
	}
}

func TestLookupWaitsForAccountThatRouteHasRegistered(t *testing.T) {
	b := startUnconnectedBroker(t)
	key := must.For(t).Get(b.accounts.issueTokenAccount(testCaller, "g"))
	must.For(t).Get(b.lookUpAccount(model.Caller{}, "g"))
	empty, _ := b.server.LookupOrRegisterAccount(key)
	claims := must.For(t).Get(jwt.DecodeAccountClaims(must.For(t).Get(b.accounts.Fetch(key))))
	timer := time.AfterFunc(50*time.Millisecond, func() { b.server.UpdateAccountClaims(empty, claims) })
	defer timer.Stop()
	must.For(t).Get(b.OpenPullInboxes(testCaller))
}

func TestPullInboxIsRoutedOnlyWithASubscriptionInTheTokensAccount(t *testing.T) {
	b := startUnconnectedBroker(t)
	inboxes := must.For(t).Get(b.OpenPullInboxes(testCaller))
	assert.False(t, inboxes.IsRouted("_INBOX.a"))
	conn := must.For(t).Get(nats.Connect(b.Address(), nats.Token("any")))
	defer conn.Close()
	must.For(t).Get(conn.SubscribeSync("_INBOX.a"))
	require.NoError(t, conn.Flush())
	assert.True(t, inboxes.IsRouted("_INBOX.a"))
}

func startUnconnectedBroker(t *testing.T, options ...func(*Config)) *Broker {
	config := Config{
		Address: "127.0.0.1:0", StoreDirectory: t.TempDir(), Secret: "secret", Logger: slog.New(slog.DiscardHandler),
		Authenticate: func(_, _ string) (model.Caller, string, bool) { return testCaller, "g", true },
	}
	for _, applyOption := range options {
		applyOption(&config)
	}
	b := must.For(t).Get(Start(config))
	t.Cleanup(b.Stop)
	return b
}
