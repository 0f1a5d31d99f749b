package ledgertest

import (
	"encoding/json"
	"math"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

func checkAdminDataRoundTrips(f *fixture) {
	var c ledger.Changes
	channel := model.Channel{
		Name: "c",
		Type: model.ChannelEmail,
		URL:  model.NewSecret("smtp://host"),
		To:   []string{"a@example.com"},
	}
	alert := model.Alert{
		Rule: model.AlertRule{Name: "a", Threshold: new(0)}, SentAt: 1, PendingFindings: model.Findings{Since: 2, Count: 3},
	}
	c.Channels = ledger.DocumentChanges[model.Channel]{"c": &channel, "d": {Name: "d"}}
	c.Alerts = ledger.DocumentChanges[model.Alert]{"a": &alert}
	connection := model.Connection{Name: "n", URL: model.NewSecret("nats://host"), Token: model.NewSecret("secret")}
	trigger := model.StoredTrigger{Name: "t", Override: &model.MessageTrigger{Subject: "a.>"}, Paused: true}
	c.Connections.Set("n", &connection)
	c.Triggers.Set("t", &trigger)
	history := model.DeclarationHistory{
		Kind: "job", Name: "j", Records: []model.DeclarationRecord{{Version: "v1", LayerHash: math.MaxUint64}},
		Layers: map[uint64]json.RawMessage{math.MaxUint64: []byte("{}")},
	}
	c.DeclarationHistories.Set("job/j", &history)
	manifest := model.ManifestRecord{ID: "m", Entries: map[model.DefinitionKey]model.Ownership{"job j": {IsDropped: true}}}
	c.Manifests.Set(manifest.GetStorageKey(), &manifest)
	f.commitChanges(&c)
	c.Channels.Set("d", nil)
	f.commitChanges(&c)
	snapshot, other := f.acquireGroup("first").snapshot, f.acquireGroup("second")
	requireEqual(f, []model.Channel{channel}, snapshot.Channels)
	requireEqual(f, []model.Alert{alert}, snapshot.Alerts)
	requireEqual(f, []model.Connection{connection}, snapshot.Connections)
	requireEqual(f, []model.StoredTrigger{trigger}, snapshot.Triggers)
	requireEqual(f, []model.DeclarationHistory{history}, snapshot.DeclarationHistories)
	requireEqual(f, []model.ManifestRecord{manifest}, snapshot.Manifests)
	requireEqual(f, 0, len(other.snapshot.Channels))

	token := &model.Token{Name: "t", Hash: "1", Roles: model.Roles{model.RoleWorker, model.RoleViewer}, CreatedAt: 4}
	token.Functions = model.FunctionPatterns{"a-*", "b"}
	newEntry := func(at model.Time, nonce model.TaskID) *model.AuditEntry {
		return &model.AuditEntry{
			At: at, ID: nonce, Actor: "w", Transport: "v", Action: "a", Kind: "k", Name: "n", After: []byte("1"),
		}
	}
	f.requireNoError(f.ledger.AddToken(f.ctx, f.group, token, newEntry(1, 1)))
	otherToken := &model.Token{Name: "t", Hash: "2", Roles: token.Roles}
	f.requireNoError(f.ledger.AddToken(f.ctx, other.group, otherToken, newEntry(1, 1)))
	f.requireNoError(f.ledger.DeleteToken(f.ctx, other.group, "t", newEntry(1, 2)))
	f.requireNoError(f.ledger.AddAuditEntry(f.ctx, other.group, newEntry(2, 0)))
	filter := ledger.AuditFilter{Before: model.QueuePosition{At: 2}, Limit: 9}
	entries, err := f.ledger.ListAuditEntries(f.ctx, other.group, filter)
	f.requireNoError(err)
	requireEqual(f, []*model.AuditEntry{newEntry(1, 2), newEntry(1, 1)}, entries.Entries)
	requireEqual(f, 2, len(other.loadRows(ledger.ReadSet{AuditBefore: 2}).OldAudit))
	callers, err := f.ledger.GetCallersByHash(f.ctx)
	f.requireNoError(err)
	expectedCaller := model.Caller{Name: "t", Group: "first", Roles: token.Roles, Functions: token.Functions}
	requireEqual(f, map[string]model.Caller{"1": expectedCaller}, callers)
	tokens, err := f.ledger.ListTokens(f.ctx, f.group)
	f.requireNoError(err)
	requireEqual(f, []*model.Token{token}, tokens)
	requireEqual(f, 1, f.countRows("rondo_token"))
}
