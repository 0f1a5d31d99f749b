package catalog

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/rondo/rondo/internal/model"
)

// EntryName identifies an entry of a manifest.
type EntryName struct{ Kind, Name string }

// FindWarnings reports the entries of m with an unused time zone, or with a reference to a name that is neither in
// the group nor in m. Such an entry is still saved, because a worker or a declaration may follow.
//
// isDeclared is true if m comes from code. The function of a job is then not checked: code refers to it by its
// definition, and declares the job before the worker registers the function.
func (c *Catalog) FindWarnings(m *model.Manifest, isDeclared bool) map[EntryName]string {
	// Listing the names takes time in proportion to the size of the group, so it is done only when needed.
	getFunctionNames := sync.OnceValue(func() map[string]bool { return c.listFunctionNames(m) })
	getJobNames := sync.OnceValue(func() map[string]bool { return c.listJobNames(m) })
	warnings := map[EntryName]string{}
	checkZone := func(entry EntryName, spec *model.JobSpec) {
		if warning := spec.DescribeUnusedZone(); warning != "" {
			warnings[entry] = warning
		}
	}
	checkFunction := func(entry EntryName, field, name string) {
		isStored := c.functions.FindStored(name) != nil && !model.IsChannel(name)
		if name != "" && !isStored && !getFunctionNames()[name] {
			warnings[entry] = describeUnknownName(field, "function", name, getFunctionNames())
		}
	}
	for i := range m.Jobs {
		entry := EntryName{"job", m.Jobs[i].Name}
		if !isDeclared {
			checkFunction(entry, "function", m.Jobs[i].Function)
		}
		checkZone(entry, &m.Jobs[i].JobSpec)
	}
	for _, w := range m.Workflows {
		checkZone(EntryName{"workflow", w.Name}, new(w.ToJobSpec()))
	}
	for entry, callback := range iterateCallbacks(m) {
		checkFunction(entry, "callback", callback)
	}
	for _, trigger := range m.Triggers {
		checkFunction(EntryName{"trigger", trigger.Name}, "function", trigger.Function)
	}
	for _, rule := range m.Alerts {
		entry := EntryName{"alert", rule.Name}
		checkFunction(entry, "function", rule.Function)
		if rule.Job != "" && !getJobNames()[rule.Job] {
			warnings[entry] = describeUnknownName("job", "job or workflow", rule.Job, getJobNames())
		}
	}
	return warnings
}

// listJobNames returns the names of the jobs and workflows that the group has once m is applied.
func (c *Catalog) listJobNames(m *model.Manifest) map[string]bool {
	names := map[string]bool{}
	for j := range c.jobs.AllJobs() {
		names[j.Ref.Name] = true
	}
	for i := range m.Jobs {
		names[m.Jobs[i].Name] = true
	}
	for _, w := range m.Workflows {
		names[w.Name] = true
	}
	return names
}

// listFunctionNames returns the names of the functions, scenes and channel functions that the group has once m is
// applied.
func (c *Catalog) listFunctionNames(m *model.Manifest) map[string]bool {
	names := map[string]bool{}
	for f := range c.functions.All() {
		if f.IsStored && !model.IsInternalFunction(f.Name) {
			names[f.Name] = true
		}
	}
	for _, d := range model.ListDeclarations(m.Functions, m.Scenes) {
		names[d.Name] = true
	}
	for _, channel := range slices.AppendSeq(slices.Clone(m.Channels), maps.Values(c.channels)) {
		names[channel.FunctionName()] = true
	}
	return names
}

func describeUnknownName(field, kind, name string, knownNames map[string]bool) string {
	warning := fmt.Sprintf("%s: there is no %s %q yet", field, kind, name)
	// The search is linear in knownNames, and a large manifest may have a warning for each entry.
	const maxSearchedNames = 1000
	if len(knownNames) > maxSearchedNames {
		return warning
	}
	if nearest := model.FindNearest(name, slices.Sorted(maps.Keys(knownNames))); nearest != "" {
		warning += fmt.Sprintf(" (the nearest known name is %q)", nearest)
	}
	return warning
}
