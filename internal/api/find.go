package api

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"
)

// FindResult has what a text identifies in a group.
type FindResult struct {
	Matches   []Match      `json:"matches" doc:"The exact matches, followed by the others. Matches of one kind are adjacent."`
	Truncated []Match      `json:"truncated,omitempty" doc:"For each kind and field with more than 10 matches, the kind, the field and the value to list them by."`
	Unscanned *TaskScanEnd `json:"unscanned,omitempty" doc:"Set if older tasks have not been searched for the idempotent id."`
}

// NeedsScanWarning reports whether a user should be told about r.Unscanned. That is not so if only definitions and
// workers have matched, because the text is then most likely a name and not an idempotent id.
func (r *FindResult) NeedsScanWarning() bool {
	isWork := func(m Match) bool { return m.Field != MatchByName && m.Field != MatchByText }
	return r.Unscanned != nil && (len(r.Matches) == 0 || slices.ContainsFunc(r.Matches, isWork))
}

// The values of [Match.Field].
const (
	MatchByID           = "id"
	MatchByName         = "name"
	MatchByBizNo        = "bizNo"
	MatchByIdempotentID = "idempotentId"
	MatchByText         = "search"
)

// Match is one object that a search has found.
type Match struct {
	Kind        string    `json:"kind" enum:"task,batch,run,job,workflow,function,scene,trigger,alert,channel,connection,worker"`
	Name        string    `json:"name,omitempty" doc:"The name, or the id of a task, a batch, a run or a worker."`
	Field       string    `json:"field" enum:"id,name,bizNo,idempotentId,search" doc:"The field that equals the text. search means that the text is part of the name, the description or a label."`
	Value       string    `json:"value" doc:"The form of the text that has matched."`
	State       string    `json:"state,omitempty"`
	Description string    `json:"description,omitempty" doc:"The function of a task, the job of a batch, the workflow of a run, or the description of a definition."`
	CreatedAt   time.Time `json:"createdAt,omitzero"`
}

// IsExact reports whether the text equals a field of the object.
func (m Match) IsExact() bool { return m.Field != MatchByText }

// TaskScanEnd is where the search for an idempotent id has stopped. Tasks that still hold their id, and those of
// scenes, are found regardless of their age.
type TaskScanEnd struct {
	IdempotentID string `json:"idempotentId"`
	Cursor       string `json:"cursor" doc:"The cursor with which a listing of tasks continues the search."`
}

// Find returns the objects that have text as their id, name, business number or idempotent id, and the definitions that
// contain it.
func (c SearchClient) Find(ctx context.Context, text string) (FindResult, error) {
	return c.client.callGroup[FindResult](ctx, http.MethodGet, "/find", url.Values{"text": {text}}, nil)
}
