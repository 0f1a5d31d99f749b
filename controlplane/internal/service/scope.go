package service

import (
	"cmp"
	"slices"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
)

// authorizeJoin rejects a worker that would receive tasks which its token may not read.
func authorizeJoin(caller model.Caller, join *engine.JoinWorker) error {
	isChannel := func(d model.Declaration) bool { return model.IsChannel(d.Name) }
	if caller.Group != "" && slices.ContainsFunc(model.ListDeclarations(join.Functions, join.Scenes), isChannel) {
		return model.Forbidden.Errorf("token %s may not run the tasks of a channel: only the node does", caller.Name)
	}
	return authorizeDeclarations(caller, &model.Manifest{Functions: join.Functions, Scenes: join.Scenes})
}

// authorizeDeclarations rejects declared settings that refer to functions outside the caller's scope. The engine checks
// the functions that jobs and workflows run, because those also depend on the operator's overrides.
func authorizeDeclarations(caller model.Caller, m *model.Manifest) (err error) {
	for _, d := range model.ListDeclarations(m.Functions, m.Scenes) {
		err = cmp.Or(err, caller.CheckFunction(d.Name), authorizeCallback(caller, d.Callback),
			authorizeSubscriptions(caller, d.Subscribe), authorizePublish(caller, model.OrZero(d.Publish)))
	}
	for i := range m.Jobs {
		err = cmp.Or(err, authorizeCallback(caller, m.Jobs[i].Callback))
	}
	for _, w := range m.Workflows {
		err = cmp.Or(err, authorizeCallback(caller, w.Callback))
	}
	return err
}

// authorizeCallback rejects a callback function outside the caller's scope. Any channel is allowed, because the node,
// not the caller, composes a callback's message.
func authorizeCallback(caller model.Caller, callback *string) error {
	if name := model.OrZero(callback); name != "" && !model.IsChannel(name) {
		return caller.CheckScope(name)
	}
	return nil
}

// authorizePublish rejects a declared publish setting that would exceed the caller's own permissions. A trigger on the
// subject can start any function, and a connection publishes with an admin's credentials.
func authorizePublish(caller model.Caller, setting model.Publish) error {
	var restriction string
	switch {
	case !setting.IsEnabled() || !caller.LacksPermission(model.PermissionOperate):
		return nil
	case setting.Connection != "":
		restriction = "may not declare the setting publish with a connection"
	case len(caller.Functions) > 0:
		restriction = "has a scope, so it may not declare the setting publish"
	default:
		return nil
	}
	return model.Forbidden.Errorf("token %s (%s) %s: remove it from the code, and have an operator set it in a manifest "+
		"or with `rondo function set`", caller.Name, caller.Roles, restriction)
}

// authorizeSubscriptions restricts a scoped token to the completion events of tasks of functions in its scope, because
// a subscriber receives their payloads and results.
func authorizeSubscriptions(caller model.Caller, patterns []string) error {
	for _, pattern := range patterns {
		kind, name, _ := model.SplitPattern(pattern)
		isInScope := slices.Contains([]string{"task", "retry", "callback"}, kind) && name != "*" &&
			caller.Functions.Match(name)
		if len(caller.Functions) > 0 && !isInScope {
			return model.Forbidden.Errorf("token %s may not subscribe to %q: with a scope, a pattern must have the kind "+
				"task, retry or callback and the name of a function in that scope", caller.Name, pattern)
		}
	}
	return nil
}
