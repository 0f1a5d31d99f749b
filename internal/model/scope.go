package model

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// FunctionPatterns is the scope of a token: function names in which * matches any text.
// An empty list matches every function.
type FunctionPatterns []string

// ParseFunctionPatterns parses patterns that are separated by commas or spaces, for a token with the given roles.
func ParseFunctionPatterns(text string, roles Roles) (FunctionPatterns, error) {
	patterns := FunctionPatterns(strings.Fields(strings.ReplaceAll(NormalizeName(text), ",", " ")))
	switch {
	case text == "":
		return nil, nil
	case len(patterns) == 0 || len(patterns) > MaxPatterns:
		return nil, NewFieldError("functions", "there are %d patterns: specify 1 to %d", len(patterns), MaxPatterns)
	case slices.ContainsFunc(roles, func(role Role) bool { return permissionsByRole[role]&PermissionRead != 0 }):
		return nil, NewFieldError("functions", "only a token with the roles submitter and worker can have a scope: "+
			"the roles %s read the whole group", ListRolesWith(PermissionRead))
	}
	for _, pattern := range patterns {
		if ValidateName("function", NormalizeName(strings.ReplaceAll(pattern, "*", "x"))) != nil {
			return nil, NewFieldError("functions",
				"%.120q is not a pattern: write a function name with * for any text, such as billing-*", pattern)
		}
	}
	if err := ValidateSize("sum of the patterns", len(strings.Join(patterns, "")), MaxNameListBytes); err != nil {
		return nil, wrapFieldError("functions", err)
	}
	return patterns, nil
}

func (patterns FunctionPatterns) String() string { return cmp.Or(strings.Join(patterns, ", "), "*") }

// Match reports whether a function is in the scope.
func (patterns FunctionPatterns) Match(function string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, function) // * is the only special character in a valid pattern
		return matched
	})
}

// IsChannel reports whether the tasks of a function are the messages of a channel.
func IsChannel(function string) bool { return strings.HasPrefix(function, ChannelPrefix) }

// NodeOwner is the owner of objects that the node itself or a node's admin token creates. It is not a valid token name.
const NodeOwner = "-"

// Owner returns the owner of the tasks, batches and workers that the caller creates.
func (c Caller) Owner() string {
	if c.Group == "" {
		return NodeOwner
	}
	return c.Name
}

// LacksPermission reports whether the caller is a group's token without the permission p. It is always false for a
// node's admin token and for the node itself.
func (c Caller) LacksPermission(p Permission) bool { return c.Group != "" && !c.HasPermission(p) }

// CheckScope rejects a function that is outside the caller's scope.
func (c Caller) CheckScope(function string) error {
	if c.Functions.Match(function) {
		return nil
	}
	return Forbidden.Errorf("token %s may not use function %.100q: its scope is %s", c.Name, function, c.Functions)
}

// CheckFunction rejects a function whose payloads or settings the caller may not set. The node signs the messages of a
// channel, so only an operator may set their content.
func (c Caller) CheckFunction(function string) error {
	if IsPublishFunction(function) {
		return NewPublishFunctionError(function)
	}
	if IsChannel(function) && c.LacksPermission(PermissionOperate) {
		return Forbidden.Errorf("token %s (%s) may not use %.100q, which is a channel: that requires one of the roles %s",
			c.Name, c.Roles, function, ListRolesWith(PermissionOperate))
	}
	return c.CheckScope(function)
}

// canRun reports whether the caller could receive the function's tasks as a worker.
func (c Caller) canRun(function string) bool {
	return c.HasPermission(PermissionWork) && c.CheckFunction(function) == nil
}

// canRead reports whether the caller may read a task or a batch with the given owner and functions. A row of format 1
// has no owner, and is readable within the caller's scope.
func (c Caller) canRead(owner string, functions ...string) bool {
	return !c.LacksPermission(PermissionRead) || owner == c.Name ||
		owner == "" && slices.ContainsFunc(functions, c.Functions.Match) || slices.ContainsFunc(functions, c.canRun)
}

// CanReadTasksOf reports whether the caller may read every task of function, whoever owns it.
func (c Caller) CanReadTasksOf(function string) bool { return c.canRead(NodeOwner, function) }

// CheckTaskRead rejects a task that the caller does not own and could not run, unless the caller may read the group.
func (c Caller) CheckTaskRead(t *Task) error {
	if c.canRead(t.Owner, t.Function) {
		return nil
	}
	return c.newNotOwnerError("read", "task "+t.ID.String(), PermissionRead)
}

// CheckBatchRead is [Caller.CheckTaskRead] for a batch or a run. A run has no function, so no scope includes it.
func (c Caller) CheckBatchRead(b *Batch) error {
	if c.canRead(b.Owner, append([]string{b.Function}, b.OtherFunctions...)...) {
		return nil
	}
	return c.newNotOwnerError("read", b.Title(), PermissionRead)
}

// CheckCancel rejects the cancellation of a task, a batch or a run that the caller does not own, unless the caller is
// an operator. title identifies the object in the error.
func (c Caller) CheckCancel(owner, title string) error { return c.CheckOwner("cancel", owner, title) }

// CheckOwner is [Caller.CheckCancel] for the action that verb names.
func (c Caller) CheckOwner(verb, owner, title string) error {
	if !c.LacksPermission(PermissionOperate) || owner == c.Name {
		return nil
	}
	return c.newNotOwnerError(verb, title, PermissionOperate)
}

// CheckSignal rejects a signal to a task that the caller does not own and could not run, unless the caller is an
// operator.
func (c Caller) CheckSignal(t *Task) error {
	if !c.LacksPermission(PermissionOperate) || t.Owner == c.Name || c.canRun(t.Function) {
		return nil
	}
	return c.newNotOwnerError("signal", "task "+t.ID.String(), PermissionOperate)
}

func (c Caller) newNotOwnerError(verb, title string, required Permission) error {
	return Forbidden.Errorf("token %s (%s) may not %s %s, which it does not own: that requires one of the roles %s",
		c.Name, c.Roles, verb, title, ListRolesWith(required))
}

// AddDeclarer returns the owners that have declared a job or a trigger, once owner has declared it too. A changed
// declaration has no other declarer. It does not modify declarers.
func AddDeclarer(declarers []string, owner string, isChanged bool) []string {
	const maxDeclarers = 16
	switch {
	case isChanged:
		return []string{owner}
	case slices.Contains(declarers, owner):
		return declarers
	}
	return slices.Concat(declarers[max(0, len(declarers)+1-maxDeclarers):], []string{owner})
}
