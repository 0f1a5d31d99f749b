// Package jobs has the engine components that fire jobs and track their batches. It is not a public API.
//
// [Scheduler] owns the definitions of jobs and workflows and their timers. A job's cursor is its first scheduled time
// that has been neither run nor skipped. A firing moves the cursor in the commit that creates its batch or records why
// there is none, so a crash neither repeats nor drops it.
//
// [Batches] owns the unfinished batches: it creates their tasks, counts their outcomes, and retries or cancels them.
// The run of a workflow is a batch too, whose steps package workflows executes.
package jobs
