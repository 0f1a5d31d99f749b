package service

import (
	"github.com/rondo/rondo/controlplane/internal/catalog"
	"github.com/rondo/rondo/internal/model"
)

// newPrecondition returns the precondition that the only definition in m has revision. If revision is empty, it returns
// the zero precondition, which always holds.
func newPrecondition(m *model.Manifest, revision string) (catalog.Precondition, error) {
	if revision == "" {
		return catalog.Precondition{}, nil
	}
	precondition := catalog.Precondition{Revision: revision}
	entryCount := len(m.Functions) + len(m.Scenes) + len(m.Jobs) + len(m.Workflows) + len(m.Alerts) + len(m.Triggers)
	switch {
	case entryCount != 1 || len(m.Channels)+len(m.Connections) > 0:
		return precondition, model.NewFieldError("revision",
			"a revision requires a manifest with exactly one entry: a function, a scene, a job, a workflow, "+
				"a trigger or an alert")
	case len(m.Functions) > 0:
		precondition.Kind, precondition.Name = "function", m.Functions[0].Name
	case len(m.Scenes) > 0:
		precondition.Kind, precondition.Name = "scene", m.Scenes[0].Name
	case len(m.Jobs) > 0:
		precondition.Kind, precondition.Name = "job", m.Jobs[0].Name
	case len(m.Workflows) > 0:
		precondition.Kind, precondition.Name = "workflow", m.Workflows[0].Name
	case len(m.Triggers) > 0:
		precondition.Kind, precondition.Name = "trigger", m.Triggers[0].Name
	default:
		precondition.Kind, precondition.Name = "alert", m.Alerts[0].Name
	}
	return precondition, nil
}
