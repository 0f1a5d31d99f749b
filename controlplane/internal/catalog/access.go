package catalog

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers/jobs"
)

// listReachableFunctions returns the functions to which a job with spec, or the steps of a workflow, give payloads.
// pendingSpecs has definitions that take precedence over the stored ones, and may be nil.
func (c *Catalog) listReachableFunctions(spec *model.JobSpec, pendingSpecs map[model.JobRef]*model.JobSpec) []string {
	functions := []string{spec.Function, spec.Reduce}
	for _, s := range spec.Steps {
		functions = append(functions, s.Function)
		ref := model.JobRef{Name: s.Job}
		if pending := pendingSpecs[ref]; pending != nil {
			functions = append(functions, pending.Function, pending.Reduce)
		} else if stored := c.jobs.FindJob(ref); stored != nil {
			functions = append(functions, stored.Spec.Function, stored.Spec.Reduce)
		}
	}
	return slices.DeleteFunc(functions, func(name string) bool { return name == "" })
}

// CheckTriggerAccess rejects a trigger of a job with spec that would run a function outside the scope of caller,
// or send the caller's own arguments on a channel.
func (c *Catalog) CheckTriggerAccess(caller model.Caller, spec *model.JobSpec, hasArgs bool) error {
	if !caller.LacksPermission(model.PermissionOperate) {
		return nil
	}
	var err error
	for _, function := range c.listReachableFunctions(spec, nil) {
		if !model.IsChannel(function) {
			err = cmp.Or(err, caller.CheckScope(function))
		}
	}
	argsReceivers := []string{spec.Function, spec.Reduce}
	for _, s := range spec.Steps {
		if s.Args == nil && s.Input == "" { // its payload is the run's context
			argsReceivers = append(argsReceivers, s.Function)
		}
	}
	if i := slices.IndexFunc(argsReceivers, model.IsChannel); i >= 0 && hasArgs {
		err = cmp.Or(err, caller.CheckFunction(argsReceivers[i]))
	}
	return err
}

// checkJobAccess rejects a change to a job that uses, before or after it, a function that caller may not use.
func (c *Catalog) checkJobAccess(caller model.Caller, changes []jobs.Change) error {
	if !caller.LacksPermission(model.PermissionOperate) {
		return nil
	}
	pendingSpecs := make(map[model.JobRef]*model.JobSpec, len(changes))
	for i := range changes {
		pendingSpecs[changes[i].After.Ref] = changes[i].NewSpec()
	}
	for i := range changes {
		change, ref := &changes[i], changes[i].After.Ref
		if change.NewSpec() == nil {
			continue
		}
		functions := c.listReachableFunctions(change.NewSpec(), pendingSpecs)
		if stored := c.jobs.FindJob(ref); stored != nil {
			functions = append(functions, c.listReachableFunctions(stored.Spec, nil)...)
			if reflect.DeepEqual(stored.Declared, change.After.Declared) {
				// Only DeclaredBy changes, and an operator's override may have added a channel.
				functions = slices.DeleteFunc(functions, model.IsChannel)
			}
		}
		for _, function := range functions {
			if err := caller.CheckFunction(function); err != nil {
				return model.EntryError{Kind: ref.Kind(), Name: ref.Name, Err: err}
			}
		}
	}
	return nil
}
