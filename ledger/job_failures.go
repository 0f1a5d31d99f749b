package ledger

import (
	"context"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
)

// JobFailures summarizes the batches of one job, or the runs of one workflow, that failed in a period.
type JobFailures struct {
	Ref   model.JobRef
	Count int
	// LastBatch is the newest of those batches, and LastFailedAt the latest of their end times.
	LastBatch    model.BatchID
	LastFailedAt model.Time
	// SucceededAt is [model.JobCursor.SucceededAt], which can be after the period.
	SucceededAt model.Time

	jobID model.JobID
	// firstBatch is the oldest of the batches.
	firstBatch model.BatchID
}

// HasRecovered reports whether a batch has succeeded since the last failure.
func (f *JobFailures) HasRecovered() bool { return f.SucceededAt > f.LastFailedAt }

// selectFailedBatches returns the FROM and WHERE clauses for the batches that failed from since and before until, and
// whose id is at most lastID. The addition keeps planners from choosing the primary key.
func selectFailedBatches(g Group, lastID int64, since, until model.Time) dialect.Select {
	return newQuery(" FROM rondo_batch t WHERE t.failed_at BETWEEN ? AND ? AND t.id + 0 BETWEEN ? AND ?",
		dialect.Int(since), dialect.Int(until-1), dialect.Int(g.firstID()), dialect.Int(lastID))
}

// ListJobFailures implements [HealthReader].
func (l *Ledger) ListJobFailures(ctx context.Context, g Group, since, until model.Time) ([]JobFailures, error) {
	query := selectFailedBatches(g, g.lastID(), since, until)
	query.SQL = "SELECT j.name, f.failure_count, f.first_id, f.last_id, f.last_at, c.succeeded_at, f.job_id FROM (" +
		"SELECT t.job_id, COUNT(*) AS failure_count, MIN(t.id) AS first_id, MAX(t.id) AS last_id, " +
		"MAX(t.failed_at) AS last_at" + query.SQL + " GROUP BY t.job_id) f " +
		"JOIN rondo_job j ON j.id = f.job_id JOIN rondo_cursor c ON c.id = f.job_id"
	return l.readSnapshot(ctx, func(q dialect.Querier) (failures []JobFailures, _ error) {
		err := q.Query(query, func(row dialect.Row) bool {
			failures = append(failures, JobFailures{
				Ref: DecodeJobRef(row.Text(0)), Count: int(row.Int(1)), firstBatch: model.BatchID(row.Int(2)),
				LastBatch: model.BatchID(row.Int(3)), LastFailedAt: model.Time(row.Int(4)),
				SucceededAt: model.Time(row.Int(5)), jobID: model.JobID(row.Int(6)),
			})
			return true
		})
		return failures, err
	})
}

// CountJobBatches implements [HealthReader].
func (l *Ledger) CountJobBatches(
	ctx context.Context, g Group, failures []JobFailures, since, until model.Time,
) ([]int, error) {
	return l.readSnapshot(ctx, func(q dialect.Querier) ([]int, error) {
		ids, err := readCreatedBatchRange(q, g, since, until)
		if err != nil {
			return nil, err
		}
		counts := make([]int, len(failures))
		addCount := func(i int, clause dialect.Select) error {
			count, err := readInteger[int](q, newQuery("SELECT COUNT(*)"+clause.SQL, clause.Args...))
			counts[i] += count
			return err
		}
		for i, f := range failures {
			for where := range ids.selectJobBatches(f.Ref) {
				if err := addCount(i, newQuery(" FROM rondo_batch t "+where.SQL, where.Args...)); err != nil {
					return nil, err
				}
			}
			if f.firstBatch < ids.first {
				older := selectFailedBatches(g, int64(ids.first-1), since, until)
				if err := addCount(i, addCondition(older, "t.job_id = ?", dialect.Int(f.jobID))); err != nil {
					return nil, err
				}
			}
			counts[i] = max(counts[i], f.Count) // creation times are not in order after a step of the clock
		}
		return counts, nil
	})
}

// readCreatedBatchRange returns the ids of the batches that were created from since and before until.
func readCreatedBatchRange(q dialect.Querier, g Group, since, until model.Time) (ids batchIDRange, err error) {
	all, err := readBatchIDRange(q, g)
	if err != nil {
		return ids, err
	}
	if ids.first, err = all.searchCreationTime(q, since); err != nil {
		return ids, err
	}
	end, err := all.searchCreationTime(q, until)
	return batchIDRange{ids.first, end - 1}, err
}

// searchCreationTime returns the lowest id from which the batches in r were created at or after createdAt. It is a
// binary search of the primary key.
func (r batchIDRange) searchCreationTime(q dialect.Querier, createdAt model.Time) (model.BatchID, error) {
	low, high := r.first, r.last+1
	for low < high {
		middle := low + (high-low)/2
		clause := newQuery("WHERE t.id BETWEEN ? AND ? ORDER BY t.id", dialect.Int(middle), dialect.Int(r.last))
		rows, err := batchRetention.readRows(q, withLimit(1, clause))
		switch {
		case err != nil:
			return 0, err
		case len(rows) == 0 || rows[0].CreatedAt >= createdAt:
			high = middle
		default:
			low = rows[0].ID + 1
		}
	}
	return low, nil
}
