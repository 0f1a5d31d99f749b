package service

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"

	"github.com/rondo/rondo/controlplane/internal/cluster"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

// credentials identifies the authenticated caller of a request. It is stored in the request's context.
type credentials struct {
	model.Caller
	// token is empty for a NATS client, because only the broker receives that client's token.
	token, tokenHash  string
	revocationWatcher *revocationWatcher
	// transport is one of the Via constants. It is empty for the node's internal operations, which are not audited.
	transport string
}

// These are the transport names that the audit log records.
const (
	ViaAPI     = "api"
	ViaConsole = "console"
	ViaNATS    = "nats"
)

// GetVia returns the transport name that was passed to [Service.Authenticate] to create ctx.
func GetVia(ctx context.Context) string { return getCredentials(ctx).transport }

type credentialsKey struct{}

func getCredentials(ctx context.Context) credentials {
	found, _ := ctx.Value(credentialsKey{}).(credentials)
	return found
}

// GetCaller returns the caller of a context from [Service.Authenticate].
func GetCaller(ctx context.Context) model.Caller { return getCredentials(ctx).Caller }

// Authorize returns a [model.Forbidden] error if the caller lacks permission, or if group is not empty and the caller's
// token belongs to another group.
func Authorize(ctx context.Context, group string, permission model.Permission) error {
	caller := GetCaller(ctx)
	if group != "" && caller.Group != "" && caller.Group != group {
		return model.Forbidden.Errorf("the token is for group %q, not %.100q: set RONDO_GROUP or --group",
			caller.Group, group)
	}
	return caller.CheckPermission(permission)
}

// HashToken returns the stored form of token. Tokens are random, so the hash needs no salt, and the timing of a lookup
// by hash reveals nothing about a token.
func HashToken(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

var adminRoles = model.Roles{model.RoleAdmin}

// withInternalAdmin returns a context with the admin role, for the node's internal operations.
func withInternalAdmin(ctx context.Context) context.Context {
	return context.WithValue(ctx, credentialsKey{}, credentials{Roles: adminRoles})
}

// findInView calls lookUp with the cached cluster view. After a miss on a shared ledger it refreshes the view and calls
// lookUp again, because another node may have just created the item.
func (s *Service) findInView[T any](
	ctx context.Context, lookUp func(*cluster.View) (T, bool),
) (found T, ok bool, err error) {
	if found, ok = lookUp(s.member.View()); ok || !s.ledger.IsShared() {
		return found, ok, nil
	}
	err = s.member.Refresh(ctx)
	found, ok = lookUp(s.member.View())
	return found, ok, err
}

// Authenticate validates token and returns a context that carries its caller. transport is the name that the audit log
// records, such as [ViaAPI].
func (s *Service) Authenticate(ctx context.Context, token, transport string) (context.Context, error) {
	// A ledger error is discarded, because it must not be disclosed to an unauthenticated client.
	hash := HashToken(token)
	caller, exists, _ := s.findInView(ctx, func(v *cluster.View) (model.Caller, bool) {
		caller, exists := v.Tokens[hash]
		return caller, exists
	})
	if !exists {
		return nil, model.Unauthorized.Errorf("the token is missing or wrong: " +
			"set RONDO_TOKEN to your group's, or to the contents of admin.token in the node's data directory")
	}
	return context.WithValue(ctx, credentialsKey{}, credentials{caller, token, hash, &s.revocationWatcher, transport}), nil
}

// AuthenticateNATS is [Service.Authenticate] for a message that the broker attributes to the token named tokenName in
// group. For the admin token of a node, tokenName is [model.NodeOwner].
func (s *Service) AuthenticateNATS(ctx context.Context, group, tokenName string) (context.Context, error) {
	if tokenName == model.NodeOwner {
		admin := credentials{Name: s.member.Name(), Roles: adminRoles, transport: ViaNATS}
		return context.WithValue(ctx, credentialsKey{}, admin), nil
	}
	found, exists, err := s.findInView(ctx, func(v *cluster.View) (credentials, bool) {
		hash, exists := s.tokenIndex.findHash(v, group, tokenName)
		return credentials{
			Caller: v.Tokens[hash], tokenHash: hash, revocationWatcher: &s.revocationWatcher, transport: ViaNATS,
		}, exists
	})
	if !exists {
		return nil, cmp.Or(err, errRevoked)
	}
	return context.WithValue(ctx, credentialsKey{}, found), nil
}

// ListCallers returns the caller of each token of each group. It omits the admin tokens of nodes.
func (s *Service) ListCallers() (callers []model.Caller) {
	_ = s.member.Refresh(s.ctx) // on failure, the cached view is used
	for _, caller := range s.member.View().Tokens {
		if caller.Group != "" {
			callers = append(callers, caller)
		}
	}
	return callers
}

// LoadConnectionCredentials refreshes the view if it lacks token, or the group named user that an admin token selects,
// because another node may have just created either. It returns an error if it cannot tell whether token is valid.
func (s *Service) LoadConnectionCredentials(user, token string) error {
	hash := HashToken(token)
	isTokenKnown, _, err := s.findInView(s.ctx, func(v *cluster.View) (bool, bool) {
		caller, exists := v.Tokens[hash]
		return exists, exists && (caller.Group != "" || user == "" || v.FindGroup(user) != nil)
	})
	if isTokenKnown {
		return nil
	}
	return err
}

// AuthenticateConnection authenticates a NATS connection, and returns its caller and its group. That is the group of
// token or, for the admin token of a node, the group named user if it exists, and otherwise the default group. The
// name of a deleted group is rejected, so that its clients do not reconnect to the default group.
func (s *Service) AuthenticateConnection(user, token string) (caller model.Caller, group string, ok bool) {
	view := s.member.View()
	if caller, ok = view.Tokens[HashToken(token)]; caller.Group == "" && view.FindGroup(user) != nil {
		return caller, user, ok
	}
	if _, isUsed := s.usedGroupNames.Load(user); isUsed && caller.Group == "" {
		return caller, user, false
	}
	return caller, cmp.Or(caller.Group, model.DefaultGroup), ok
}

// AuthorizeGroup returns an error unless the group exists and the caller has access to it. Any node may own the group.
func (s *Service) AuthorizeGroup(ctx context.Context, name string) error {
	if err := Authorize(ctx, name, model.PermissionReadByID); err != nil {
		return err
	}
	_, exists, err := s.findInView(ctx, func(v *cluster.View) (*ledger.GroupView, bool) {
		return v.FindGroup(name), v.FindGroup(name) != nil
	})
	if !exists && err == nil {
		err = model.NotFound.Errorf("there is no group %.100[1]q: "+
			"an admin creates it with `rondo group create %.100[1]s`", name)
	}
	return err
}

// GetLocalGroup returns the group if [Service.AuthorizeGroup] succeeds. It returns a [model.Unavailable] error if this
// node does not own the group.
func (s *Service) GetLocalGroup(ctx context.Context, name string) (*Group, error) {
	if err := s.AuthorizeGroup(ctx, name); err != nil {
		return nil, err
	}
	g, isLocal := s.lookUpLocalGroup(name)
	// While a request waits for an owner, its group may be deleted and another one created with the same name.
	if hash := getCredentials(ctx).tokenHash; hash != "" {
		if _, isValid := s.member.View().Tokens[hash]; !isValid {
			return nil, errRevoked
		}
	}
	if isLocal {
		return g, nil
	}
	return nil, model.Unavailable.Errorf("group %s is moving to another node; the request was not applied", name)
}
