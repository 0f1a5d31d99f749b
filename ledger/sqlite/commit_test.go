package sqlite

import (
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/ledger/dialect"
)

func TestGroupCommitIsolatesFailures(t *testing.T) {
	const commitCount, timeout = 20, time.Minute
	for name, fencedIndex := range map[string]int{"all succeed": -1, "one is fenced": 7} {
		t.Run(name, func(t *testing.T) {
			db, _ := openTestDatabase(t)
			transactionCount := 0
			db.writer.conn.CommitHook(func() bool { transactionCount++; return true })

			// The first commit blocks on writerMutex, and the others are queued behind it in order.
			var commits sync.WaitGroup
			var errs [commitCount]error
			db.writerMutex.Lock()
			for i := range commitCount {
				commits.Go(func() { errs[i] = db.Commit(t.Context(), buildTestWrites(strconv.Itoa(i), i == fencedIndex)) })
				isQueued := func() bool {
					db.commitQueue.mu.Lock()
					defer db.commitQueue.mu.Unlock()
					return db.commitQueue.isWriting && len(db.commitQueue.pending) == i
				}
				if !assert.Eventually(t, isQueued, timeout, time.Millisecond, "commit %d was not queued", i) {
					break
				}
			}
			db.writerMutex.Unlock()
			commits.Wait()

			var expectedNames []string
			for i, err := range errs {
				if i == fencedIndex {
					assert.ErrorIs(t, err, dialect.ErrNoMatch, "commit %d", i)
				} else {
					assert.NoError(t, err, "commit %d", i)
					expectedNames = append(expectedNames, strconv.Itoa(i))
				}
			}
			assert.ElementsMatch(t, expectedNames, queryStrings(t, db, "SELECT name FROM rondo_secret"))
			if fencedIndex < 0 {
				assert.Equal(t, 2, transactionCount, "number of transactions")
			}
		})
	}
}

// buildTestWrites inserts a secret with the given name, followed by a write that fails if isFenced is true.
func buildTestWrites(name string, isFenced bool) []dialect.Write {
	values := []dialect.Value{dialect.Text(name)}
	columns := []dialect.Column{{Name: "name", Values: values}, {Name: "secret", Values: values}}
	return []dialect.Write{
		{Operation: dialect.Insert, Table: "rondo_secret", Columns: columns, RowCount: 1},
		{Operation: dialect.Delete, Table: "rondo_node", Keys: columns[:1], RowCount: 1, MustMatch: isFenced},
	}
}
