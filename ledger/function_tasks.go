package ledger

import (
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
)

// FunctionRange selects the queued tasks of Function, in all of its queues, with ids from From to Last. From is 0 for
// the first page. The result ends with the task whose size makes the total reach MaxBytes.
type FunctionRange struct {
	Function   string
	From, Last model.TaskID
	MaxBytes   int
}

// maxScansPerFunctionPage limits the number of rondo_function_range entries that one page scans, and so its duration
// if those contain few queued tasks.
const maxScansPerFunctionPage = 16

func (r *ReadResult) readTasksToRekey(q dialect.Querier, g Group, readSet *ReadSet) error {
	for _, functionRange := range readSet.TasksToRekey {
		page, err := functionRange.readPage(q, g)
		if err != nil {
			return err
		}
		r.TasksToRekey = append(r.TasksToRekey, page)
	}
	return nil
}

func (r FunctionRange) readPage(q dialect.Querier, g Group) (page RangePage, err error) {
	if r.From == 0 {
		if r.From, err = r.readMinQueuedID(q, g); err != nil || r.From == 0 {
			return page, err
		}
	}
	filter := TaskFilter{Function: r.Function, From: r.From, Before: r.Last + 1, OldestFirst: true}
	for range maxScansPerFunctionPage {
		scanRange, err := filter.findNextScanRange(q, g)
		if err != nil || scanRange == nil {
			return page, err
		}
		clause := scanRange.addOrder(addCondition(scanRange.buildWhere(g), isQueuedCondition))
		err = tasks.scanRows(q, withStreaming(0, clause), page.newCollector(&r.MaxBytes))
		if err != nil || page.Next != 0 {
			return page, err
		}
		filter.From = scanRange.Before
	}
	page.Next = filter.From
	return page, nil
}

// readMinQueuedID returns a lower bound for the ids of the queued tasks of r.Function, or 0 if it has none.
func (r FunctionRange) readMinQueuedID(q dialect.Querier, g Group) (model.TaskID, error) {
	return readInteger[model.TaskID](q, newQuery(
		"SELECT MIN(r.first_id) FROM rondo_queue_range r WHERE r.group_no = ? AND r.function_name = ?",
		dialect.Int(g.Number), dialect.Text(r.Function)))
}
