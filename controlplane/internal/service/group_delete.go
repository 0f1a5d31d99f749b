package service

import (
	"context"
	"slices"
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

// inboxPurgeTimeout limits how long [Service.DeleteGroup] itself deletes the group's inbox rows.
const inboxPurgeTimeout = 5 * time.Second

// DeleteGroup deletes the group name, whichever node owns it. When it returns, the group can no longer commit and its
// tokens are revoked; its rows and streams are deleted in the background. Unless force is set, it returns a
// [model.Conflict] error if the group has unfinished tasks or pending inbox rows.
func (s *Service) DeleteGroup(ctx context.Context, name string, force bool) error {
	ctx = context.WithoutCancel(ctx) // cancellation must not leave a deleted group running
	if name == model.DefaultGroup {
		return model.Invalid.Errorf("the group default cannot be deleted, because it has the audit log of the nodes: " +
			"`rondo group disable default` stops it")
	}
	if err := s.member.Refresh(ctx); err != nil {
		return err
	}
	view := s.member.View()
	g := view.FindGroup(name)
	if g == nil {
		return model.NotFound.Errorf("there is no group %.100q", name)
	}
	s.RecordGroupNames(name)
	err := s.ledger.DeleteGroup(ctx, ledger.GroupDeletion{
		Group: g.Group, Force: force, AuditGroup: view.FindGroup(model.DefaultGroup).Group,
		AuditEntry: newAuditEntry(ctx, "delete", "group", name, &g.GroupSettings, nil),
	})
	if err != nil && model.GetErrorCode(err) == model.Internal {
		return model.Unavailable.Errorf("the ledger has not confirmed the deletion: %v", err)
	} else if err != nil {
		return err
	}
	err = s.member.ReconcileGroup(ctx, name)
	s.releaseGroupName(ctx, g.Group)
	return err
}

// releaseGroupName deletes the inbox rows of the deleted group g, so that its name can be used at once. The background
// purge continues after a timeout or an application's lock, and retries and logs any error.
func (s *Service) releaseGroupName(ctx context.Context, g ledger.Group) {
	deletedGroups, err := s.ledger.ListPurgingGroups(ctx)
	index := slices.IndexFunc(deletedGroups, func(deleted *ledger.DeletedGroup) bool { return deleted.Group == g })
	if index < 0 {
		return
	}
	purge, deadline := s.ledger.NewGroupPurge(deletedGroups[index]), time.Now().Add(inboxPurgeTimeout)
	for err == nil && purge.IsScanningInbox() && time.Now().Before(deadline) {
		_, err = purge.DeleteNextRows(ctx)
	}
}

// RecordGroupNames records that groups have had the given names, and those in the cached view. See
// [Service.AuthenticateConnection].
func (s *Service) RecordGroupNames(names ...string) {
	for _, g := range s.member.View().Groups {
		names = append(names, g.Name)
	}
	for _, name := range names {
		s.usedGroupNames.LoadOrStore(name, true)
	}
}
