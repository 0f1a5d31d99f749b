package service

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/wallclock"
	"github.com/rondo/rondo/ledger"
)

// searchTimeout is how long one request scans tasks before it returns a partial page.
const searchTimeout = 30 * time.Millisecond

// buildTaskFilter validates query and adds its conditions to filter, which supplies the id range and the page size.
func (g *Group) buildTaskFilter(
	ctx context.Context, query api.TaskFilter, filter ledger.TaskFilter,
) (ledger.TaskFilter, error) {
	query = query.ResolveRelativeTimes(wallclock.Now())
	filter.Function, filter.Reports, filter.Timeout = query.Function, query.Scene != "", searchTimeout
	filter.IdempotentID, filter.BizNo, filter.Key = query.IdempotentID, query.BizNo, query.Key
	filter.Error, filter.Cause = query.Error, query.Cause
	if query.Scene != "" && query.Scene != "*" {
		if query.Function != "" {
			return filter, model.Invalid.Errorf("the filter has both a function and a scene: set only one")
		}
		filter.Function = query.Scene
	}
	var batch model.BatchID
	var parent model.TaskID
	err := cmp.Or(
		model.ValidateKey("idempotentId", query.IdempotentID),
		model.ValidateKey("key", query.Key),
		model.ValidateKey("bizNo", query.BizNo),
		model.ValidateKey("error", query.Error),
		parseOptional(query.State, &filter.State, model.ParseState),
		parseOptional(query.Since, &filter.CreatedSince, parseFilterTime),
		parseOptional(query.Until, &filter.CreatedUntil, parseFilterTime),
		parseOptional(query.EndedSince, &filter.EndedSince, parseFilterTime),
		parseOptional(query.EndedUntil, &filter.EndedUntil, parseFilterTime),
		validateTimeRange(&filter.CreatedSince, &filter.CreatedUntil),
		validateTimeRange(&filter.EndedSince, &filter.EndedUntil),
		parseOptional(query.AsOf, &filter.AsOf, parseFilterTime),
		parseOptional(query.Batch, &batch, model.ParseBatchID),
		parseOptional(query.Parent, &parent, model.ParseTaskID),
		parseOptional(query.IDs, &filter.IDs, parseTaskIDs),
	)
	if filter.Function = model.NormalizeName(filter.Function); err == nil && filter.Function != "" {
		err = model.ValidateName("function", filter.Function)
	}
	if filter.Job = model.NormalizeName(query.Job); err == nil && filter.Job != "" {
		err = model.ValidateName("job", filter.Job)
	}
	if err == nil && parent != 0 {
		filter, err = restrictFilterToChildren(ctx, g, parent, filter)
	}
	if err != nil || batch == 0 {
		return filter, err
	}
	return g.restrictFilterToBatch(ctx, batch, filter)
}

// parseOptional stores the parsed value of text in target. If text is empty, target is unchanged.
func parseOptional[T any](text string, target *T, parse func(string) (T, error)) (err error) {
	if text != "" {
		*target, err = parse(text)
	}
	return err
}

// restrictFilterToBatch returns filter restricted to the tasks of the batch id.
func (g *Group) restrictFilterToBatch(
	ctx context.Context, id model.BatchID, filter ledger.TaskFilter,
) (ledger.TaskFilter, error) {
	b, err := g.waitForBatch(ctx, id, 0)
	if err != nil {
		return filter, err
	}
	filter.Batch, filter.From = id, max(1, b.FirstTask, filter.From)
	if end := b.LastTask + 1; filter.Before == 0 || filter.Before > end {
		filter.Before = end
	}
	return filter, nil
}

func parseTaskIDs(text string) (ids []model.TaskID, _ error) {
	if count := strings.Count(text, ",") + 1; count > api.MaxPageSize {
		return nil, model.NewFieldError("ids", "there are %d ids, over the limit of %d", count, api.MaxPageSize)
	}
	for item := range strings.SplitSeq(text, ",") {
		id, err := model.ParseTaskID(strings.TrimSpace(item))
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// restrictFilterToChildren returns filter restricted to the children of the task id, which may have been deleted.
func restrictFilterToChildren(
	ctx context.Context, g *Group, id model.TaskID, filter ledger.TaskFilter,
) (ledger.TaskFilter, error) {
	filter.Parent, filter.From = id, max(filter.From, id)
	parent, err := g.reader.GetTaskRow(ctx, g.stored, id)
	switch {
	case errors.Is(err, model.NotFound):
		return filter, nil
	case err != nil:
		return filter, err
	case parent.Batch == 0:
		filter.OnlyInvoked = true
	case !parent.GetJournal().HasChildren:
		return g.restrictFilterToBatch(ctx, parent.Batch, filter)
	}
	return filter, nil
}
