package ledger

import (
	"context"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
)

var tokens = defineTable(
	dialect.TableDefinition{
		Name: "rondo_token", PrimaryKey: []string{"group_no", "name"}, UniqueKey: []string{"token_hash"},
	},
	newGroupColumn[model.Token](),
	newTextColumn("name", maxIdentifierBytes, func(t *model.Token) *string { return &t.Name }),
	newTextColumn("token_hash", maxIdentifierBytes, func(t *model.Token) *string { return &t.Hash }).notNull(),
	newNameListColumn("roles", maxIdentifierBytes,
		func(t *model.Token) *[]model.Role { return (*[]model.Role)(&t.Roles) }).notNull(),
	newIntColumn("created_at", func(t *model.Token) *model.Time { return &t.CreatedAt }),
	newNameListColumn("function_patterns", maxTextBytes,
		func(t *model.Token) *[]string { return (*[]string)(&t.Functions) }).addedIn(2),
)

// ListTokens returns the tokens of g in name order.
func (l *Ledger) ListTokens(ctx context.Context, g Group) ([]*model.Token, error) {
	return l.readSnapshot(ctx, func(q dialect.Querier) ([]*model.Token, error) {
		return tokens.readRows(q, selectByName(g))
	})
}

// GetCallersByHash returns, for the tokens of all groups, a map from the token's hash to the caller it authenticates.
func (l *Ledger) GetCallersByHash(ctx context.Context) (map[string]model.Caller, error) {
	query := newQuery("SELECT t.token_hash, t.name, t.roles, g.name, t.function_patterns " +
		"FROM rondo_token t JOIN rondo_group g ON g.group_no = t.group_no")
	return l.readClusterState(ctx, func(q dialect.Querier) (map[string]model.Caller, error) {
		callers := map[string]model.Caller{}
		return callers, q.Query(query, func(row dialect.Row) bool {
			callers[row.Text(0)] = model.Caller{
				Name: row.Text(1), Roles: splitNames[model.Role](row.Text(2)),
				Group: row.Text(3), Functions: splitNames[string](row.Text(4)),
			}
			return true
		})
	})
}

// AddToken stores token and the audit entry. It fails if g already has a token with that name.
func (l *Ledger) AddToken(ctx context.Context, g Group, token *model.Token, entry *model.AuditEntry) error {
	return l.commitAudited(ctx, g, entry, tokens.buildWrite(dialect.Insert, g, []*model.Token{token}))
}

// DeleteToken deletes the token of g with the given name, if there is one, and stores the audit entry.
func (l *Ledger) DeleteToken(ctx context.Context, g Group, name string, entry *model.AuditEntry) error {
	return l.commitAudited(ctx, g, entry, tokens.buildWrite(dialect.Delete, g, []*model.Token{{Name: name}}))
}
