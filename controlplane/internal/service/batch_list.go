package service

import (
	"cmp"
	"context"
	"time"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/wallclock"
	"github.com/rondo/rondo/ledger"
)

// BatchQuery selects a page of batches or of workflow runs.
type BatchQuery struct {
	api.FiringFilter
	// Cursor is the Next or Previous value of another page. It is the exclusive upper bound of the ids.
	Cursor model.BatchID
	// Limit is the maximum page size, and must be positive.
	Limit int
}

// ListBatches returns a page of batches, newest first.
func (g *Group) ListBatches(ctx context.Context, query BatchQuery) (api.Page[api.Batch], error) {
	page, err := g.listFirings(ctx, false, query)
	return api.ConvertPage(page, api.NewBatch), err
}

// ListRuns returns a page of runs without their steps, newest first.
func (g *Group) ListRuns(ctx context.Context, query BatchQuery) (api.Page[api.Run], error) {
	page, err := g.listFirings(ctx, true, query)
	return api.ConvertPage(page, func(b *model.Batch) api.Run { return api.NewRun(b, nil) }), err
}

func (g *Group) listFirings(ctx context.Context, isRun bool, query BatchQuery) (page api.Page[*model.Batch], _ error) {
	filter, err := query.buildFilter(isRun)
	if err != nil {
		return page, err
	}
	filter.Before = query.Cursor
	older, err := g.reader.ListBatches(ctx, g.stored, filter)
	if page.Items = older.Batches; older.NextID != 0 {
		page.Next = (older.NextID + 1).String()
	}
	if err != nil || query.Cursor == 0 {
		return page, err
	}
	filter.From, filter.Before, filter.OldestFirst = query.Cursor, 0, true
	newer, err := g.reader.ListBatches(ctx, g.stored, filter)
	if page.Previous = api.FormatID(newer.NextID); page.Previous == "" && len(newer.Batches) > 0 {
		page.Previous = (newer.Batches[len(newer.Batches)-1].ID + 1).String()
	}
	return page, err
}

// twoWaySearchTimeout is [searchTimeout] for a listing that searches for its page and then for the previous one.
const twoWaySearchTimeout = 30 * time.Millisecond

// buildFilter validates q and returns its filter, without bounds of the ids.
func (q *BatchQuery) buildFilter(isRun bool) (ledger.BatchFilter, error) {
	ref := model.JobRef{Workflow: isRun, Name: model.NormalizeName(q.Name)}
	filter := ledger.BatchFilter{
		Runs:         isRun,
		Job:          ref.Name,
		BizNo:        q.BizNo,
		IdempotentID: q.IdempotentID,
		Limit:        q.Limit,
		Timeout:      twoWaySearchTimeout,
	}
	now := wallclock.Now()
	err := cmp.Or(
		parseOptional(q.State, &filter.State, model.ParseBatchState),
		parseTimeRange(q.Since, q.Until, now, &filter.CreatedSince, &filter.CreatedUntil),
		parseTimeRange(q.EndedSince, q.EndedUntil, now, &filter.EndedSince, &filter.EndedUntil),
		validateTimeRange(&filter.CreatedSince, &filter.CreatedUntil),
		validateTimeRange(&filter.EndedSince, &filter.EndedUntil),
		model.ValidateKey("bizNo", q.BizNo),
		model.ValidateKey("idempotentId", q.IdempotentID),
	)
	if err == nil && ref.Name != "" {
		err = ref.Validate()
	}
	return filter, err
}
