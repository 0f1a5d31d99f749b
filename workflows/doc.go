// Package workflows validates the graph of a workflow, and has the engine component that executes its runs.
// It is not a public API.
//
// A step runs an ordinary task or batch, decides, or waits. A step with a task ends in the commit of that task's end,
// and its successors start in the same commit. A step with a batch ends one cycle later, once the batch's results have
// been read.
//
// A run that has nothing to do is parked: it leaves memory, and a row in the ledger says when to load it again. The end
// of a task of a parked run sets that time to now, and the step ends one cycle later.
package workflows
