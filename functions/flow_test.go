package functions_test

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/functions/functionstest"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/retry"
)

func TestOrderedPreservesKeyOrderAcrossWorkersAndRetries(t *testing.T) {
	t.Parallel()
	type entry struct {
		Account  string `json:"account,omitempty"`
		Sequence int    `json:"sequence"`
	}
	ctx, client := newTestContext(t), functionstest.Connect(t)
	postEntry := functions.Define[entry, int]("post",
		functions.KeyFrom("args.account"), functions.Ordered(), functions.Backoff(retry.Fixed(2*time.Millisecond)))
	require.NoError(t, client.Declare(ctx, postEntry))
	require.NoError(t, postEntry.Pause(ctx, client))
	_, err := postEntry.Submit(ctx, client, entry{})
	require.ErrorIs(t, err, functions.ErrInvalid, "a payload without the key field")

	var entries []entry
	for i := range 300 {
		entries = append(entries, entry{strconv.Itoa(i % 3), i / 3})
	}
	tasks := must.For(t).Get(postEntry.SubmitMany(ctx, client, entries))

	var mu sync.Mutex
	countByKey := map[string]int{}
	for range 2 {
		startWorker(t, client, postEntry, func(ctx context.Context, in entry) (int, error) {
			info := functions.TaskInfo(ctx)
			if in.Sequence%10 == 0 && info.Attempt == 1 {
				return 0, errors.New("first attempt failed")
			}
			mu.Lock()
			defer mu.Unlock()
			countByKey[info.Key]++
			return countByKey[info.Key] - 1, nil
		})
	}
	require.Zero(t, getStatus(t, tasks[0]).Attempt, "a task started while its function was paused")

	require.NoError(t, postEntry.Resume(ctx, client))
	for i, task := range tasks {
		require.Equal(t, entries[i].Sequence, waitForResult(t, task), "execution index of %+v", entries[i])
	}
}
