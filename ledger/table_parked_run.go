package ledger

import (
	"slices"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
)

// parkedRuns has a row for each unfinished run that the engine does not keep in memory.
var parkedRuns = defineTable(
	dialect.TableDefinition{
		Name: "rondo_parked_run", AddedIn: 2, PrimaryKey: []string{"run_id"},
		Indexes: []dialect.IndexDefinition{
			{Name: "rondo_parked_run_wake", Columns: []string{"group_no", "wake_at", "run_id"}},
			{Name: "rondo_parked_run_job", Columns: []string{"job_id", "run_id"}},
		},
	},
	newIntColumn("run_id", func(p *model.ParkedRun) *model.BatchID { return &p.Run }),
	newGroupColumn[model.ParkedRun](),
	newIntColumn("job_id", func(p *model.ParkedRun) *model.JobID { return &p.JobID }),
	newIntColumn("wake_at", func(p *model.ParkedRun) *model.Time { return &p.WakeAt }).mutable(),
	newIntColumn("size_bytes", func(p *model.ParkedRun) *int { return &p.SizeBytes }),
	newTextColumn("stop_reason", maxTextBytes, func(p *model.ParkedRun) *string { return &p.StopReason }),
	newTextColumn("pending_targets", maxTextBytes, func(p *model.ParkedRun) *string { return &p.PendingTargets }),
)

var parkedRunsOfJob = parkedRuns.withKey("job_id").withUpdates("wake_at", "stop_reason")

// ParkedRunChanges are the changes to parked runs in one commit. They are applied in the order of the fields.
type ParkedRunChanges struct {
	// Stopped writes WakeAt and StopReason to all parked runs with the JobID of each element.
	Stopped []*model.ParkedRun
	// Woken writes WakeAt. It may list a run more than once, and a run that is not parked.
	Woken            []*model.ParkedRun
	Deleted, Created []*model.ParkedRun
}

func (c *ParkedRunChanges) countRows() int {
	return len(c.Stopped) + len(c.Woken) + len(c.Deleted) + len(c.Created)
}

func (c *ParkedRunChanges) buildWrites(g Group) []dialect.Write {
	return []dialect.Write{
		parkedRunsOfJob.buildWrite(dialect.Update, g, c.Stopped),
		parkedRuns.buildWrite(dialect.Update, g, sortDistinctParkedRuns(c.Woken)),
		parkedRuns.buildWrite(dialect.Delete, g, c.Deleted),
		parkedRuns.buildWrite(dialect.Insert, g, c.Created),
	}
}

func getParkedRunID(p *model.ParkedRun) model.BatchID { return p.Run }

// sortDistinctParkedRuns returns one of rows for each run, in order of id.
func sortDistinctParkedRuns(rows []*model.ParkedRun) []*model.ParkedRun {
	isSameRun := func(a, b *model.ParkedRun) bool { return a.Run == b.Run }
	return slices.CompactFunc(sortDistinct(rows, getParkedRunID), isSameRun)
}

// ParkedRunCount is the number of a workflow's parked runs that have the same [model.ParkedRun.PendingTargets].
type ParkedRunCount struct {
	JobID          model.JobID
	PendingTargets string
	Count          int
}

func countParkedRuns(q dialect.Querier, g Group) (counts []ParkedRunCount, err error) {
	query := newQuery("SELECT t.job_id, t.pending_targets, COUNT(*) FROM rondo_parked_run t "+
		"WHERE t.run_id BETWEEN ? AND ? GROUP BY t.job_id, t.pending_targets",
		dialect.Int(g.firstID()), dialect.Int(g.lastID()))
	err = q.Query(query, func(row dialect.Row) bool {
		counts = append(counts, ParkedRunCount{model.JobID(row.Int(0)), row.Text(1), int(row.Int(2))})
		return true
	})
	return counts, err
}
