package ledger

import (
	"context"
	"slices"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
)

// BatchRange selects the tasks of Batch with ids from From to Last, in id order. The result ends with the task whose
// size makes the total reach MaxBytes.
type BatchRange struct {
	Batch      model.BatchID
	From, Last model.TaskID
	MaxBytes   int
}

// NewBatchRange returns the range from task id from to the last task of b. If from is 0, it starts at the first task.
func NewBatchRange(b *model.Batch, from model.TaskID, maxBytes int) BatchRange {
	return BatchRange{Batch: b.ID, From: max(from, b.FirstTask), Last: b.LastTask, MaxBytes: maxBytes}
}

// RangePage is the result of a [BatchRange] or a [FunctionRange]. Tasks may be empty even if more pages follow.
type RangePage struct {
	Tasks []*model.Task
	// Next is the From of the next range, or 0 if this is the last page.
	Next model.TaskID
}

// maxIDsPerBatchPage limits the number of task ids that one page scans. Many unrelated tasks may lie between the tasks
// of a map, and there is no index by batch, because that would slow down every insert.
const maxIDsPerBatchPage = 50_000

// readPage reads from source the first page of the tasks in r that satisfy condition.
func (r BatchRange) readPage(
	q dialect.Querier, source *table[model.Task], condition string, args ...dialect.Value,
) (RangePage, error) {
	var page RangePage
	if r.Last-r.From >= maxIDsPerBatchPage {
		// The next page starts at the id of an existing task, because a restore leaves a gap of trillions of ids.
		next, err := readInteger[model.TaskID](q, withLimit(1, newQuery(
			"SELECT t.id FROM rondo_task t WHERE t.id BETWEEN ? AND ? ORDER BY t.id",
			dialect.Int(r.From+maxIDsPerBatchPage), dialect.Int(r.Last))))
		if err != nil {
			return page, err
		}
		r.Last, page.Next = r.From+maxIDsPerBatchPage-1, next
	}
	clause := newQuery("WHERE t.id BETWEEN ? AND ? AND t.batch_id = ?",
		dialect.Int(r.From), dialect.Int(r.Last), dialect.Int(r.Batch))
	clause = addCondition(clause, condition+" ORDER BY t.id", args...)
	err := source.scanRows(q, withStreaming(0, clause), page.newCollector(&r.MaxBytes))
	return page, err
}

// newCollector returns a scan callback that appends tasks to page while remainingBytes is positive, and then sets Next.
func (page *RangePage) newCollector(remainingBytes *int) func(*model.Task) bool {
	return func(t *model.Task) bool {
		if *remainingBytes <= 0 {
			page.Next = t.ID
			return false
		}
		page.Tasks, *remainingBytes = append(page.Tasks, t), *remainingBytes-t.EstimateSize()
		return true
	}
}

// readResults reads the first page of the succeeded tasks in r. An empty function matches all.
func (r BatchRange) readResults(q dialect.Querier, function string) (RangePage, error) {
	if function == "" {
		return r.readPage(q, taskResults, isSucceededCondition)
	}
	return r.readPage(q, taskResults, isSucceededCondition+" AND t.function_name = ?", dialect.Text(function))
}

// ListResults implements [Reader].
func (l *Ledger) ListResults(ctx context.Context, batchRange BatchRange, function string) (RangePage, error) {
	return l.readSnapshot(ctx, func(q dialect.Querier) (RangePage, error) {
		return batchRange.readResults(q, function)
	})
}

func (r *ReadResult) readBatchRanges(q dialect.Querier, _ Group, readSet *ReadSet) error {
	for _, batchRange := range readSet.Retriable {
		page, err := batchRange.readPage(q, tasks, isRetriableCondition)
		if err != nil {
			return err
		}
		r.Retriable = append(r.Retriable, page)
	}
	for _, batchRange := range readSet.Queued {
		page, err := batchRange.readPage(q, tasks, isQueuedCondition)
		if err != nil {
			return err
		}
		r.Queued = append(r.Queued, page)
	}
	for _, batchRange := range readSet.ChildChunks {
		chunks, err := readAcceptedChunks(q, batchRange.Batch, batchRange.MaxBytes)
		if err != nil {
			return err
		}
		r.ChildChunks = append(r.ChildChunks, chunks)
	}
	return nil
}

// readBatchResults must run after readByKey, which fills r.Batches.
func (r *ReadResult) readBatchResults(q dialect.Querier, _ Group, readSet *ReadSet) (err error) {
	for _, b := range r.Batches {
		if !b.State.IsTerminal() || !slices.Contains(readSet.BatchResults, b.ID) {
			continue
		}
		if r.BatchResults == nil {
			r.BatchResults = map[model.BatchID]RangePage{}
		}
		// MaxBytes also counts the fixed size of each task, so that is added to the limit for the results.
		overheadBytes := min(b.Tasks, model.MaxShards) * new(model.Task).EstimateSize()
		batchRange := NewBatchRange(b, 0, model.MaxStepResultBytes+overheadBytes)
		if b.Mode.IsMap() {
			batchRange.From, batchRange.Last = b.ResultTask(), b.ResultTask()
		}
		if r.BatchResults[b.ID], err = batchRange.readResults(q, ""); err != nil {
			return err
		}
	}
	return nil
}
