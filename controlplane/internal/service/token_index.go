package service

import (
	"sync/atomic"

	"github.com/rondo/rondo/controlplane/internal/cluster"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

// tokenIndex finds groups by name, and tokens by group. It is rebuilt whenever the cluster view changes.
type tokenIndex struct{ latest atomic.Pointer[indexedView] }

type indexedView struct {
	view           *cluster.View
	hashes         map[tokenKey]string
	callersByGroup map[string][]model.Caller
	groups         map[string]ledger.Group
}

type tokenKey struct{ group, name string }

func (index *tokenIndex) resolveView(view *cluster.View) *indexedView {
	indexed := index.latest.Load()
	if indexed == nil || indexed.view != view {
		indexed = &indexedView{
			view: view, hashes: make(map[tokenKey]string, len(view.Tokens)), callersByGroup: map[string][]model.Caller{},
			groups: make(map[string]ledger.Group, len(view.Groups)),
		}
		for _, g := range view.Groups {
			indexed.groups[g.Name] = g.Group
		}
		for hash, caller := range view.Tokens {
			indexed.hashes[tokenKey{caller.Group, caller.Name}] = hash
			indexed.callersByGroup[caller.Group] = append(indexed.callersByGroup[caller.Group], caller)
		}
		index.latest.Store(indexed)
	}
	return indexed
}

func (index *tokenIndex) findHash(view *cluster.View, group, name string) (hash string, found bool) {
	hash, found = index.resolveView(view).hashes[tokenKey{group, name}]
	return hash, found
}

// ListGroupCallers returns the caller of each token of group, from the cached view. The result must not be modified.
func (s *Service) ListGroupCallers(group string) []model.Caller {
	return s.tokenIndex.resolveView(s.member.View()).callersByGroup[group]
}

// FindGroup returns the group with the given name in the cached view.
func (s *Service) FindGroup(name string) (g ledger.Group, exists bool) {
	g, exists = s.tokenIndex.resolveView(s.member.View()).groups[name]
	return g, exists
}
