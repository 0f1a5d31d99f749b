package ledgertest

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

// checkQueueMatchesReferenceModel makes random changes, and after each commit compares the queues with a sorted list of
// the live tasks.
func checkQueueMatchesReferenceModel(f *fixture) {
	rng := rand.New(rand.NewPCG(1, 2))
	var live []*model.Task
	var c ledger.Changes
	const rounds = 30
	for round := range model.Time(rounds + 1) {
		for _, t := range live {
			if choice := rng.IntN(8); choice < 3 || round == rounds {
				c.Dequeue(t)
				c.Tasks.Updated = append(c.Tasks.Updated, t)
				t.State = model.Succeeded
				if choice == 0 && round < rounds {
					t.State, t.DueAt = model.Retrying, t.DueAt+1+model.Time(rng.IntN(2))
					c.Enqueue(t)
				}
			}
		}
		live = slices.DeleteFunc(live, func(t *model.Task) bool { return t.State.IsTerminal() })
		for batches := 3; batches > 0 && round < rounds; batches-- {
			// Due times are multiples of 1000, so that a retry never reaches the due time of another range.
			task := model.Task{Function: []string{"a", "b"}[rng.IntN(2)], DueAt: 1000 * model.Time(1+rng.IntN(9))}
			for range []int{1, 2, 9, 300}[rng.IntN(4)] {
				live = append(live, f.createTask(&c, task))
			}
		}
		f.commitChanges(&c)

		expected := slices.SortedFunc(slices.Values(live), func(a, b *model.Task) int {
			return cmp.Or(cmp.Compare(a.Function, b.Function), cmp.Compare(a.DueAt, b.DueAt), cmp.Compare(a.ID, b.ID))
		})
		actual := slices.Concat(f.readQueue("a", 1+rng.IntN(100_000)), f.readQueue("b", 1<<20))
		isSame := func(a, b *model.Task) bool { return a.QueuePosition() == b.QueuePosition() && a.State == b.State }
		if !slices.EqualFunc(expected, actual, isSame) {
			requireEqual(f, expected, actual)
		}
	}
	requireEqual(f, 0, f.countRows("rondo_queue_range"))
}

// checkQueuePageBounds reads every page of a queue with large and small tasks, whose ids are in and out of queue order.
func checkQueuePageBounds(f *fixture) {
	rng := rand.New(rand.NewPCG(3, 4))
	var c ledger.Changes
	var queued []*model.Task
	for i := range 600 {
		task := model.Task{Function: "f", DueAt: model.Time(i), Payload: make([]byte, 1+rng.IntN(1<<rng.IntN(14)))}
		if i < 300 {
			task.DueAt = model.Time(rng.IntN(3))
		}
		queued = append(queued, f.createTask(&c, task))
	}
	f.commitChanges(&c)
	slices.SortStableFunc(queued, func(a, b *model.Task) int { return cmp.Compare(a.DueAt, b.DueAt) })
	for len(queued) > 0 {
		bounds := ledger.PositionRange{From: queued[0].QueuePosition(), MaxBytes: rng.IntN(60_000)}
		bounds.Until = bounds.From.At + model.Time(rng.IntN(40))
		expected, totalBytes := ledger.QueuePage{Next: model.EndOfQueue}, 0
		for ; len(queued) > 0 && queued[0].DueAt <= bounds.Until && totalBytes < bounds.MaxBytes; queued = queued[1:] {
			expected.Tasks, totalBytes = append(expected.Tasks, queued[0]), totalBytes+queued[0].EstimateSize()
		}
		if len(queued) > 0 {
			expected.Next = queued[0].QueuePosition()
		}
		pages := f.loadRows(ledger.ReadSet{Queues: []ledger.QueueRange{{Function: "f", PositionRange: bounds}}}).Queues
		requireEqual(f, expected, pages[0])
	}
}

func (f *fixture) readQueue(function string, pageBytes int) (tasks []*model.Task) {
	for from := (model.QueuePosition{}); from != model.EndOfQueue; {
		queueRange := ledger.QueueRange{
			Queue:         ledger.Queue{Function: function},
			PositionRange: ledger.PositionRange{From: from, Until: model.Never, MaxBytes: pageBytes},
		}
		page := f.loadRows(ledger.ReadSet{Queues: []ledger.QueueRange{queueRange}}).Queues[0]
		tasks, from = append(tasks, page.Tasks...), page.Next
	}
	return tasks
}
