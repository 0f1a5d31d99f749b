package api

import (
	"encoding/json"

	"github.com/rondo/rondo/internal/model"
)

// Function is a function or a scene, with its effective settings and the layers that they are merged from.
type Function struct {
	Name       string          `json:"name"`
	Scene      bool            `json:"scene"`
	Registered bool            `json:"registered" doc:"True if any worker has ever registered a handler for it."`
	Paused     bool            `json:"paused"`
	Settings   model.Settings  `json:"settings" doc:"The effective values. An override has precedence over a declared value, then the default applies."`
	Declared   model.Settings  `json:"declared"`
	Reported   model.Settings  `json:"reported,omitzero" doc:"Settings from code that only reports to the scene. They apply where no other layer has a value."`
	Override   model.Settings  `json:"override"`
	Status     *FunctionStatus `json:"status,omitempty" doc:"Set in a listing that has withStatus or is sorted by a count."`

	Revision string `json:"revision" doc:"Changes when override or paused changes. Send it with an update to detect a conflict."`
	Warning  string `json:"warning,omitempty" doc:"Set in the response to an update that was saved but refers to an unknown name."`
}

// NewFunction returns the document for f.
func NewFunction(f *model.Function) Function {
	return Function{
		Name: f.Name, Scene: f.Scene, Registered: f.Registered, Paused: f.Paused, Revision: f.Revision(),
		Settings: f.EffectiveSettings(), Declared: f.Declared, Reported: f.Reported, Override: f.Override,
	}
}

// UnmarshalJSON decodes f so that its URL stays visible in output if the node has disclosed it.
func (f *Function) UnmarshalJSON(data []byte) error {
	type plain Function
	err := json.Unmarshal(data, (*plain)(f))
	f.Settings.NormalizeService()
	f.Override.NormalizeService()
	return err
}

// FunctionPatch holds the overrides to change in a function or a scene. Omitted fields keep their values.
type FunctionPatch struct {
	model.Settings
	Paused   *bool   `json:"paused,omitempty"`
	Revision *string `json:"revision,omitempty" doc:"The expected current revision. A mismatch returns status 409."`
}

// UnmarshalJSON rejects unknown fields.
func (p *FunctionPatch) UnmarshalJSON(data []byte) error {
	type plain FunctionPatch
	return UnmarshalStrict(data, (*plain)(p))
}

// Alert is an alert rule with its revision.
type Alert struct {
	model.AlertRule
	Revision string `json:"revision" doc:"Changes when the rule changes. Send it with an update to detect a conflict."`
}

// ChannelSummary is a channel without its credentials. OpenAPI schemas are named after Go types, so its name must
// differ from [model.Channel], which manifests contain.
type ChannelSummary struct {
	Name string   `json:"name"`
	Type string   `json:"type"`
	Host string   `json:"host"`
	To   []string `json:"to,omitempty"`
}

// NewChannelSummary returns the document for c.
func NewChannelSummary(c model.Channel) ChannelSummary {
	return ChannelSummary{Name: c.Name, Type: string(c.Type), Host: c.Origin(), To: c.To}
}

// DeletedResource identifies the resource that a request deleted.
type DeletedResource struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}
