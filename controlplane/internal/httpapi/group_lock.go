package httpapi

import (
	"context"
	"sync"
)

// groupLocks holds one mutex per group. The zero value is ready to use.
type groupLocks struct {
	// byGroup maps a group's name to a channel of capacity 1.
	byGroup sync.Map
}

// lockGroup blocks until it acquires the lock of group or ctx ends.
func (l *groupLocks) lockGroup(ctx context.Context, group string) (unlock func(), err error) {
	value, _ := l.byGroup.LoadOrStore(group, make(chan struct{}, 1))
	lock, _ := value.(chan struct{})
	select {
	case lock <- struct{}{}:
		return func() { <-lock }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
