// Package retry defines backoff strategies, retries calls within a process, and prevents the retries of nested calls
// from multiplying. It does not require a Rondo node, and links no NATS client.
package retry
