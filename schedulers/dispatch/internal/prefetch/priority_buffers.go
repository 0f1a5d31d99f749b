package prefetch

import (
	"cmp"
	"iter"
	"slices"

	"github.com/rondo/rondo/internal/model"
)

// PriorityBuffers buffers a function's tasks that have a key or a priority. The ledger has one such queue for each
// priority, and each non-empty one has its own [Buffer], so no backlog delays a task of a higher priority.
type PriorityBuffers struct {
	// buffers is in descending order of priority. Once hasPriorities is set, a priority without a buffer has no task.
	buffers       []priorityBuffer
	hasPriorities bool
}

type priorityBuffer struct {
	priority int
	*Buffer
}

// NeedsPriorities reports whether [PriorityBuffers.SetPriorities] must be called before any task can be read.
func (p *PriorityBuffers) NeedsPriorities() bool { return !p.hasPriorities }

// SetPriorities creates a buffer for each of the priorities that have tasks in the ledger.
func (p *PriorityBuffers) SetPriorities(priorities []int) {
	p.hasPriorities = true
	for _, priority := range priorities {
		p.findOrCreateBuffer(priority, NewBuffer)
	}
}

// Reset discards all buffers, so that every queue is read again from its start.
func (p *PriorityBuffers) Reset() { *p = PriorityBuffers{} }

func (p *PriorityBuffers) searchBuffer(priority int) (index int, found bool) {
	return slices.BinarySearchFunc(p.buffers, priority, func(b priorityBuffer, priority int) int {
		return cmp.Compare(priority, b.priority)
	})
}

func (p *PriorityBuffers) findOrCreateBuffer(priority int, newBuffer func() *Buffer) *Buffer {
	index, found := p.searchBuffer(priority)
	if !found {
		p.buffers = slices.Insert(p.buffers, index, priorityBuffer{priority, newBuffer()})
	}
	return p.buffers[index].Buffer
}

// All yields each priority with its buffer, highest first.
func (p *PriorityBuffers) All() iter.Seq2[int, *Buffer] {
	return func(yield func(int, *Buffer) bool) {
		for _, b := range p.buffers {
			if !yield(b.priority, b.Buffer) {
				return
			}
		}
	}
}

// FindBuffer returns the buffer of priority, or nil.
func (p *PriorityBuffers) FindBuffer(priority int) *Buffer {
	if index, found := p.searchBuffer(priority); found {
		return p.buffers[index].Buffer
	}
	return nil
}

// Add is [Buffer.Add] on the buffer of t.Priority.
func (p *PriorityBuffers) Add(t *model.Task, now model.Time) {
	if p.hasPriorities { // otherwise t will be read from the ledger
		p.findOrCreateBuffer(t.Priority, NewLoadedBuffer).Add(t, now)
	}
}

// Remove is [Buffer.Remove] on the buffer of t.Priority.
func (p *PriorityBuffers) Remove(t *model.Task) {
	if b := p.FindBuffer(t.Priority); b != nil {
		b.Remove(t.QueuePosition())
	}
}

// Bytes returns the estimated memory of the tasks in all buffers.
func (p *PriorityBuffers) Bytes() (total int) {
	for _, b := range p.buffers {
		total += b.Bytes()
	}
	return total
}

// IsQueueEmpty reports whether the queues of all priorities are known to be empty.
func (p *PriorityBuffers) IsQueueEmpty() bool {
	return p.hasPriorities && !slices.ContainsFunc(p.buffers, func(b priorityBuffer) bool { return !b.IsQueueEmpty() })
}

// DivideBudget returns the part of budgetBytes that each buffer may use.
func (p *PriorityBuffers) DivideBudget(budgetBytes int) int {
	return max(1, budgetBytes/max(1, len(p.buffers)))
}

// Trim discards the buffers of empty queues, and trims each of the others to its part of budgetBytes.
func (p *PriorityBuffers) Trim(budgetBytes int) {
	if len(p.buffers) > 1 { // a single buffer is usually needed again at once
		p.buffers = slices.DeleteFunc(p.buffers, priorityBuffer.IsQueueEmpty)
	}
	for _, b := range p.buffers {
		b.Trim(p.DivideBudget(budgetBytes))
	}
}

// NextWakeTime returns the earliest [Buffer.NextWakeTime], or now if the priorities must be read.
func (p *PriorityBuffers) NextWakeTime(now model.Time, budgetBytes int) model.Time {
	if !p.hasPriorities {
		return now
	}
	wakeTime := model.Never
	for _, b := range p.buffers {
		wakeTime = min(wakeTime, b.NextWakeTime(now, p.DivideBudget(budgetBytes)))
	}
	return wakeTime
}

// FindMostUrgent returns the first due task of the highest priority for which hasCapacity is true, or nil.
func (p *PriorityBuffers) FindMostUrgent(now model.Time, hasCapacity func(priority int) bool) *model.Task {
	for _, b := range p.buffers {
		if t := b.Peek(); t != nil && t.IsDue(now) && hasCapacity(b.priority) {
			return t
		}
	}
	return nil
}

// FindEarliest returns the task with the earliest queue position over all priorities.
// It returns nil if that task is not due, or if an earlier one may not be loaded.
func (p *PriorityBuffers) FindEarliest(now model.Time) (earliest *model.Task) {
	firstUnloaded := model.EndOfQueue
	for _, b := range p.buffers {
		if t := b.Peek(); t != nil && (earliest == nil || t.QueuePosition().Before(earliest.QueuePosition())) {
			earliest = t
		}
		if b.nextUnloaded.Before(firstUnloaded) {
			firstUnloaded = b.nextUnloaded
		}
	}
	if earliest == nil || !earliest.IsDue(now) || firstUnloaded.Before(earliest.QueuePosition()) {
		return nil
	}
	return earliest
}

// FindUnderrunPriority returns the highest priority for which hasCapacity is true and whose next due task may be
// only in the ledger.
func (p *PriorityBuffers) FindUnderrunPriority(
	now model.Time, hasCapacity func(priority int) bool,
) (priority int, found bool) {
	if !p.hasPriorities {
		return model.MaxPriority, true
	}
	for _, b := range p.buffers {
		if b.IsUnderrun(now) && hasCapacity(b.priority) {
			return b.priority, true
		}
	}
	return 0, false
}
