package catalog

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/rondo/rondo/internal/model"
)

// checkTriggerChangeAccess rejects a declaration that would give messages to a function which caller may not use, or
// give caller messages that it could not otherwise read.
func checkTriggerChangeAccess(caller model.Caller, change *TriggerChange) error {
	if !caller.LacksPermission(model.PermissionOperate) {
		return nil
	}
	declared := change.After.Declared
	if reflect.DeepEqual(change.Before.Declared, declared) {
		// Only DeclaredBy changes. A program must be able to restart after an operator has overridden its trigger.
		return caller.CheckFunction(declared.Function)
	}
	effective := change.After.ResolveDefinition()
	err := cmp.Or(caller.CheckFunction(declared.Function), caller.CheckFunction(effective.Function))
	if change.Before.Name != "" {
		err = cmp.Or(err, caller.CheckFunction(change.Before.ResolveDefinition().Function))
	}
	return cmp.Or(err, checkSourceAccess(caller, &change.After))
}

// checkSourceAccess lets caller declare a subject of the embedded broker if it has no scope, because it can then run
// every function of the group. Any other source must be the one in the operator's layer of the same trigger: a scope
// says nothing about subjects, and a connection's credentials may reach streams that are not meant for the group.
func checkSourceAccess(caller model.Caller, row *model.StoredTrigger) error {
	getSource := func(t model.MessageTrigger) [4]string {
		return [...]string{t.Connection, t.Stream, t.Subject, cmp.Or(t.Start, model.StartAll)}
	}
	isOutside := row.Declared.Stream != "" || row.ResolveDefinition().Stream != ""
	if !isOutside && len(caller.Functions) == 0 || getSource(*row.Declared) == getSource(model.OrZero(row.Override)) {
		return nil
	}
	restriction, fields := "has a scope, so it may not choose the messages that it receives", "subject"
	if isOutside {
		restriction, fields = "may not choose the messages of an outside stream", "connection, stream, subject and start"
	}
	return model.Forbidden.Errorf("token %s (%s) %s: an operator must first set trigger %s with the same %s, "+
		"in a manifest or with `rondo trigger set`", caller.Name, caller.Roles, restriction, row.Name, fields)
}

func isPausedByOperator(row *model.StoredTrigger) bool { return row.Paused && !row.PausedByDeclarer }

// findManageableTrigger returns the trigger with name if caller is an operator, or has declared the trigger.
// overrulesOperator reports whether the intended change would undo an operator's decision, which a declarer may not do.
func (c *Catalog) findManageableTrigger(
	name string, caller model.Caller, overrulesOperator func(*model.StoredTrigger) bool,
) (model.StoredTrigger, error) {
	row, exists := c.triggers[name]
	var reason string
	switch {
	case !exists:
		return row, model.NewTriggerNotFoundError(name)
	case !caller.LacksPermission(model.PermissionOperate):
		return row, nil
	case !slices.Contains(row.DeclaredBy, caller.Owner()):
		reason = "it has not declared"
	case row.Override != nil && row.Override.Function != "":
		reason = "an operator has defined"
	case overrulesOperator(&row):
		reason = "an operator has paused or overridden"
	default:
		return row, nil
	}
	return row, model.Forbidden.Errorf("token %s (%s) may not change trigger %s, which %s: "+
		"that requires one of the roles %s",
		caller.Name, caller.Roles, name, reason, model.ListRolesWith(model.PermissionOperate))
}
