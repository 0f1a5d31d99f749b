package cycletest

import (
	"cmp"
	"slices"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

// maxTasksPerBatchPage is small, so that a batch of a few tasks takes several pages.
const maxTasksPerBatchPage = 2

func (l *Ledger) loadRows(reads *ledger.ReadSet) *ledger.ReadResult {
	rows := &ledger.ReadResult{RateLimitStates: ledger.FlowKeyMap[model.RateLimitState]{}}
	clear(l.tasks.loaded)
	for _, id := range reads.Tasks {
		l.tasks.loaded[id] = id != 0
	}
	l.loadQueues(reads, rows)
	l.loadBatches(reads, rows)
	l.loadSteps(reads, rows)
	return rows
}

func (l *Ledger) loadQueues(reads *ledger.ReadSet, rows *ledger.ReadResult) {
	for _, queueRange := range reads.Queues {
		rows.Queues = append(rows.Queues, l.readQueuePage(queueRange))
	}
	for _, function := range reads.Priorities {
		var priorities []int
		for _, t := range l.tasks.filterTasks(isQueued) {
			if t.Function == function && t.HasKeyOrPriority() && !slices.Contains(priorities, t.Priority) {
				priorities = append(priorities, t.Priority)
			}
		}
		rows.Priorities = append(rows.Priorities, priorities)
	}
	for _, id := range reads.KeyedTasks {
		rows.KeyedTasks = append(rows.KeyedTasks, new(*l.tasks.GetTask(id)))
	}
	for _, key := range reads.RateLimitStates {
		rows.RateLimitStates[key] = l.rateLimitStates[key]
	}
}

func (l *Ledger) readQueuePage(r ledger.QueueRange) ledger.QueuePage {
	tasks := l.tasks.filterTasks(func(t *model.Task) bool {
		return isQueued(t) && ledger.GetQueue(t) == r.Queue && !t.QueuePosition().Before(r.From)
	})
	slices.SortStableFunc(tasks, func(a, b *model.Task) int { return cmp.Compare(a.DueAt, b.DueAt) })
	page, totalBytes := ledger.QueuePage{Next: model.EndOfQueue}, 0
	for _, t := range tasks {
		if t.DueAt > r.Until || totalBytes >= r.MaxBytes {
			page.Next = t.QueuePosition()
			break
		}
		row := *t
		if r.IsKeyed { // a keyed queue returns only metadata
			row.Payload, row.UnloadedBytes = nil, len(t.Payload)+1
		}
		page.Tasks, totalBytes = append(page.Tasks, &row), totalBytes+row.EstimateSize()
	}
	return page
}

func (l *Ledger) loadBatches(reads *ledger.ReadSet, rows *ledger.ReadResult) {
	rows.BatchResults = map[model.BatchID]ledger.RangePage{}
	for _, id := range reads.Batches {
		if b, exists := l.Batches[id]; exists {
			rows.Batches = append(rows.Batches, &b)
			if b.State.IsTerminal() && slices.Contains(reads.BatchResults, id) {
				rows.BatchResults[id] = l.readBatchPage(ledger.NewBatchRange(&b, 0, 0), isSucceeded, b.Tasks)
			}
		}
	}
	for _, r := range reads.Queued {
		rows.Queued = append(rows.Queued, l.readBatchPage(r, isQueued, maxTasksPerBatchPage))
	}
	for _, r := range reads.Retriable {
		rows.Retriable = append(rows.Retriable, l.readBatchPage(r, isRetriable, maxTasksPerBatchPage))
	}
	for _, r := range reads.ChildChunks {
		chunks := l.acceptedChunks[r.Batch]
		rows.ChildChunks = append(rows.ChildChunks, chunks[:min(1, len(chunks))]) // one chunk in each cycle
	}
}

func (l *Ledger) readBatchPage(r ledger.BatchRange, matches func(*model.Task) bool, maxTasks int) ledger.RangePage {
	tasks := l.tasks.filterTasks(func(t *model.Task) bool {
		return t.Batch == r.Batch && r.From <= t.ID && t.ID <= r.Last && matches(t)
	})
	if len(tasks) > maxTasks {
		return ledger.RangePage{Tasks: tasks[:maxTasks], Next: tasks[maxTasks].ID}
	}
	return ledger.RangePage{Tasks: tasks}
}

func (l *Ledger) loadSteps(reads *ledger.ReadSet, rows *ledger.ReadResult) {
	rows.RunSteps = map[model.BatchID][]model.RunStep{}
	for _, id := range reads.RunSteps {
		rows.RunSteps[id] = l.readStepsWithoutResults(id)
	}
	for _, id := range reads.StepResults {
		rows.StepResults = append(rows.StepResults, l.Steps[id.Run][id.Number].Result)
	}
}

func (l *Ledger) readStepsWithoutResults(id model.BatchID) []model.RunStep {
	steps := slices.Clone(l.Steps[id])
	for i := range steps {
		steps[i].Result = nil
	}
	return steps
}
