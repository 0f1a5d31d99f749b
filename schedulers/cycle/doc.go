// Package cycle defines the contract between the engine and its components: the [Component] interface,
// the [State] that they share, and the events that they exchange. It is not a public API.
//
// A cycle is one read, decide and commit step over a batch of commands. Components are deterministic: they do no I/O,
// and they read the time from [State.Now].
//
// Components form layers. A component calls a lower one directly, through an interface that it declares itself.
// It reaches any other component only by publishing an event.
package cycle
