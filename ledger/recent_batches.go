package ledger

import (
	"context"
	"iter"
	"strings"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
)

// batchOutcomes reads the columns that describe how and when a batch ended.
var batchOutcomes = batches.withProjection(
	"state", "scheduled_at", "created_at", "started_at", "ended_at", "skipped", "reason")

// batchIDRange has inclusive bounds. It is empty if last is less than first.
type batchIDRange struct{ first, last model.BatchID }

// readBatchIDRange returns the range of the group's stored batches.
func readBatchIDRange(q dialect.Querier, g Group) (batchIDRange, error) {
	readBound := func(aggregate string) (model.BatchID, error) {
		return readInteger[model.BatchID](q, newQuery(
			"SELECT "+aggregate+"(t.id) FROM rondo_batch t WHERE t.id BETWEEN ? AND ?",
			dialect.Int(g.firstID()), dialect.Int(g.lastID())))
	}
	first, err := readBound("MIN")
	if err != nil || first == 0 {
		return batchIDRange{1, 0}, err
	}
	last, err := readBound("MAX")
	return batchIDRange{first, last}, err
}

// selectJobBatches yields, newest first, the WHERE clauses that together select the batches of ref in r. Each lists
// several buckets of rondo_batch_job, so that a job that rarely fires needs few queries.
func (r batchIDRange) selectJobBatches(ref model.JobRef) iter.Seq[dialect.Select] {
	const bucketsPerQuery = 16
	where := "WHERE t.bucket IN (?" + strings.Repeat(", ?", bucketsPerQuery-1) + ") " +
		"AND t.job_name = ? AND t.id BETWEEN ? AND ?"
	return func(yield func(dialect.Select) bool) {
		for bucket := r.last / batchesPerBucket; r.first <= r.last && bucket >= r.first/batchesPerBucket; {
			var args []dialect.Value
			for range bucketsPerQuery {
				args, bucket = append(args, dialect.Int(bucket)), bucket-1
			}
			if !yield(newQuery(where, append(args, encodeJobRef(ref), dialect.Int(r.first), dialect.Int(r.last))...)) {
				return
			}
		}
	}
}

// ListRecentBatches implements [HealthReader].
func (l *Ledger) ListRecentBatches(
	ctx context.Context, g Group, refs []model.JobRef, limit int,
) ([][]*model.Batch, error) {
	return l.readSnapshot(ctx, func(q dialect.Querier) ([][]*model.Batch, error) {
		ids, err := readBatchIDRange(q, g)
		if err != nil {
			return nil, err
		}
		lists := make([][]*model.Batch, len(refs))
		for i, ref := range refs {
			for where := range ids.selectJobBatches(ref) {
				where.SQL += " ORDER BY t.bucket DESC, t.id DESC"
				rows, err := batchOutcomes.readRows(q, withLimit(limit-len(lists[i]), where))
				if err != nil {
					return nil, err
				}
				if lists[i] = append(lists[i], rows...); len(lists[i]) == limit {
					break
				}
			}
		}
		return lists, nil
	})
}

// GetBatchReasons implements [HealthReader].
func (l *Ledger) GetBatchReasons(ctx context.Context, g Group, ids []model.BatchID) (map[model.BatchID]string, error) {
	return l.readSnapshot(ctx, func(q dialect.Querier) (map[model.BatchID]string, error) {
		rows, err := batchOutcomes.readByID(q, g, ids)
		reasons := make(map[model.BatchID]string, len(rows))
		for _, b := range rows {
			reasons[b.ID] = b.Reason
		}
		return reasons, err
	})
}
