// Package callbacks contains the engine components that react to the end of a task or a batch. It is not a public API.
//
// [Publisher] writes events to the outbox, and creates the tasks of callbacks, subscribers and publish settings.
// [Alerter] creates the tasks that deliver alerts. Those events and tasks are written in the same commit as the change
// that caused them. Package channels delivers messages to external services.
package callbacks
