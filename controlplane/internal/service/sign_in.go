package service

import (
	"context"
	"crypto/rand"
	"maps"
	"sync"
	"time"

	"github.com/rondo/rondo/controlplane/internal/fairshare"
	"github.com/rondo/rondo/internal/api"
)

const (
	signInLinkLifetime = time.Hour
	// maxSignInLinks limits the unused links of all groups together.
	maxSignInLinks = 1000
	// SignInPath is the console path that accepts the code of a sign-in link.
	SignInPath = "/sign-in"
)

// signInLinkStore holds the unused sign-in links by the hash of their code. They exist only in this node's memory.
type signInLinkStore struct {
	mu     sync.Mutex
	byHash map[string]signInLink
}

type signInLink struct {
	token string
	// group is the token's group, or empty for the admin token of a node.
	group     string
	expiresAt time.Time
}

// CreateSignInLink returns a single-use link that signs in to the console with the caller's token.
func (s *Service) CreateSignInLink(ctx context.Context) (api.SignInLink, error) {
	s.signInLinks.mu.Lock()
	defer s.signInLinks.mu.Unlock()
	maps.DeleteFunc(s.signInLinks.byHash, func(_ string, l signInLink) bool { return time.Now().After(l.expiresAt) })
	group, groupCount := GetCaller(ctx).Group, int64(0)
	for _, l := range s.signInLinks.byHash {
		if l.group == group {
			groupCount++
		}
	}
	if !fairshare.CanAcquire(maxSignInLinks, int64(len(s.signInLinks.byHash))-groupCount, groupCount, 1) {
		return api.SignInLink{}, fairshare.NewOverloadError("unused sign-in links", group, groupCount)
	}
	code, link := rand.Text(), signInLink{getCredentials(ctx).token, group, time.Now().Add(signInLinkLifetime)}
	s.signInLinks.byHash[HashToken(code)] = link
	return api.SignInLink{Path: SignInPath + "?code=" + code, ExpiresAt: link.expiresAt.UTC()}, nil
}

// RedeemSignInCode returns the token of a sign-in link, and deletes the link. ok is false if code is unknown, used or
// expired.
func (s *Service) RedeemSignInCode(code string) (token string, ok bool) {
	s.signInLinks.mu.Lock()
	defer s.signInLinks.mu.Unlock()
	l := s.signInLinks.byHash[HashToken(code)]
	if delete(s.signInLinks.byHash, HashToken(code)); time.Now().After(l.expiresAt) {
		return "", false
	}
	return l.token, true
}
