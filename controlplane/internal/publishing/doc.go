// Package publishing delivers the messages of the publish setting to the embedded broker and to outside brokers.
//
// Each message is a task of its broker's internal function, which the engine creates in the commit that ends the
// function's own task. This package runs one worker inside the node for each such function, so the engine provides the
// queue, the retries and the dead letters, and one broker delays no other.
package publishing
