package sqlite

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"

	"github.com/rondo/rondo/ledger/dialect"
)

// maxTransactionRows is the row count at which no further request is added to a transaction, so that a small commit
// waits for only a few large ones.
const maxTransactionRows = 8192

// commitRequest is one call of [Database.Commit].
type commitRequest struct {
	writes []dialect.Write
	// isDone is true once err is the final result. commitQueue.mu guards isDone.
	isDone bool
	err    error
}

// commitQueue implements group commit: requests that are pending at the same time share one transaction, and so one
// fsync. Any caller of Commit that finds no write in progress writes the pending requests.
type commitQueue struct {
	mu      sync.Mutex
	changed sync.Cond
	pending []*commitRequest
	// isWriting is true while one of the callers is writing a transaction.
	isWriting bool
	// wasShared is true if the last transaction had more than one request.
	wasShared bool
}

// Commit implements [dialect.Database].
func (db *Database) Commit(_ context.Context, writes []dialect.Write) error {
	queue, request := &db.commitQueue, &commitRequest{writes: writes}
	queue.mu.Lock()
	defer queue.mu.Unlock()
	for queue.pending = append(queue.pending, request); !request.isDone; {
		if queue.isWriting {
			queue.changed.Wait()
		} else {
			queue.writePending(db.commitRequests)
		}
	}
	return request.err
}

// writePending removes the first pending requests and passes them to write. The caller must hold queue.mu, which is
// released while write runs.
func (queue *commitQueue) writePending(write func([]*commitRequest)) {
	if queue.isWriting = true; queue.wasShared {
		queue.yieldToCommitters()
	}
	requestCount := 0
	for rowCount := 0; requestCount < len(queue.pending) && rowCount < maxTransactionRows; requestCount++ {
		for i := range queue.pending[requestCount].writes {
			rowCount += queue.pending[requestCount].writes[i].RowCount
		}
	}
	requests := slices.Clone(queue.pending[:requestCount])
	for _, r := range requests {
		r.err = errInterrupted
	}
	queue.pending, queue.wasShared = slices.Delete(queue.pending, 0, requestCount), requestCount > 1
	queue.mu.Unlock()
	defer func() {
		queue.mu.Lock()
		for _, r := range requests {
			r.isDone = true
		}
		queue.isWriting = false
		queue.changed.Broadcast()
	}()
	write(requests)
}

// yieldToCommitters lets the groups that are waiting for a core add their requests, so that a busy node makes fewer and
// larger transactions. It does not wait if no goroutine is runnable. The caller must hold queue.mu.
func (queue *commitQueue) yieldToCommitters() {
	const maxYields = 16
	for i, previousCount := 0, 0; i < maxYields && len(queue.pending) > previousCount; i++ {
		previousCount = len(queue.pending)
		queue.mu.Unlock()
		runtime.Gosched()
		queue.mu.Lock()
	}
}

// errInterrupted is the result of all requests in a transaction whose write panicked.
var errInterrupted = errors.New("the commit was interrupted")

// commitRequests writes requests in one transaction. If a statement fails, it retries each request in a transaction of
// its own, so that only the request with that statement fails.
func (db *Database) commitRequests(requests []*commitRequest) {
	db.writerMutex.Lock()
	defer db.writerMutex.Unlock()
	db.checkpointer.waitForWALSpace()
	if statementFailed := db.tryTransaction(requests); statementFailed && len(requests) > 1 {
		for i := range requests {
			db.tryTransaction(requests[i : i+1])
		}
	}
}

// tryTransaction writes requests in one transaction, and sets err in each of them. If statementFailed is true, the
// transaction was rolled back before COMMIT, so nothing was written.
func (db *Database) tryTransaction(requests []*commitRequest) (statementFailed bool) {
	err := db.writer.runTransaction("BEGIN IMMEDIATE", func() error {
		for _, r := range requests {
			if err := db.writer.executeWrites(r.writes); err != nil {
				statementFailed = true
				return err
			}
		}
		return nil
	})
	for _, r := range requests {
		r.err = err
	}
	return statementFailed
}
