package schedulers

import (
	"maps"
	"slices"

	"github.com/rondo/rondo/schedulers/internal/stablehash"
)

func toWorkerIndex(n uint64, workers []Worker) int { return int(n % uint64(len(workers))) }

// computeStartOffset returns where the task's owner starts in the list of workers,
// so that many jobs do not all start with the first worker.
func computeStartOffset(t Task) uint64 { return stablehash.HashString(t.Owner) >> 1 }

func selectByID(t Task, workers []Worker) int { return toWorkerIndex(uint64(t.ID), workers) }

func selectPseudoRandomly(t Task, workers []Worker) int {
	return toWorkerIndex(stablehash.HashPair(uint64(t.ID), uint64(t.Attempt)), workers)
}

// selectByShard gives consecutive shards to consecutive workers. The retry of a shard goes to the next worker.
func selectByShard(t Task, workers []Worker) int {
	return toWorkerIndex(computeStartOffset(t)+uint64(t.Shard+t.Attempt), workers)
}

// selectByRendezvousHash selects the worker with the highest hash of its id and the task's key,
// so a worker that joins or leaves changes the assignment of only its own keys.
func selectByRendezvousHash(t Task, workers []Worker) (best int) {
	key, bestScore := uint64(t.ID), uint64(0)
	if t.Key != "" {
		key = stablehash.HashString(t.Key)
	}
	for i, w := range workers {
		if score := stablehash.HashPair(key, stablehash.HashString(w.ID)); score > bestScore {
			best, bestScore = i, score
		}
	}
	return best
}

func newRoundRobinStrategy() Strategy {
	var taskCount uint64
	return func(t Task, workers []Worker) int {
		taskCount++
		return toWorkerIndex(computeStartOffset(t)+taskCount, workers)
	}
}

// workerScores maps a worker id to a score. A new worker has the score 0.
type workerScores map[string]int

// selectLowest returns the index of the worker with the lowest score. It deletes the scores of workers that have left.
func (s workerScores) selectLowest(t Task, workers []Worker) int {
	if len(s) > 2*len(workers) {
		maps.DeleteFunc(s, func(id string, _ int) bool {
			return !slices.ContainsFunc(workers, func(w Worker) bool { return w.ID == id })
		})
	}
	start := toWorkerIndex(computeStartOffset(t), workers)
	best := start
	for offset := range workers {
		if i := (start + offset) % len(workers); s[workers[i].ID] < s[workers[best].ID] {
			best = i
		}
	}
	return best
}

func newLeastRecentlyUsedStrategy() Strategy {
	lastUse, taskCount := workerScores{}, 0
	return func(t Task, workers []Worker) int {
		i := lastUse.selectLowest(t, workers)
		taskCount++
		lastUse[workers[i].ID] = taskCount
		return i
	}
}

// newLeastFrequentlyUsedStrategy halves all counts when one exceeds maxUseCount,
// so that a new worker is not the only choice for long.
func newLeastFrequentlyUsedStrategy() Strategy {
	const maxUseCount = 64
	useCounts := workerScores{}
	return func(t Task, workers []Worker) int {
		i := useCounts.selectLowest(t, workers)
		if useCounts[workers[i].ID]++; useCounts[workers[i].ID] > maxUseCount {
			for id := range useCounts {
				useCounts[id] /= 2
			}
		}
		return i
	}
}
