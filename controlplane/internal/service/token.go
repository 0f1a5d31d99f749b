package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/wallclock"
	"github.com/rondo/rondo/ledger"
)

// ListTokens returns the tokens of g without their secrets.
func (s *Service) ListTokens(ctx context.Context, g *Group) ([]api.Token, error) {
	return s.listTokens(ctx, g.stored)
}

func (s *Service) listTokens(ctx context.Context, g ledger.Group) ([]api.Token, error) {
	stored, err := s.ledger.ListTokens(ctx, g)
	tokens := make([]api.Token, len(stored))
	for i, t := range stored {
		tokens[i] = newTokenDocument(g, t)
	}
	return tokens, err
}

func newTokenDocument(g ledger.Group, t *model.Token) api.Token {
	return api.Token{Name: t.Name, Group: g.Name, Roles: t.Roles, Functions: t.Functions, CreatedAt: t.CreatedAt.ToTime()}
}

// CreateToken creates a token of g, and returns it with its secret, which cannot be retrieved again. roles and
// functions are comma-separated lists. functions is the token's scope, or empty for all functions.
func (s *Service) CreateToken(ctx context.Context, g *Group, name, roles, functions string) (api.Token, error) {
	return s.createToken(ctx, g.stored, name, roles, functions)
}

func (s *Service) createToken(ctx context.Context, g ledger.Group, name, roles, functions string) (api.Token, error) {
	s.changeMu.Lock()
	defer s.changeMu.Unlock()
	parsedRoles, roleErr := model.ParseRoles(roles)
	scope, scopeErr := model.ParseFunctionPatterns(functions, parsedRoles)
	tokens, err := s.listTokens(ctx, g)
	err = cmp.Or(err, model.ValidateIdentifier("token", name), roleErr, scopeErr,
		model.ValidateCount("tokens", len(tokens)+1, model.MaxTokens))
	if err != nil {
		return api.Token{}, err
	}
	if slices.ContainsFunc(tokens, func(t api.Token) bool { return t.Name == name }) {
		return api.Token{}, model.Conflict.Errorf("group %s already has a token named %s", g.Name, name)
	}
	secret := "rondo_" + rand.Text()
	stored := &model.Token{
		Name: name, Hash: HashToken(secret), Roles: parsedRoles, Functions: scope, CreatedAt: wallclock.Now(),
	}
	token := newTokenDocument(g, stored)
	entry := newAuditEntry(ctx, "create", "token", name, nil, &token)
	if err := s.ledger.AddToken(context.WithoutCancel(ctx), g, stored, entry); err != nil {
		return api.Token{}, err
	}
	token.Token = secret
	return token, s.member.Refresh(ctx)
}

// RevokeToken deletes a token, and closes the connections that were authenticated with it.
func (s *Service) RevokeToken(ctx context.Context, g *Group, name string) error {
	s.changeMu.Lock()
	defer s.changeMu.Unlock()
	tokens, err := s.ListTokens(ctx, g)
	i := slices.IndexFunc(tokens, func(t api.Token) bool { return t.Name == name })
	if err != nil || i < 0 {
		return cmp.Or(err, model.NotFound.Errorf("group %s has no token named %.100q", g.Name(), name))
	}
	ctx = context.WithoutCancel(ctx)
	entry := newAuditEntry(ctx, "revoke", "token", name, &tokens[i], nil)
	if err := s.ledger.DeleteToken(ctx, g.stored, name, entry); err != nil {
		return err
	}
	return s.member.ApplyRevocations(ctx)
}
