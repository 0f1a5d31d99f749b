package httpapi

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestGroupLockBlocksOnlyItsOwnGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var locks groupLocks
		tryLock := func(group string) (unlock func()) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			unlock, _ = locks.lockGroup(ctx, group)
			return unlock
		}
		unlock := tryLock("a")
		require.NotNil(t, unlock, "the first lock of group a")
		assert.Nil(t, tryLock("a"), "the second lock of group a must time out")
		assert.NotNil(t, tryLock("b"), "the lock of group b")
		unlock()
		assert.NotNil(t, tryLock("a"), "the lock of group a after unlock")
	})
}
