// Package schedulers defines the routing strategies that select the worker of a task.
//
// An application that embeds a node uses [Routes], [Strategy], [Task] and [Worker] to add a route of its own.
// The subpackages are components of the engine, and are not a public API.
package schedulers
