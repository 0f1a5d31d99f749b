package service

import (
	"context"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

// Triggers implements the operations on a group's triggers and connections. [Group.ApplyManifest] sets them.
type Triggers struct{ group *Group }

// NewTriggers returns the operations on the triggers of g.
func NewTriggers(g *Group) Triggers { return Triggers{g} }

// ListTriggers returns the group's triggers, sorted by name.
func (t Triggers) ListTriggers() (documents []api.TriggerDetails) {
	for _, row := range t.group.driver.Catalog().StoredTriggers {
		documents = append(documents, t.buildDocument(&row))
	}
	return documents
}

// GetTrigger returns the trigger with name.
func (t Triggers) GetTrigger(name string) (api.TriggerDetails, error) {
	for _, row := range t.group.driver.Catalog().StoredTriggers {
		if row.Name == name {
			return t.buildDocument(&row), nil
		}
	}
	return api.TriggerDetails{}, model.NewTriggerNotFoundError(name)
}

func (t Triggers) buildDocument(row *model.StoredTrigger) api.TriggerDetails {
	return api.NewTriggerDetails(row, t.group.TriggerMonitors.getStatus(row.Name))
}

// SetTriggerPaused pauses or resumes a trigger. A caller who is not an operator must have declared it.
func (t Triggers) SetTriggerPaused(ctx context.Context, name string, paused bool) error {
	command := &engine.PauseTrigger{Name: name, Caller: GetCaller(ctx), Paused: paused}
	return t.group.executeAudited(ctx, command, &command.Err,
		newPauseEntryBuilder(ctx, "trigger", name, &command.Before.Paused, paused))
}

// DeleteTrigger deletes a trigger, and keeps its tasks. A caller who is not an operator must have declared it.
func (t Triggers) DeleteTrigger(ctx context.Context, name string) error {
	command := &engine.DeleteTrigger{Name: name, Caller: GetCaller(ctx)}
	return t.group.executeAudited(ctx, command, &command.Err, newSingleEntryBuilder(ctx, "delete", "trigger", name,
		func() (before, after *model.MessageTrigger) { return new(command.Deleted.ResolveDefinition()), nil }))
}

// ListConnections returns the group's connections without their secrets, sorted by name.
func (t Triggers) ListConnections() (documents []api.ConnectionSummary) {
	for _, connection := range t.group.driver.Catalog().Connections {
		documents = append(documents, api.NewConnectionSummary(connection))
	}
	return documents
}

// GetConnection returns the connection with name, without its secrets.
func (t Triggers) GetConnection(name string) (api.ConnectionSummary, error) {
	for _, connection := range t.group.driver.Catalog().Connections {
		if connection.Name == name {
			return api.NewConnectionSummary(connection), nil
		}
	}
	return api.ConnectionSummary{}, model.NotFound.Errorf("there is no connection %.100q in this group", name)
}
