package driver

import (
	"slices"
	"sync"
)

// Watchers notifies the callers that wait for a task or a batch to complete.
type Watchers[ID comparable, T any] struct {
	// getIDAndCompletion returns the id of a task or batch, and whether it is complete.
	getIDAndCompletion func(*T) (id ID, isComplete bool)

	mu   sync.Mutex
	byID map[ID][]chan T
}

func newWatchers[ID comparable, T any](getIDAndCompletion func(*T) (ID, bool)) *Watchers[ID, T] {
	return &Watchers[ID, T]{getIDAndCompletion: getIDAndCompletion, byID: map[ID][]chan T{}}
}

// Watch returns a channel that receives the task or batch id after its completion is committed. The channel is closed
// instead if a cycle fails or the driver stops. The caller must call stop.
func (w *Watchers[ID, T]) Watch(id ID) (ended <-chan T, stop func()) {
	watcher := make(chan T, 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.byID[id] = append(w.byID[id], watcher)
	return watcher, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.byID[id] = slices.DeleteFunc(w.byID[id], func(other chan T) bool { return other == watcher })
		if len(w.byID[id]) == 0 {
			delete(w.byID, id)
		}
	}
}

func (w *Watchers[ID, T]) notifyCompleted(ended []*T) {
	if len(ended) == 0 {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for i := 0; i < len(ended) && len(w.byID) > 0; i++ {
		// The task or batch may have been retried in the same cycle that ended it.
		if id, isComplete := w.getIDAndCompletion(ended[i]); isComplete {
			for _, watcher := range w.byID[id] {
				watcher <- *ended[i]
			}
			delete(w.byID, id)
		}
	}
}

func (w *Watchers[ID, T]) releaseAll() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, watchers := range w.byID {
		for _, watcher := range watchers {
			close(watcher)
		}
	}
	clear(w.byID)
}
