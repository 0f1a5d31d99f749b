package controlplane

import (
	"context"
	"errors"
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/wallclock"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/streams/broker"
)

const (
	deletionCheckInterval = 200 * time.Millisecond
	purgeInterval         = time.Second
	// purgeTimeSlice is how long the purge of one group runs before that of the next.
	purgeTimeSlice        = 30 * time.Second
	streamDeletionTimeout = 5 * time.Second
	// minPurgeDuration is longer than a node's lease. Until then, the former owner may create a stream again.
	minPurgeDuration = 10 * time.Second
)

// findAccountName implements [broker.Config.FindAccountName].
func (n *Node) findAccountName(group string) (string, bool) {
	g, exists := n.service.FindGroup(group)
	return broker.FormatAccountName(g.Name, g.Generation), exists
}

// listAccountNames implements [broker.Config.ListGroups]. It includes the deleted groups that may still have streams.
// If the ledger is unavailable, it uses the cached cluster view.
func (n *Node) listAccountNames() (names []string) {
	ctx, cancel := context.WithTimeout(n.service.Context(), 2*time.Second)
	defer cancel()
	_ = n.member.Refresh(ctx)
	for _, g := range n.member.View().Groups {
		names = append(names, broker.FormatAccountName(g.Name, g.Generation))
	}
	deletedGroups, _ := n.store.ListPurgingGroups(ctx)
	for _, g := range deletedGroups {
		names = append(names, broker.FormatAccountName(g.Name, g.Generation))
	}
	return names
}

// recordDeletedGroupNames passes the names of the deleted groups to the service.
func (n *Node) recordDeletedGroupNames(ctx context.Context) error {
	deletedGroups, err := n.store.ListDeletedGroups(ctx)
	var names []string
	for _, g := range deletedGroups {
		names = append(names, g.Name)
	}
	n.service.RecordGroupNames(names...)
	return err
}

// startGroupCleanup starts to remove what deleted groups leave behind. Every node removes its own state, and the owner
// of the default group deletes the rows and the streams.
func (n *Node) startGroupCleanup(ctx context.Context) {
	n.startLoop(ctx, func(ctx context.Context) {
		for wallclock.Sleep(ctx, deletionCheckInterval) {
			n.service.RecordGroupNames()
			n.intake.CloseDeletedGroups()
		}
	})
	n.startLoop(ctx, func(ctx context.Context) {
		for wallclock.Sleep(ctx, purgeInterval) {
			if isOwner, _ := n.service.LocateGroup(model.DefaultGroup); isOwner {
				n.purgeDeletedGroups(ctx)
			}
		}
	})
}

func (n *Node) purgeDeletedGroups(ctx context.Context) {
	deletedGroups, _ := n.store.ListPurgingGroups(ctx) // package cluster logs an unavailable ledger
	for _, g := range deletedGroups {
		if err := n.purgeGroup(ctx, g); err != nil && ctx.Err() == nil {
			n.config.Logger.Warn("deleting the data of a deleted group failed; retrying", "group", g.Name, "error", err)
		}
	}
}

// purgeGroup deletes the streams of g, and its rows for up to purgeTimeSlice. It finishes the purge if nothing is left.
func (n *Node) purgeGroup(ctx context.Context, g *ledger.DeletedGroup) (err error) {
	hasOwnerStopped := wallclock.Now().Sub(g.DeletedAt) > minPurgeDuration
	streamCtx, cancel := context.WithTimeout(ctx, streamDeletionTimeout)
	defer cancel()
	streamErr := n.broker.DeleteStreams(streamCtx, broker.FormatAccountName(g.Name, g.Generation))

	purge, hasMore := n.store.NewGroupPurge(g), true
	for deadline := time.Now().Add(purgeTimeSlice); hasMore && err == nil && time.Now().Before(deadline); {
		startedAt := time.Now()
		hasMore, err = purge.DeleteNextRows(ctx)
		if !wallclock.Sleep(ctx, time.Since(startedAt)) { // other groups have the ledger for at least half of the time
			return ctx.Err()
		}
	}
	if err = errors.Join(err, streamErr); err != nil || hasMore || purge.IsNameReserved() || !hasOwnerStopped {
		return err
	}
	if err = n.store.FinishPurge(ctx, g.Group); err == nil {
		n.config.Logger.Info("all data of a deleted group has been deleted", "group", g.Name)
	}
	return err
}
