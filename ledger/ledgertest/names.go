package ledgertest

import (
	"strings"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

// longestName has [model.MaxNameBytes] bytes.
var longestName = strings.Repeat("𠮷", model.MaxNameLength)

// checkLongestNamesFit stores longestName in the name columns that the other checks do not fill with it.
func checkLongestNamesFit(f *fixture) {
	var c ledger.Changes
	b := f.createBatch(&c, model.JobRef{Name: longestName}, model.BatchRunning)
	b.Function, b.ReduceFunction = longestName, longestName
	for range model.MaxBatchFunctions - 1 {
		b.OtherFunctions = append(b.OtherFunctions, strings.Repeat("f", model.MaxNameListBytes/(model.MaxBatchFunctions-1)))
	}
	c.Jobs.Created, f.groupState.LastJob = []*model.Job{{ID: 1, Ref: model.JobRef{Workflow: true, Name: longestName}}}, 1
	c.ChildChunks.Staged = []*model.ChildTaskChunk{
		{Batch: b.ID, Parent: 1, Function: longestName, Payloads: [][]byte{[]byte("1")}},
	}
	c.Claims.Created = []*model.Claim{{ID: 1, Worker: "w", Function: longestName}}
	c.TaskCounts.Created = []*model.TaskCounts{{Function: longestName}}
	c.Functions.Set(longestName, &model.Function{Name: longestName})
	c.Channels.Set(longestName, &model.Channel{Name: longestName})
	c.Alerts.Set(longestName, &model.Alert{Rule: model.AlertRule{Name: longestName}})
	f.commitChanges(&c)
	entry := &model.AuditEntry{At: 1, Actor: "w", Transport: "v", Action: "a", Kind: "k", Name: longestName}
	f.requireNoError(f.ledger.AddAuditEntry(f.ctx, f.group, entry))

	snapshot := f.acquireGroup("first").snapshot
	requireEqual(f, []*model.Batch{b}, snapshot.Batches)
	requireEqual(f, model.JobRef{Workflow: true, Name: longestName}, snapshot.Jobs[0].Ref)
	requireEqual(f, longestName, snapshot.Functions[0].Name)
}

func checkNamesSortByBytes(f *fixture) {
	var c ledger.Changes
	expected := []string{"Z", "_a", "a-b", "a.b", "e", "é", "Е", "Ж", "е", "ё", "दैनिक", "か", "が", "カ", "每日对账"}
	for _, name := range expected {
		for _, ref := range []model.JobRef{{Name: name}, {Workflow: true, Name: name}} {
			f.groupState.LastJob++
			c.Jobs.Created = append(c.Jobs.Created, &model.Job{ID: f.groupState.LastJob, Ref: ref})
		}
	}
	f.commitChanges(&c)
	for from, expected := range map[model.JobRef][]string{
		{}: expected, {Name: "é"}: expected[5:], {Workflow: true}: expected, {Workflow: true, Name: "é"}: expected[5:],
	} {
		jobs, err := f.ledger.ListJobs(f.ctx, f.group, from, 100)
		f.requireNoError(err)
		var actual []string
		for _, job := range jobs {
			requireEqual(f, from.Workflow, job.Ref.Workflow)
			actual = append(actual, job.Ref.Name)
		}
		requireEqual(f, expected, actual)
	}
}
