package ledger

import (
	"context"
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
)

// BatchPage is one page of a listing of batches. It has fewer batches than the filter's Limit if its Timeout expired.
type BatchPage struct {
	Batches []*model.Batch
	// NextID is the first id, in the order of the filter, that the page does not cover. It is 0 on the last page.
	NextID model.BatchID
}

// ListBatches implements [Reader].
func (l *Ledger) ListBatches(ctx context.Context, g Group, filter BatchFilter) (BatchPage, error) {
	limit := filter.Limit
	filter.Limit++
	filter.narrowIDs(model.BatchID(g.firstID()), model.BatchID(g.lastID()))
	return l.readSnapshot(ctx, func(q dialect.Querier) (page BatchPage, err error) {
		if filter.hasKeyIndex() {
			page.Batches, err = filter.readRows(q)
		} else {
			page, err = filter.readByBucket(q)
		}
		if len(page.Batches) > limit {
			page = BatchPage{page.Batches[:limit], page.Batches[limit].ID}
		}
		return page, err
	})
}

func (f *BatchFilter) readRows(q dialect.Querier) ([]*model.Batch, error) {
	return batches.readRows(q, withLimit(f.Limit, f.addOrder(f.buildWhere())))
}

// readByBucket scans one bucket at a time, because the indexes of jobs and of times start with the bucket, and so that
// it can check the Timeout. It skips the buckets that have no row in the index of [BatchFilter.chooseIDColumn].
func (f BatchFilter) readByBucket(q dialect.Querier) (page BatchPage, _ error) {
	startedAt := time.Now()
	for isFirstBucket := true; f.Limit > 0; isFirstBucket = false {
		query := f.addOrder(f.buildIDBounds())
		query.SQL = "SELECT " + f.chooseIDColumn() + " FROM rondo_batch t " + query.SQL
		firstID, err := readInteger[model.BatchID](q, withLimit(1, query))
		if err != nil || firstID == 0 {
			return page, err
		}
		if !isFirstBucket && f.Timeout > 0 && time.Since(startedAt) > f.Timeout {
			page.NextID = firstID
			break
		}
		bucket := firstID / batchesPerBucket
		rows, err := f.readBucket(q, bucket)
		if err != nil {
			return page, err
		}
		page.Batches, f.Limit = append(page.Batches, rows...), f.Limit-len(rows)
		if f.OldestFirst {
			f.From = (bucket + 1) * batchesPerBucket
		} else {
			f.Before = bucket * batchesPerBucket
		}
	}
	return page, nil
}

// readBucket returns a page of one bucket. The wall clock can step back, so times do not always increase with ids. If
// the time range covers a part of the bucket, it is therefore converted to the range of the ids that it contains.
func (f BatchFilter) readBucket(q dialect.Querier, bucket model.BatchID) ([]*model.Batch, error) {
	f.narrowIDs(bucket*batchesPerBucket, (bucket+1)*batchesPerBucket-1)
	if !f.hasTimeRange() {
		return f.readRows(q)
	}
	// A database reads only the ends of an index range for a query that has a single MIN or MAX.
	minTime, maxTime, err := readIntegers[model.Time](q, withLimit(1, newQuery(
		"SELECT (SELECT MIN(a.created_at) FROM rondo_batch a WHERE a.bucket = ?), "+
			"(SELECT MAX(b.created_at) FROM rondo_batch b WHERE b.bucket = ?) FROM rondo_group g",
		dialect.Int(bucket), dialect.Int(bucket))), 2)
	if err != nil || maxTime < f.CreatedSince || minTime > f.getMaxTime() {
		return nil, err
	}
	if minTime < f.CreatedSince || maxTime > f.getMaxTime() {
		// The additions keep planners from scanning the primary key for the first match.
		query := newQuery("SELECT MIN(t.id + 0), MAX(t.id + 0) FROM rondo_batch t WHERE t.bucket = ?", dialect.Int(bucket))
		minID, maxID, err := readIntegers[model.BatchID](q, f.addTimeRange(query, "t.created_at"), 2)
		if err != nil || maxID == 0 {
			return nil, err
		}
		f.narrowIDs(minID, maxID)
	}
	return f.readRows(q)
}
