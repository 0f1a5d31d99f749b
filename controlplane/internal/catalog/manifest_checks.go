package catalog

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/rondo/rondo/internal/model"
)

// The checks in this file depend on the group's current definitions. Package service runs the stateless checks.

// checkFunctionEntries rejects a scene that may not be created, a scene that an operator lists as a function,
// and too many functions. Code may declare a scene as a function, because an operator may have converted it.
func (c *Catalog) checkFunctionEntries(u *ManifestUpdate) error {
	names := map[string]bool{}
	for i, d := range u.Scenes {
		names[d.Name] = true
		if u.Declare && !u.ScenesBefore[i].Scene && !c.functions.mayCreateScene(d.Name) {
			return model.NewSceneNotFoundError(d.Name, c.cycle.GroupState.CreateScenes)
		}
		if model.IsInternalFunction(d.Name) && !u.ScenesBefore[i].Scene {
			err := model.Invalid.Errorf("this function cannot be converted to a scene: the node runs it to deliver messages")
			return model.EntryError{Kind: "scene", Name: d.Name, Err: err}
		}
	}
	for i, d := range u.Functions {
		if names[d.Name] || u.FunctionsBefore[i].Scene && !u.Declare {
			err := model.Invalid.Errorf("it is a scene: list it only under scenes")
			return model.EntryError{Kind: "function", Name: d.Name, Err: err}
		}
		names[d.Name] = true
	}
	return c.functions.checkCapacity(slices.Collect(maps.Keys(names))...)
}

// checkFlowControl rejects an override that has no effect in combination with the lower layers.
func (u *ManifestUpdate) checkFlowControl() error {
	if u.Declare {
		return nil
	}
	rows := slices.Concat(u.FunctionsBefore, u.ScenesBefore)
	for i, d := range model.ListDeclarations(u.Functions, u.Scenes) {
		rows[i].Override, rows[i].Scene = d.Settings, i >= len(u.Functions)
		if err := d.ValidateAgainst(rows[i].ExplicitSettings().FlowControl); err != nil {
			return model.EntryError{Kind: rows[i].Kind(), Name: d.Name, Err: err}
		}
	}
	return nil
}

// checkChannels rejects too many channels or alerts, and an operator's reference to a channel that does not exist.
func (c *Catalog) checkChannels(u *ManifestUpdate) error {
	channels, alertCount := maps.Clone(c.channels), len(c.alerts.ListRules())-len(u.listDeleted("alert"))
	for _, channel := range u.Channels {
		channels[channel.Name] = channel
	}
	checkReference := func(entry EntryName, field, channelName string) error {
		if _, exists := channels[channelName]; exists {
			return nil
		}
		return model.EntryError{Kind: entry.Kind, Name: entry.Name, Err: model.NewFieldError(field,
			"there is no channel %.100q: an admin adds it with `rondo channel set`", channelName)}
	}
	var err error
	for i, rule := range u.Alerts {
		for _, channelName := range rule.Channels {
			err = cmp.Or(err, checkReference(EntryName{"alert", rule.Name}, "channels", channelName))
		}
		if u.AlertsBefore[i].Name == "" {
			alertCount++
		}
	}
	for entry, callback := range iterateCallbacks(&u.Manifest) {
		if channelName, isChannel := strings.CutPrefix(callback, model.ChannelPrefix); isChannel && !u.Declare {
			err = cmp.Or(err, checkReference(entry, "callback", channelName))
		}
	}
	return cmp.Or(err, model.ValidateCount("channels", len(channels)-len(u.listDeleted("channel")), model.MaxChannels),
		model.ValidateCount("alerts", alertCount, model.MaxAlerts))
}

// iterateCallbacks yields each entry of m that can have a callback, with that callback or "".
func iterateCallbacks(m *model.Manifest) iter.Seq2[EntryName, string] {
	return func(yield func(EntryName, string) bool) {
		more := true
		visit := func(kind, name string, callback *string) {
			more = more && yield(EntryName{kind, name}, model.OrZero(callback))
		}
		for i := range m.Functions {
			visit("function", m.Functions[i].Name, m.Functions[i].Callback)
		}
		for i := range m.Scenes {
			visit("scene", m.Scenes[i].Name, m.Scenes[i].Callback)
		}
		for i := range m.Jobs {
			visit("job", m.Jobs[i].Name, m.Jobs[i].Callback)
		}
		for i := range m.Workflows {
			visit("workflow", m.Workflows[i].Name, m.Workflows[i].Callback)
		}
	}
}
