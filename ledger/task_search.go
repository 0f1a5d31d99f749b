package ledger

import (
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
)

// idsPerScanRange is the number of task ids that one query of a search covers, which takes a few milliseconds.
const idsPerScanRange = 16_384

// searchTasks reads from source each task that meets the SQL conditions of f, and calls visit with it until visit
// returns false. If it stops because f.Timeout has expired since startedAt, it returns the id at which to resume.
//
// Most filters have no index, because every index would slow down every insert. A search therefore scans the ids in
// ranges, and checks the Timeout between them. It skips the ids that rondo_function_range or rondo_time_range excludes.
func (f TaskFilter) searchTasks(
	q dialect.Querier, g Group, now model.Time, startedAt time.Time, source *table[model.Task],
	visit func(*model.Task) bool,
) (resumeID model.TaskID, err error) {
	if f.State != 0 && f.State.IsQueued() && !f.hasIndexedValue() {
		minID, err := readQueuedIDLowerBound(q, g)
		if err != nil {
			return 0, err
		}
		f.From = max(f.From, minID)
	}
	for isFirstRange, shouldContinue := true, true; shouldContinue; isFirstRange = false {
		scanRange, err := f.findNextScanRange(q, g)
		if err != nil || scanRange == nil {
			return 0, err
		}
		if !isFirstRange && f.hasTimedOut(startedAt) {
			return scanRange.getStartID(), nil
		}
		if f.OldestFirst {
			f.From = scanRange.Before
		} else {
			f.Before = scanRange.From
		}
		err = source.scanRows(q, withStreaming(0, scanRange.buildClause(g, now)), func(t *model.Task) bool {
			shouldContinue = visit(t)
			return shouldContinue
		})
		if err != nil {
			return 0, err
		}
	}
	return 0, nil
}

// findNextScanRange returns a copy of f whose id bounds are narrowed to the first range to scan, or nil if no task
// remains within the bounds of f.
func (f TaskFilter) findNextScanRange(q dialect.Querier, g Group) (*TaskFilter, error) {
	firstID, err := f.readFirstIndexedID(q, g)
	if err != nil || firstID == 0 {
		return nil, err
	}
	f.skipTo(g, firstID, firstID+1)
	for kind, bounds := range [][2]model.Time{
		creationTime: {f.CreatedSince, f.CreatedUntil}, endTime: {f.EndedSince, f.EndedUntil},
	} {
		if bounds == [2]model.Time{} {
			continue
		}
		start, found, err := f.findTimeRange(q, g, timeKind(kind), bounds[0], bounds[1])
		if !found {
			return nil, err
		}
		f.skipTo(g, start, start+idsPerFunctionRange)
	}
	from, before := f.getStartID()-idsPerScanRange+1, f.getStartID()+idsPerScanRange
	if f.Function != "" {
		start, found, err := f.findFunctionRange(q, g)
		if !found {
			return nil, err
		}
		from, before = start, start+idsPerFunctionRange
	}
	f.From, f.Before = max(from, f.From, 1), min(before, f.getEndID(g))
	return &f, nil
}

// skipTo excludes the ids that precede the range [from, before) in the order of f.
func (f *TaskFilter) skipTo(g Group, from, before model.TaskID) {
	if f.OldestFirst {
		f.From = max(f.From, from)
	} else {
		f.Before = min(f.getEndID(g), before)
	}
}

// readFirstIndexedID returns the first id, in the order of f and within its id bounds, in the index that f scans.
// It returns 0 if there is none.
func (f *TaskFilter) readFirstIndexedID(q dialect.Querier, g Group) (model.TaskID, error) {
	query := f.addOrder(f.buildIndexBounds(g))
	query.SQL = "SELECT " + f.chooseIDColumn() + " FROM rondo_task t " + query.SQL
	return readInteger[model.TaskID](q, withLimit(1, query))
}

// readQueuedIDLowerBound returns a lower bound for the ids of the queued tasks of g. It returns 0 if g has so many
// queue ranges that reading all of them would cost more than the bound saves.
func readQueuedIDLowerBound(q dialect.Querier, g Group) (model.TaskID, error) {
	const maxRanges = 10_000
	minID, rangeCount := model.TaskID(g.lastID()), 0
	query := newQuery("SELECT r.first_id FROM rondo_queue_range r WHERE r.group_no = ?", dialect.Int(g.Number))
	err := q.Query(withLimit(maxRanges, query), func(row dialect.Row) bool {
		minID, rangeCount = min(minID, model.TaskID(row.Int(0))), rangeCount+1
		return true
	})
	if rangeCount == maxRanges {
		return 0, err
	}
	return minID, err
}
