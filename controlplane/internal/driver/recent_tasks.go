package driver

import (
	"sync"

	"github.com/rondo/rondo/internal/model"
)

// RecentTasks has the most recently created tasks that have not ended, so that a wait for one needs no read.
// Its methods are safe for concurrent use.
type RecentTasks struct {
	mu sync.Mutex
	// slots has each task at the index id % len(slots), until it ends or a later one replaces it.
	slots [1024]recentTask
}

type recentTask struct {
	id    model.TaskID
	owner string
}

func (r *RecentTasks) getSlot(id model.TaskID) *recentTask {
	return &r.slots[uint64(id)%uint64(len(r.slots))]
}

// recordCommit must be called before the watchers of ended are notified.
func (r *RecentTasks) recordCommit(created, ended []*model.Task) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, t := range created[max(0, len(created)-len(r.slots)):] {
		if !t.State.IsTerminal() {
			*r.getSlot(t.ID) = recentTask{t.ID, t.Owner}
		}
	}
	for _, t := range ended {
		if slot := r.getSlot(t.ID); slot.id == t.ID {
			*slot = recentTask{}
		}
	}
}

// removeAll must be called before the watchers are released, because it is then unknown which tasks have ended.
func (r *RecentTasks) removeAll() {
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.slots[:])
}

// FindOwner returns the owner with which the task with id was created. If isLive is set, a watch of the task that has
// already begun is notified of its end.
func (r *RecentTasks) FindOwner(id model.TaskID) (owner string, isLive bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	slot := r.getSlot(id)
	return slot.owner, id != 0 && slot.id == id
}
