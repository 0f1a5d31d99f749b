package api

import (
	"cmp"
	"strings"

	"github.com/rondo/rondo/internal/model"
)

// The definitions with which a run can be resumed.
const (
	OriginalDefinition = "original"
	CurrentDefinition  = "current"
)

// ResumeOptions are the query parameters of a resume.
type ResumeOptions struct {
	Definition string `query:"definition" doc:"original (the default) keeps the run's own steps. current takes the workflow's current steps, matched by name."`
	Force      bool   `query:"force" doc:"Continue with the ordinary steps although failure steps have run."`
}

// Parse returns the options, or an error for an unknown definition.
func (o ResumeOptions) Parse() (model.ResumeOptions, error) {
	err := model.ValidateChoice(cmp.Or(o.Definition, OriginalDefinition), []string{OriginalDefinition, CurrentDefinition})
	if err != nil {
		return model.ResumeOptions{}, model.NewFieldError("definition", "%v", err)
	}
	return model.ResumeOptions{UseCurrentDefinition: o.Definition == CurrentDefinition, Force: o.Force}, nil
}

// ResumeResult describes what a resume has done. Its lists contain names of steps.
type ResumeResult struct {
	Definition       string `json:"definition" enum:"original,current" doc:"The definition that the run uses."`
	Outdated         bool   `json:"outdated,omitempty" doc:"True if the run keeps steps that differ from the workflow's current ones."`
	FailureStepsOnly bool   `json:"failureStepsOnly,omitempty" doc:"True if only failure steps are repeated, so that the run ends as failed again."`

	Added   []string `json:"added,omitempty"`
	Changed []string `json:"changed,omitempty"`
	Removed []string `json:"removed,omitempty"`
	Kept    []string `json:"kept,omitempty" doc:"Steps that have changed, but had already run and are not repeated."`
	Skipped []string `json:"skipped,omitempty" doc:"Steps that do not run, because a later step had already run."`
}

// NewResumeResult returns the document for outcome.
func NewResumeResult(outcome *model.ResumeOutcome) *ResumeResult {
	result := &ResumeResult{
		Definition: OriginalDefinition, Outdated: outcome.IsOutdated, FailureStepsOnly: outcome.IsHandlingFailure,
		Added: outcome.Added, Changed: outcome.Changed, Removed: outcome.Removed,
		Kept: outcome.Kept, Skipped: outcome.Skipped,
	}
	if outcome.UsesCurrentDefinition {
		result.Definition = CurrentDefinition
	}
	return result
}

// Describe returns r as sentences.
func (r *ResumeResult) Describe() string {
	text := "It uses its original definition, which equals the current one."
	if r.Outdated {
		text = "It uses its original definition, which differs from the current one."
	} else if r.Definition == CurrentDefinition {
		text = "It uses the current definition."
	}
	for _, list := range []struct {
		label string
		names []string
	}{
		{"Added", r.Added}, {"Changed", r.Changed}, {"Removed", r.Removed},
		{"Changed, but already run", r.Kept}, {"Skipped, because a later step has run", r.Skipped},
	} {
		if len(list.names) > 0 {
			text += " " + list.label + ": " + strings.Join(list.names, ", ") + "."
		}
	}
	if r.FailureStepsOnly {
		text += " Only its failure steps are repeated, so it ends as failed again."
	}
	return text
}
