package service

import (
	"context"
	"sync"

	"github.com/rondo/rondo/controlplane/internal/cluster"
	"github.com/rondo/rondo/internal/model"
)

var errRevoked = model.Unauthorized.Errorf("the token has been revoked")

// revocationWatcher cancels the waits and streams of revoked tokens.
type revocationWatcher struct {
	member *cluster.Member

	mu sync.Mutex
	// channelByHash has a channel for each valid token that has been watched. Revocation closes and deletes it.
	channelByHash map[string]chan struct{}
}

// watchRevocation returns a channel that is closed when the caller's token is revoked.
func watchRevocation(ctx context.Context) <-chan struct{} {
	caller := getCredentials(ctx)
	watcher := caller.revocationWatcher
	if watcher == nil {
		return nil // an internal caller has no token to revoke
	}
	watcher.mu.Lock()
	defer watcher.mu.Unlock()
	revoked := watcher.channelByHash[caller.tokenHash]
	if revoked == nil {
		revoked = make(chan struct{})
		watcher.channelByHash[caller.tokenHash] = revoked
		watcher.closeIfRevoked(caller.tokenHash) // the token may have been revoked since authentication
	}
	return revoked
}

// CancelRevokedWaits cancels the waits and streams of the tokens that are no longer in the cluster view.
func (s *Service) CancelRevokedWaits() {
	watcher := &s.revocationWatcher
	watcher.mu.Lock()
	defer watcher.mu.Unlock()
	for hash := range watcher.channelByHash {
		watcher.closeIfRevoked(hash)
	}
}

func (watcher *revocationWatcher) closeIfRevoked(hash string) {
	if _, valid := watcher.member.View().Tokens[hash]; !valid {
		close(watcher.channelByHash[hash])
		delete(watcher.channelByHash, hash)
	}
}
