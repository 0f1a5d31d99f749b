package model

// InboxRow is a submission that an application has inserted into the inbox table in its own transaction.
type InboxRow struct {
	ID                            int64
	Group, Function, IdempotentID string
	BizNo, Key, RoutingKey, Trace string
	Priority                      int
	// RunAt and ExpiresAt are in RFC 3339 format, provided that the database could convert the column to a time.
	RunAt, ExpiresAt string
	// DedupFor is a duration, such as 24h.
	DedupFor string
	Payload  string
	// Error is the reason why the row was rejected. A rejected row stays in the inbox.
	Error string
}
