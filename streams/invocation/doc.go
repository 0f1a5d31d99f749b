// Package invocation is the contract with code that has no Rondo library: the metadata that it receives with an
// attempt, and the meaning of its response. The NATS executors and `rondo worker` share it. It is not a public API.
package invocation
