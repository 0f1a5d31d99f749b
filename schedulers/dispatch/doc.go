// Package dispatch is the engine component that decides which waiting task runs next, and on which worker.
// It is not a public API.
//
// A task passes these structures on its way to a worker:
//
//   - A queue has the waiting tasks of a function or of one batch. Only its head is in memory (package prefetch).
//   - A function's keyed queue has its tasks with a key or a priority. Once they are due, they move to a fair queue
//     that applies priorities and per-key limits (package fairqueue).
//   - A pool is the workers that may run some tasks, and a pool queue is the due tasks of one queue that wait for it.
//   - An [Assignment] is a task that occupies a slot of a worker until it is released.
//
// Concurrency is counted from the assignments, which are restored from the ledger's claims, so no crash leaks a slot.
package dispatch
