package ledger

import (
	"context"
	"errors"
	"math"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
)

// DeletedGroup is the permanent record of a deleted group, which keeps its number, and so its ids, from being reused.
type DeletedGroup struct {
	Group
	DeletedAt model.Time
	// isPurging is true until [Ledger.FinishPurge].
	isPurging bool
	// lastInboxID is the highest id in the inbox at DeletedAt, or 0 once the group's inbox rows have been deleted. Those
	// rows refer to the group by name, so no group can have that name until then.
	lastInboxID int64
}

var deletedGroups = defineTable(
	dialect.TableDefinition{
		Name: "rondo_deleted_group", AddedIn: 2, PrimaryKey: []string{"group_no"},
		Indexes: []dialect.IndexDefinition{newSparseIndex("rondo_deleted_purging", "purging_no")},
	},
	newIntColumn("group_no", func(g *DeletedGroup) *int64 { return &g.Number }),
	newTextColumn("name", maxIdentifierBytes, func(g *DeletedGroup) *string { return &g.Name }).notNull(),
	newIntColumn("generation", func(g *DeletedGroup) *int64 { return &g.Generation }),
	newIntColumn("deleted_at", func(g *DeletedGroup) *model.Time { return &g.DeletedAt }),
	newOptionalIntColumn("last_inbox_id", func(g *DeletedGroup) *int64 { return &g.lastInboxID }),
	newSparseIDColumn("purging_no",
		func(g *DeletedGroup) int64 { return g.Number }, func(g *DeletedGroup) bool { return g.isPurging }),
)

func newGroupDeletedError(g Group) error {
	return model.NotFound.Errorf("group %s has been deleted", g.Name)
}

// advancePastDeletedGroups returns the new group g with its generation, and with a number above that of every deleted
// group.
func advancePastDeletedGroups(q dialect.Querier, g Group) (Group, error) {
	hasInboxRows := false
	err := deletedGroups.scanRows(q, newQuery("ORDER BY t.group_no"), func(deleted *DeletedGroup) bool {
		if g.Number = max(g.Number, deleted.Number+1); deleted.Name == g.Name {
			g.Generation, hasInboxRows = deleted.Generation+1, deleted.lastInboxID != 0
		}
		return true
	})
	switch {
	case err != nil:
	case hasInboxRows:
		err = model.Conflict.Errorf("the inbox rows of the deleted group %s are still being deleted: "+
			"end any transaction that locks one of them, and try again", g.Name)
	case g.Number > maxGroupNumber:
		err = model.TooLarge.Errorf("the ledger has used all of its %d group numbers", maxGroupNumber+1)
	}
	return g, err
}

// GroupDeletion is a request to delete a group.
type GroupDeletion struct {
	Group Group
	// Force deletes the group even if it has unfinished tasks or pending inbox rows.
	Force bool
	// AuditEntry is added to the audit log of AuditGroup.
	AuditEntry *model.AuditEntry
	AuditGroup Group
}

// DeleteGroup deletes the row of a group in one transaction, which fences its owner and revokes its tokens. A
// [GroupPurge] deletes its other rows. Without request.Force, it returns a [model.Conflict] error if the group has
// unfinished work. It does nothing if the group has been deleted already.
func (l *Ledger) DeleteGroup(ctx context.Context, request GroupDeletion) error {
	g := request.Group
	_, err := l.findOrCreate(ctx, func(q dialect.Querier) (none struct{}, _ []dialect.Write, _ error) {
		row, err := readGroup(q, g)
		if errors.Is(err, model.NotFound) {
			return none, nil, nil
		}
		if err == nil && !request.Force {
			err = validateNoUnfinishedWork(q, g)
		}
		deleted := &DeletedGroup{Group: g, DeletedAt: request.AuditEntry.At, isPurging: true}
		if err == nil {
			deleted.lastInboxID, err = readLastInboxID(q)
		}
		if err != nil {
			return none, nil, err
		}
		deleteRow := groups.buildWrite(dialect.Delete, g, []*groupRow{row})
		if deleteRow.MustMatch = true; !request.Force { // the guard has waited for a commit that adds a task
			deleteRow.Condition = "NOT EXISTS " +
				"(SELECT 1 FROM rondo_task_count c WHERE c.group_no = rondo_group.group_no AND c.live > 0)"
		}
		return none, []dialect.Write{
			buildGroupGuard(g), deleteRow, deletedGroups.buildWrite(dialect.Insert, g, []*DeletedGroup{deleted}),
			auditEntries.buildWrite(dialect.Insert, request.AuditGroup, []*model.AuditEntry{request.AuditEntry}),
		}, nil
	})
	return err
}

func validateNoUnfinishedWork(q dialect.Querier, g Group) error {
	const remedy = "wait for them, or use --force to delete them with the group"
	liveCount := 0
	err := taskCounts.scanRows(q, newQuery("WHERE t.group_no = ?", dialect.Int(g.Number)),
		func(counts *model.TaskCounts) bool {
			liveCount += counts.Live
			return true
		})
	if err != nil {
		return err
	}
	if liveCount > 0 {
		return model.Conflict.Errorf("group %s has unfinished tasks (%d): %s", g.Name, liveCount, remedy)
	}
	rows, err := inboxViewIDs.readRows(q, withLimit(1, selectPendingRows(g.Name, math.MinInt64, math.MaxInt64)))
	if len(rows) > 0 {
		return model.Conflict.Errorf("group %s has pending inbox rows: %s", g.Name, remedy)
	}
	return err
}

// ListDeletedGroups returns every group that has been deleted.
func (l *Ledger) ListDeletedGroups(ctx context.Context) ([]*DeletedGroup, error) {
	return l.readSnapshot(ctx, func(q dialect.Querier) ([]*DeletedGroup, error) {
		return deletedGroups.readRows(q, newQuery("ORDER BY t.group_no"))
	})
}

// ListPurgingGroups returns the deleted groups for which [Ledger.FinishPurge] has not been called.
func (l *Ledger) ListPurgingGroups(ctx context.Context) ([]*DeletedGroup, error) {
	return l.readClusterState(ctx, func(q dialect.Querier) ([]*DeletedGroup, error) {
		return deletedGroups.readRows(q, newQuery("WHERE t.purging_no >= 0 ORDER BY t.purging_no"))
	})
}

// FinishPurge records that nothing of the deleted group g is left.
func (l *Ledger) FinishPurge(ctx context.Context, g Group) error {
	return l.clearDeletedGroupColumn(ctx, g, "purging_no")
}

func (l *Ledger) clearDeletedGroupColumn(ctx context.Context, g Group, columnName string) error {
	write := deletedGroups.withUpdates(columnName).buildWrite(dialect.Update, g, []*DeletedGroup{{Group: g}})
	return l.db.Commit(ctx, []dialect.Write{write})
}
