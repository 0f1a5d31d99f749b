package ledger

import (
	"context"
	"math"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
)

// Group identifies a tenant in the ledger.
type Group struct {
	Name   string
	Number int64
	// Generation is the number of deleted groups that had the same name.
	Generation int64
}

// idsPerGroup is the size of a group's id range, which lasts 30 years at 100,000 tasks per second. The range of group
// n starts above n*idsPerGroup. Tasks, jobs, batches and events each have their own counter within that range.
const idsPerGroup = 100_000_000_000_000

// maxGroupNumber is the number of the last group whose ids fit in 63 bits. No number is used twice.
const maxGroupNumber = math.MaxInt64/idsPerGroup - 1

func (g Group) firstID() int64 { return g.Number*idsPerGroup + 1 }
func (g Group) lastID() int64  { return (g.Number + 1) * idsPerGroup }

func (g Group) containsID[ID ~int64](id ID) bool {
	return g.firstID() <= int64(id) && int64(id) <= g.lastID()
}

// GroupState is the id counters and the settings of a group. Every commit writes it.
type GroupState struct {
	LastTask  model.TaskID
	LastClaim model.ClaimID
	LastJob   model.JobID
	LastBatch model.BatchID
	LastEvent model.EventID
	model.GroupSettings
}

type groupRow struct {
	Fence
	GroupState
	owner string
	// format is the schema_version that was read. Writes ignore it.
	format       int
	restoreState restoreState
}

var groups = defineTable(
	dialect.TableDefinition{Name: "rondo_group", PrimaryKey: []string{"group_no"}, UniqueKey: []string{"name"}},
	newIntColumn("group_no", func(r *groupRow) *int64 { return &r.Group.Number }),
	newTextColumn("name", maxIdentifierBytes, func(r *groupRow) *string { return &r.Group.Name }).notNull(),
	// schema_version is always written, and matched by the fence, as this program's format.
	newCustomColumn("schema_version", dialect.Integer, returnTrue,
		func(Group, *groupRow) dialect.Value { return dialect.Int(dialect.SchemaVersion) },
		func(r *groupRow, row dialect.Row, i int) { r.format = int(row.Int(i)) },
	).notNull(),
	// epoch is incremented by each Acquire.
	newIntColumn("epoch", func(r *groupRow) *int64 { return &r.Epoch }),
	newTextColumn("owner_node", maxIdentifierBytes, func(r *groupRow) *string { return &r.owner }),
	newIntColumn("last_task", func(r *groupRow) *model.TaskID { return &r.LastTask }).mutable(),
	newIntColumn("last_claim", func(r *groupRow) *model.ClaimID { return &r.LastClaim }).mutable(),
	newIntColumn("last_job", func(r *groupRow) *model.JobID { return &r.LastJob }).mutable(),
	newIntColumn("last_batch", func(r *groupRow) *model.BatchID { return &r.LastBatch }).mutable(),
	newIntColumn("last_event", func(r *groupRow) *model.EventID { return &r.LastEvent }).mutable(),
	newBoolColumn("disabled", func(r *groupRow) *bool { return &r.Disabled }).mutable(),
	newBoolColumn("create_scenes", func(r *groupRow) *bool { return &r.CreateScenes }).mutable(),
	newOptionalIntColumn("restored", func(r *groupRow) *restoreState { return &r.restoreState }).addedIn(2),
	newOptionalIntColumn("generation", func(r *groupRow) *int64 { return &r.Group.Generation }).addedIn(2),
)

// groupGuards updates a group's row without changing it.
var groupGuards = groups.withKey("group_no", "schema_version").withUpdates("schema_version")

// buildGroupGuard returns a write that locks the row of g, and fails the transaction if g has been deleted.
func buildGroupGuard(g Group) dialect.Write {
	w := groupGuards.buildWrite(dialect.Update, g, []*groupRow{{Fence: Fence{Group: g}}})
	w.MustMatch = true
	return w
}

func readGroup(q dialect.Querier, g Group) (*groupRow, error) {
	rows, err := groups.readRows(q, newQuery("WHERE t.group_no = ?", dialect.Int(g.Number)))
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, newGroupDeletedError(g)
	}
	return rows[0], nil
}

func readAllGroups(q dialect.Querier) ([]*groupRow, error) {
	return groups.readRows(q, newQuery("ORDER BY t.group_no"))
}

// GroupView is a group with its current settings and owner.
type GroupView struct {
	Group
	model.GroupSettings
	// Owner is the name of the node that owns the group, or empty.
	Owner string
	// Format is the format version of the group's rows: see [ValidateFormat].
	Format int
}

// ListGroups returns all groups, oldest first.
func (l *Ledger) ListGroups(ctx context.Context) ([]GroupView, error) {
	rows, err := l.readClusterState(ctx, readAllGroups)
	return mapSlice(rows, func(row *groupRow) GroupView {
		return GroupView{row.Group, row.GroupSettings, row.owner, row.format}
	}), err
}

// EnsureGroup returns the group with the given name. If there is none, it creates the group with settings.
func (l *Ledger) EnsureGroup(ctx context.Context, name string, settings model.GroupSettings) (Group, error) {
	return l.findOrCreate(ctx, func(q dialect.Querier) (Group, []dialect.Write, error) {
		existingRows, err := readAllGroups(q)
		if err != nil {
			return Group{}, nil, err
		}
		group, state := Group{Name: name}, notRestored
		for _, existing := range existingRows {
			if existing.Group.Name == name {
				return existing.Group, nil, nil
			}
			group.Number = existing.Group.Number + 1
			// A group that was created after the backup, and lost by the restore, may have had the same number.
			if existing.restoreState != notRestored {
				state = restorePending
			}
		}
		if group, err = advancePastDeletedGroups(q, group); err != nil {
			return group, nil, err
		}
		baseID := group.firstID() - 1
		row := &groupRow{Fence: Fence{Group: group}, restoreState: state, GroupState: GroupState{
			LastTask: model.TaskID(baseID), LastJob: model.JobID(baseID), LastBatch: model.BatchID(baseID),
			LastEvent: model.EventID(baseID), GroupSettings: settings,
		}}
		// Another node may create and delete a group with the same number before this commit.
		guard := buildGroupGuard(group)
		guard.Condition = "NOT EXISTS (SELECT 1 FROM rondo_deleted_group d WHERE d.group_no = rondo_group.group_no)"
		return group, []dialect.Write{groups.buildWrite(dialect.Insert, group, []*groupRow{row}), guard}, nil
	})
}
