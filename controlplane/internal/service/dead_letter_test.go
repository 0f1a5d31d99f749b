package service

import (
	"cmp"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

// encodeAsWord returns a different word for each number. Unlike digits, it is not masked by [model.ExtractCause].
func encodeAsWord(number int) string {
	return strings.Map(func(digit rune) rune { return digit - '0' + 'k' }, strconv.Itoa(number))
}

func TestCauseCounterMatchesFullSort(t *testing.T) {
	const taskCount = 20_000
	rng, counter, groupByCause := rand.New(rand.NewPCG(1, 2)), newCauseCounter(""), map[string]api.DeadLetterGroup{}
	for id := 1; id <= taskCount; id++ {
		word, endedAt := encodeAsWord(rng.IntN(3000)), model.Time(1+rng.IntN(1000))
		task := &model.Task{ID: model.TaskID(id), Function: "f", EndedAt: endedAt}
		task.LastAttempt.Error = word + " " + strconv.Itoa(id)
		counter.addTask(task)
		group := groupByCause[word]
		if endedAt.ToTime().After(group.LastAt) {
			group.LastAt = endedAt.ToTime()
		}
		groupByCause[word] = api.DeadLetterGroup{
			Function: "f", Cause: word + " #", Count: group.Count + 1, LastAt: group.LastAt,
			NewestID: task.ID.String(), Error: task.LastAttempt.Error,
		}
	}
	var expected []api.DeadLetterGroup
	for _, group := range groupByCause {
		expected = append(expected, group)
	}
	slices.SortFunc(expected, func(a, b api.DeadLetterGroup) int {
		return cmp.Or(b.Count-a.Count, len(b.NewestID)-len(a.NewestID), cmp.Compare(b.NewestID, a.NewestID))
	})
	omittedTasks := 0
	for _, group := range expected[maxListedCauses:] {
		omittedTasks += group.Count
	}
	summary := counter.buildSummary()
	if !slices.Equal(summary.Groups, expected[:maxListedCauses]) {
		t.Errorf("groups are %v, expected %v", summary.Groups, expected[:maxListedCauses])
	}
	if summary.Examined != taskCount || summary.OmittedCauses != len(expected)-maxListedCauses ||
		summary.OmittedTasks != omittedTasks || !summary.Partial {
		summary.Groups = nil
		t.Errorf("summary is %+v, expected %d causes and %d omitted tasks", summary, len(expected), omittedTasks)
	}
}

func TestCauseCounterDoesNotRetainErrorTexts(t *testing.T) {
	const causeCount, maxBytesPerCause = 100_000, 100
	measureHeap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	heapBefore, counter := measureHeap(), newCauseCounter("")
	for id := range causeCount {
		text := "the payment provider has no account for customer " + encodeAsWord(id) + " in the requested region"
		counter.addTask(&model.Task{ID: model.TaskID(id), Function: "f", LastAttempt: model.Attempt{Error: text}})
	}
	if retained := measureHeap() - heapBefore; retained > causeCount*maxBytesPerCause {
		t.Errorf("%d causes retain %d bytes, expected at most 100 bytes each", causeCount, retained)
	}
	if omitted := counter.buildSummary().OmittedCauses; omitted != causeCount-maxListedCauses {
		t.Errorf("%d causes are omitted, expected all but maxListedCauses", omitted)
	}
}
