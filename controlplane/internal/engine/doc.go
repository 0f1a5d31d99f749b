// Package engine decides what happens to the tasks of one group.
//
// It is deterministic: it does no I/O and receives the time as a parameter. A cycle is [Engine.BeginCycle], which
// returns the rows to read, followed by [Engine.Decide], which returns what to commit and what to send after the
// commit. The engine's memory is ahead of the ledger, so the engine must be discarded after a failed commit.
//
// [Engine] only connects components (see package cycle) and passes commands to them. engine.go lists them in layers.
// Those in this package own tasks, attempts, claims, leases and idempotency:
//
//   - submitter creates tasks from submissions, and idempotencyIndex and frameLog deduplicate them.
//   - taskStore makes every state transition of a task.
//   - claimStore grants the dispatcher's assignments to workers, and completes their attempts.
//   - workerTracker processes the messages of workers, and expires their leases.
//   - expiryScanner, rekeyScanner and cleaner each scan the ledger, one page in each cycle.
package engine
