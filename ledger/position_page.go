package ledger

import (
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
)

// pageBuilder collects the [QueuePage] of a [PositionRange] from tasks in the order of getPosition.
type pageBuilder struct {
	QueuePage
	until          model.Time
	remainingBytes int
	getPosition    func(*model.Task) model.QueuePosition
}

func newPageBuilder(r PositionRange, getPosition func(*model.Task) model.QueuePosition) pageBuilder {
	return pageBuilder{QueuePage{Next: model.EndOfQueue}, r.Until, r.MaxBytes, getPosition}
}

// addTask appends t and returns true, or ends the page before t and returns false.
func (b *pageBuilder) addTask(t *model.Task) bool {
	if position := b.getPosition(t); position.At > b.until || b.remainingBytes <= 0 {
		b.Next = position
		return false
	}
	b.Tasks, b.remainingBytes = append(b.Tasks, t), b.remainingBytes-t.EstimateSize()
	return true
}

func (b *pageBuilder) hasEnded() bool { return b.Next != model.EndOfQueue }

// countMaxTasks returns the number of calls of addTask after which the page has certainly ended.
func (b *pageBuilder) countMaxTasks() int {
	return max(0, b.remainingBytes)/new(model.Task).EstimateSize() + 2
}

// TaskExpiryIndex is the name of the index over the tasks that can expire.
const TaskExpiryIndex = "rondo_task_expiry"

func readExpiringTasks(q dialect.Querier, g Group, r PositionRange) (QueuePage, error) {
	page, fromTime := newPageBuilder(r, (*model.Task).ExpiryPosition), dialect.Int(r.From.At)
	clause := newQuery("WHERE t.group_no = ? AND t.expires_at >= ? AND (t.expires_at > ? OR t.id >= ?) "+
		"ORDER BY t.group_no, t.expires_at, t.id", dialect.Int(g.Number), fromTime, fromTime, dialect.Int(r.From.ID))
	clause.SparseIndex = TaskExpiryIndex
	err := tasks.scanRows(q, withStreaming(page.countMaxTasks(), clause), page.addTask)
	return page.QueuePage, err
}
