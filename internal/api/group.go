package api

import (
	"time"

	"github.com/rondo/rondo/internal/model"
)

// Group is a tenant, with its settings.
type Group struct {
	Name string `json:"name"`
	model.GroupSettings
	Token string `json:"token,omitempty" readOnly:"true" doc:"The group's first token. Only the response that creates the group includes it."`
}

// GroupPatch holds the group settings to change. Omitted fields keep their values.
type GroupPatch struct {
	Disabled     *bool `json:"disabled,omitempty"`
	CreateScenes *bool `json:"createScenes,omitempty"`
}

// UnmarshalJSON rejects unknown fields.
func (p *GroupPatch) UnmarshalJSON(data []byte) error {
	type plain GroupPatch
	return UnmarshalStrict(data, (*plain)(p))
}

// Token is a bearer credential that grants the permissions of its roles in one group.
type Token struct {
	Name      string                 `json:"name"`
	Group     string                 `json:"group"`
	Roles     model.Roles            `json:"roles"`
	Functions model.FunctionPatterns `json:"functions,omitempty" doc:"Patterns of the functions that the token may use. Empty means all functions."`
	CreatedAt time.Time              `json:"createdAt"`
	Token     string                 `json:"token,omitempty" doc:"The secret. Only the response that creates the token includes it."`
}
