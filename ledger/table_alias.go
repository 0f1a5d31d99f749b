package ledger

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
)

// aliases stores the idempotent ids that refer to a batch, or to a task whose own row has a different id.
// An alias is deleted together with its target.
var aliases = defineTable(
	dialect.TableDefinition{
		Name: "rondo_alias", AddedIn: 2, PrimaryKey: []string{"live_key"},
		Indexes: []dialect.IndexDefinition{
			newSparseIndex("rondo_alias_task", "task_id"),
			newSparseIndex("rondo_alias_batch", "batch_id"),
		},
	},
	newCustomColumn("live_key", dialect.Characters, returnTrue,
		func(g Group, a *model.Alias) dialect.Value { return encodeLiveKey(g, a.Key) },
		func(a *model.Alias, row dialect.Row, i int) {
			_, key, _ := strings.Cut(row.Text(i), "/")
			a.Key.Function, a.Key.IdempotentID, _ = strings.Cut(key, "/")
		},
	).withMaxBytes(maxLiveKeyBytes),
	newOptionalIntColumn("task_id", func(a *model.Alias) *model.TaskID { return &a.Task }),
	newOptionalIntColumn("batch_id", func(a *model.Alias) *model.BatchID { return &a.Batch }),
	newOptionalIntColumn("dedup_for", func(a *model.Alias) *time.Duration { return &a.DedupFor }),
	newOptionalIntColumn("fingerprint", func(a *model.Alias) *int64 { return &a.Fingerprint }),
)

// AliasView is an alias with the end time of its target. TargetEndedAt is 0 while the target is live.
type AliasView struct {
	*model.Alias
	TargetEndedAt model.Time
}

// IsActiveAt reports whether a request with the alias's key is a duplicate at time now.
func (v AliasView) IsActiveAt(now model.Time) bool {
	return v.TargetEndedAt == 0 || now < v.TargetEndedAt.Add(v.DedupFor)
}

func (c *Changes) buildAliasWrites(g Group) []dialect.Write {
	if len(c.Aliases)+len(c.Tasks.Deleted)+len(c.Batches.Deleted) == 0 {
		return nil
	}
	rows := slices.Collect(maps.Values(c.Aliases))
	return []dialect.Write{
		aliases.buildWrite(dialect.Delete, g, rows),
		aliases.buildWrite(dialect.Insert, g, rows),
		aliases.buildDeleteByID("task_id", mapSlice(c.Tasks.Deleted, getTaskID)),
		aliases.buildDeleteByID("batch_id", mapSlice(c.Batches.Deleted, getBatchID)),
	}
}

func (r *ReadResult) readAliases(q dialect.Querier, g Group, readSet *ReadSet) error {
	rows, err := aliases.readRowsIn(q, newQuery("WHERE"), "live_key", encodeLiveKeys(g, readSet.Aliases))
	if err != nil || len(rows) == 0 {
		return err
	}
	taskIDs := mapSlice(rows, func(a *model.Alias) model.TaskID { return a.Task })
	targetTasks, err := taskRetention.readByID(q, g, taskIDs)
	if err != nil {
		return err
	}
	batchIDs := mapSlice(rows, func(a *model.Alias) model.BatchID { return a.Batch })
	targetBatches, err := batchRetention.readByID(q, g, batchIDs)
	type target struct {
		task  model.TaskID
		batch model.BatchID
	}
	endTimes := map[target]model.Time{}
	for _, t := range targetTasks {
		endTimes[target{task: t.ID}] = t.EndedAt
	}
	for _, b := range targetBatches {
		endTimes[target{batch: b.ID}] = b.EndedAt
	}
	for _, a := range rows {
		if endedAt, exists := endTimes[target{a.Task, a.Batch}]; exists {
			r.Aliases = append(r.Aliases, AliasView{a, endedAt})
		}
	}
	return err
}

// readAliasDedupFor returns, for each of targets that has aliases, the longest DedupFor among those.
// targets must be in id order, and targetColumn is the column of rondo_alias that refers to them.
func readAliasDedupFor[T any, ID ~int64](
	q dialect.Querier, targetColumn string, targets []*T, getID func(*T) ID,
) (map[ID]time.Duration, error) {
	if len(targets) == 0 {
		return nil, nil
	}
	durations := map[ID]time.Duration{}
	query := newQuery("SELECT t."+targetColumn+", MAX(t.dedup_for) FROM rondo_alias t "+
		"WHERE t."+targetColumn+" BETWEEN ? AND ? GROUP BY t."+targetColumn,
		dialect.Int(getID(targets[0])), dialect.Int(getID(targets[len(targets)-1])))
	return durations, q.Query(query, func(row dialect.Row) bool {
		durations[ID(row.Int(0))] = time.Duration(row.Int(1))
		return true
	})
}
