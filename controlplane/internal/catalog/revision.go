package catalog

import (
	"github.com/rondo/rondo/internal/model"
)

// Precondition is the revision that a definition must have for a change to be applied.
type Precondition struct {
	// Kind is function, scene, job, workflow, trigger or alert.
	Kind, Name string
	// Revision may be [model.NoRevision] or [model.AnyRevision]. If it is empty, there is no precondition.
	Revision string
}

// CheckPrecondition returns a conflict if p does not hold.
func (c *Catalog) CheckPrecondition(p Precondition) error {
	if p.Revision == "" {
		return nil
	}
	switch current := c.getRevision(p.Kind, p.Name); {
	case current == p.Revision, current != model.NoRevision && p.Revision == model.AnyRevision:
		return nil
	case current == model.NoRevision:
		return model.Conflict.Errorf("%s %s does not exist, so revision %.40q does not match and nothing was changed: "+
			"create it again if it is still needed", p.Kind, p.Name, p.Revision)
	case p.Revision == model.NoRevision:
		return model.Conflict.Errorf("%s %s already exists, and nothing was changed: read it, and repeat the change "+
			"with its revision", p.Kind, p.Name)
	default:
		return model.Conflict.Errorf("%s %s has changed since revision %.40q, and nothing was changed: read it again, "+
			"and repeat the change with its current revision", p.Kind, p.Name, p.Revision)
	}
}

// getRevision returns [model.NoRevision] if the definition does not exist.
func (c *Catalog) getRevision(kind, name string) string {
	switch kind {
	case "function", "scene":
		if f := c.functions.FindStored(name); f != nil {
			return f.Revision()
		}
	case "job", "workflow":
		if j := c.jobs.FindJob(model.JobRef{Workflow: kind == "workflow", Name: name}); j != nil {
			return j.Revision()
		}
	case "trigger":
		if row, found := c.triggers[name]; found {
			return row.Revision()
		}
	case "alert":
		if rule, found := c.alerts.FindRule(name); found {
			return rule.Revision()
		}
	}
	return model.NoRevision
}
