package ledger

import (
	"context"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
)

// maxPrunedSessions is the maximum number of expired rows that one SignOut deletes.
const maxPrunedSessions = 1000

// signedOutSession is a console session that was ended before its cookie expires.
type signedOutSession struct {
	id        string
	expiresAt model.Time
}

var signedOutSessions = defineTable(
	dialect.TableDefinition{Name: "rondo_signed_out", AddedIn: 2, PrimaryKey: []string{"session_id"}},
	newTextColumn("session_id", maxIdentifierBytes, func(s *signedOutSession) *string { return &s.id }),
	newIntColumn("expires_at", func(s *signedOutSession) *model.Time { return &s.expiresAt }),
)

// SignOut records until expiresAt that a session has ended, and deletes the records that expired before now.
// It does nothing for a session that is already signed out.
func (l *Ledger) SignOut(ctx context.Context, sessionID string, expiresAt, now model.Time) error {
	_, err := l.findOrCreate(ctx, func(q dialect.Querier) (none struct{}, _ []dialect.Write, _ error) {
		if found, err := readSignedOut(q, sessionID); found || err != nil {
			return none, nil, err
		}
		expired, err := signedOutSessions.readRows(q, withLimit(maxPrunedSessions,
			newQuery("WHERE t.expires_at < ? ORDER BY t.session_id", dialect.Int(now))))
		return none, dropEmptyWrites(
			signedOutSessions.buildWrite(dialect.Insert, Group{}, []*signedOutSession{{sessionID, expiresAt}}),
			signedOutSessions.buildWrite(dialect.Delete, Group{}, expired),
		), err
	})
	return err
}

// IsSignedOut reports whether any node has recorded the end of a session with [Ledger.SignOut].
func (l *Ledger) IsSignedOut(ctx context.Context, sessionID string) (bool, error) {
	return l.readSnapshot(ctx, func(q dialect.Querier) (bool, error) { return readSignedOut(q, sessionID) })
}

func readSignedOut(q dialect.Querier, sessionID string) (bool, error) {
	rows, err := signedOutSessions.readRows(q, newQuery("WHERE t.session_id = ?", dialect.Text(sessionID)))
	return len(rows) > 0, err
}
