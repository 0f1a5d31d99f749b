package service

import (
	"context"
	"maps"
	"math/rand/v2"
	"reflect"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/wallclock"
)

// This file builds audit entries. Submits, failure reports, and triggers and signals by tokens without the
// operate permission are not audited. No entry contains a payload.

// newAuditEntry returns an entry for the caller's change of a resource from before to after. Either may be nil.
func newAuditEntry[T any](ctx context.Context, action, kind, name string, before, after *T) *model.AuditEntry {
	encode := func(value *T) []byte {
		if value == nil {
			return nil
		}
		return api.MustEncodeJSON(value)
	}
	actor := getCredentials(ctx)
	return &model.AuditEntry{
		QueuePosition: model.QueuePosition{At: wallclock.Now(), ID: model.TaskID(rand.Int64())},
		Actor:         actor.AuditName(), Transport: actor.transport,
		Action: action, Kind: kind, Name: name, Before: encode(before), After: encode(after),
	}
}

// auditedState is the Before or After value of an entry about a batch or a run.
type auditedState struct {
	State string `json:"state"`
}

// executeAudited is [Group.executeCommand] with an audit trail: if the command succeeds, the result of buildEntries is
// committed in the same transaction. Nothing is audited if buildEntries is nil or the operation is internal.
func (g *Group) executeAudited(
	ctx context.Context, command engine.Command, commandErr *error, buildEntries func() []*model.AuditEntry,
) error {
	before := g.driver.Catalog()
	err := g.executeCommand(ctx, newAuditedCommand(ctx, command, commandErr, buildEntries), commandErr)
	if after := g.driver.Catalog(); after != before && !maps.Equal(before.Bindings, after.Bindings) {
		g.waitForExecutors(ctx)
	}
	return err
}

// newAuditedCommand returns the command that [Group.executeAudited] runs.
func newAuditedCommand(
	ctx context.Context, command engine.Command, commandErr *error, buildEntries func() []*model.AuditEntry,
) engine.Command {
	if getCredentials(ctx).transport == "" || buildEntries == nil {
		return command
	}
	return engine.Audited{Command: command, Entries: func() []*model.AuditEntry {
		if *commandErr != nil {
			return nil
		}
		return buildEntries()
	}}
}

// newSingleEntryBuilder returns a buildEntries function for [Group.executeAudited] that builds exactly one entry.
// getValues is called after the command has been applied.
func newSingleEntryBuilder[T any](
	ctx context.Context, action, kind, name string, getValues func() (before, after *T),
) func() []*model.AuditEntry {
	return func() []*model.AuditEntry {
		before, after := getValues()
		return []*model.AuditEntry{newAuditEntry(ctx, action, kind, name, before, after)}
	}
}

// These are the audited actions on a definition. actionDeclare changes the layer that code declares, and the others
// change the operator's overrides.
const (
	actionCreate    = "create"
	actionConfigure = "configure"
	actionDeclare   = "declare"
)

// addDefinitionEntry appends the entry for a changed definition to entries. before is nil if the definition is new.
// It returns the entry, or nil if before and after are equal.
func addDefinitionEntry[T any](
	ctx context.Context, entries *[]*model.AuditEntry, action, kind, name string, before, after *T,
) *model.AuditEntry {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	if before == nil && action == actionConfigure {
		action = actionCreate
	}
	entry := newAuditEntry(ctx, action, kind, name, before, after)
	*entries = append(*entries, entry)
	return entry
}

func toPointerIf[T any](exists bool, value T) *T {
	if !exists {
		return nil
	}
	return &value
}

// newPauseEntryBuilder is [newSingleEntryBuilder] for a pause or a resume. wasPaused is read after the command has
// been applied.
func newPauseEntryBuilder(
	ctx context.Context, kind, name string, wasPaused *bool, paused bool,
) func() []*model.AuditEntry {
	type pause struct {
		Paused bool `json:"paused"`
	}
	action := "resume"
	if paused {
		action = "pause"
	}
	return newSingleEntryBuilder(ctx, action, kind, name,
		func() (before, after *pause) { return &pause{*wasPaused}, &pause{paused} })
}

// redactConnection returns a connection without its secrets, or nil for the zero connection.
func redactConnection(connection model.Connection) *api.ConnectionSummary {
	return toPointerIf(connection.Name != "", api.NewConnectionSummary(connection))
}

// redactChannel returns a channel without its credentials, or nil for the zero channel.
func redactChannel(channel model.Channel) *api.ChannelSummary {
	return toPointerIf(channel.Name != "", api.NewChannelSummary(channel))
}
