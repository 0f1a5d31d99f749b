package httpapi

import (
	"cmp"
	"time"

	"github.com/rondo/rondo/internal/duration"
	"github.com/rondo/rondo/internal/model"
)

// These types are embedded in the inputs of operations. They are exported for huma's reflection.
type (
	// GroupInput holds the group in the path.
	GroupInput struct {
		Group string `path:"group"`
	}
	// ResourceInput holds the name of a resource in the group.
	ResourceInput struct {
		GroupInput
		Name string `path:"name"`
	}
	// PageInput holds the page size of a listing.
	PageInput struct {
		GroupInput
		Limit int `query:"limit" minimum:"1" maximum:"1000" default:"50"`
	}
	// WaitInput holds the long-poll timeout of a request for a task, a batch or a run.
	WaitInput struct {
		Wait string `query:"wait" doc:"Wait up to this duration (at most 1m) for a terminal state before responding."`
	}
)

// deleteInput is the input for deleting a resource that can have dependants.
type deleteInput struct {
	ResourceInput
	Force bool `query:"force" doc:"Delete the resource even if live work or another definition depends on it."`
}

func (in *GroupInput) getGroupName() string { return in.Group }

func (in *WaitInput) parseWaitTimeout() (time.Duration, error) {
	wait, err := duration.Parse(cmp.Or(in.Wait, "0"))
	if err != nil {
		return 0, model.NewFieldError("wait", "%v", err)
	}
	return time.Duration(wait), nil
}
