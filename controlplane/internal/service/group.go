package service

import (
	"cmp"
	"context"
	"slices"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

// initialTokenName is the name of the admin token that is created with a group.
const initialTokenName = "first"

// ListGroups returns the groups that the caller has access to, sorted by name.
func (s *Service) ListGroups(ctx context.Context) (groups []api.Group, err error) {
	err = s.member.Refresh(ctx)
	for _, g := range s.member.View().Groups {
		if Authorize(ctx, g.Name, model.PermissionReadByID) == nil {
			groups = append(groups, api.Group{Name: g.Name, GroupSettings: g.GroupSettings})
		}
	}
	slices.SortFunc(groups, func(a, b api.Group) int { return cmp.Compare(a.Name, b.Name) })
	return groups, err
}

// CreateGroup creates a group and its initial token. The group's NATS account and engine start when a node acquires it.
func (s *Service) CreateGroup(ctx context.Context, name string, settings model.GroupSettings) (api.Group, error) {
	ctx = context.WithoutCancel(ctx) // cancellation must not leave a group without its token
	if err := model.ValidateIdentifier("group", name); err != nil {
		return api.Group{}, err
	}
	stored, err := s.storeGroup(ctx, name, settings)
	if err != nil {
		return api.Group{}, err
	}
	auditErr := s.ledger.AddAuditEntry(ctx, stored, newAuditEntry(ctx, "create", "group", name, nil, &settings))
	token, err := s.createToken(ctx, stored, initialTokenName, string(model.RoleAdmin), "")
	err = cmp.Or(err, auditErr, s.member.ReconcileGroup(ctx, name))
	return api.Group{Name: name, GroupSettings: settings, Token: token.Token}, err
}

// storeGroup inserts a group. It checks the name and the group limit against all groups, including those that the
// caller has no access to.
func (s *Service) storeGroup(ctx context.Context, name string, settings model.GroupSettings) (ledger.Group, error) {
	s.changeMu.Lock()
	defer s.changeMu.Unlock()
	if err := s.member.Refresh(ctx); err != nil {
		return ledger.Group{}, err
	}
	view := s.member.View()
	if view.FindGroup(name) != nil {
		return ledger.Group{}, model.Conflict.Errorf(
			"group %s exists already: `rondo token create` creates another token for it", name)
	}
	if err := model.ValidateCount("groups", len(view.Groups)+1, model.MaxGroups); err != nil {
		return ledger.Group{}, err
	}
	return s.ledger.EnsureGroup(ctx, name, settings)
}

// UpdateSettings changes the group settings that are set in patch.
func (g *Group) UpdateSettings(ctx context.Context, patch api.GroupPatch) (api.Group, error) {
	command := &engine.SetGroupSettings{Disabled: patch.Disabled, CreateScenes: patch.CreateScenes}
	err := g.executeAudited(ctx, command, new(error), newSingleEntryBuilder(ctx, "configure", "group", g.Name(),
		func() (before, after *model.GroupSettings) { return &command.Before, &command.After }))
	return api.Group{Name: g.Name(), GroupSettings: g.driver.Catalog().GroupSettings}, err
}
