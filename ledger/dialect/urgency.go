package dialect

import "context"

type urgencyKey struct{}

// MarkUrgent returns a context for a short Load or Commit on which a node's lease depends. A [Database] with a limited
// number of connections serves such a call first.
func MarkUrgent(ctx context.Context) context.Context {
	return context.WithValue(ctx, urgencyKey{}, true)
}

// IsUrgent reports whether ctx is derived from a result of [MarkUrgent].
func IsUrgent(ctx context.Context) bool { return ctx.Value(urgencyKey{}) != nil }
