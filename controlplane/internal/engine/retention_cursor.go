package engine

import (
	"github.com/rondo/rondo/ledger"
)

// The size of a page is minRetentionPageRows plus the number of rows created since the previous page, up to
// maxRetentionPageRows, so that the cleaner visits rows faster than they are created.
const minRetentionPageRows, maxRetentionPageRows = 500, 10_000

// retentionCursor is the cleaner's position in one table during a pass. It moves in order of id, which is the order
// of creation, and stops at the first row that was created within the retention period.
type retentionCursor struct {
	// lastID is the last row visited, and newestID the table's highest id when the previous page was planned.
	lastID, newestID int64
	pageLimit        int
	isDone           bool
}

// planPage returns the next rows to read from a table whose highest id is newestID.
func (c *retentionCursor) planPage(newestID int64) ledger.IDRange {
	switch {
	case c.isDone:
		c.pageLimit = 0
	case c.lastID == 0:
		c.pageLimit = minRetentionPageRows
	default:
		c.pageLimit = min(minRetentionPageRows+int(newestID-c.newestID), maxRetentionPageRows)
	}
	c.newestID = newestID
	return ledger.IDRange{After: c.lastID, Limit: c.pageLimit}
}

// beginPage must be called with the number of rows that were read, before advanceToRow is called for each.
func (c *retentionCursor) beginPage(rowCount int) { c.isDone = rowCount < max(1, c.pageLimit) }

func (c *retentionCursor) advanceToRow(id int64, isPastRetention bool) {
	c.lastID, c.isDone = id, c.isDone || !isPastRetention
}
