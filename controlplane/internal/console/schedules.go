package console

import (
	"fmt"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

// scheduleKind contains the differences between jobs and workflows for the handlers that they share.
type scheduleKind struct {
	model.JobRef
	// inputLabel labels the JSON input field of a manual trigger.
	inputLabel string
	trigger    func(r *request, name string, trigger api.TriggerRequest) (id string, err error)
	// countPage returns the number of firings of name in state on the page at cursor, and the cursor of the next page.
	countPage func(r *request, name, state, cursor string) (count int, next string, err error)
}

func (c *console) registerScheduleRoutes() {
	c.registerGet("/jobs", showJobList)
	c.registerGet("/workflows", showWorkflowList)
	c.registerDefinitionRoutes()
	scheduleKind{
		inputLabel: "Arguments",
		trigger: func(r *request, name string, trigger api.TriggerRequest) (string, error) {
			b, err := r.api.TriggerJob(r.ctx, name, trigger)
			return b.ID, err
		},
		countPage: func(r *request, name, state, cursor string) (int, string, error) {
			list, err := r.api.ListBatches(r.ctx, api.FiringFilter{Name: name, State: state}, cursor, api.MaxPageSize)
			return len(list.Items), list.Next, err
		},
	}.registerRoutes(c)
	scheduleKind{
		Workflow: true, inputLabel: "Context",
		trigger: func(r *request, name string, trigger api.TriggerRequest) (string, error) {
			run, err := r.api.TriggerWorkflow(r.ctx, name, trigger)
			return run.ID, err
		},
		countPage: func(r *request, name, state, cursor string) (int, string, error) {
			list, err := r.api.ListRuns(r.ctx, api.FiringFilter{Name: name, State: state}, cursor, api.MaxPageSize)
			return len(list.Items), list.Next, err
		},
	}.registerRoutes(c)
}

// registerPauseRoutes registers the actions that pause and resume a job, a workflow or a trigger.
func (c *console) registerPauseRoutes(kind string) {
	section := pluralizeNoun(kind)
	for verb, paused := range pausedByAction {
		c.registerPost("/"+section+"/{name}/"+verb, func(r *request) (*page, error) {
			name := r.PathValue("name")
			_, err := r.api.SetPaused[struct{}](r.ctx, kind, name, paused)
			message := fmt.Sprintf("The %s %s was %sd.", kind, name, verb)
			return r.redirectWithMessage(r.buildPath(section, name), message, err)
		})
	}
}

func (s scheduleKind) registerRoutes(c *console) {
	section := pluralizeNoun(s.Kind())
	itemPath := "/" + section + "/{name}"
	c.registerPauseRoutes(s.Kind())
	c.registerConfirmedAction(itemPath+"/trigger", func(r *request) (confirmation, error) {
		name := r.PathValue("name")
		const help = "A date such as 2030-01-31, to rerun a past day. The default is now."
		return confirmation{
			Title:            "Trigger " + name,
			SubmitLabel:      "Trigger now",
			Section:          section,
			BackURL:          r.buildPath(section, name),
			isNonDestructive: true,
			Fields: []field{
				{
					Name:  "input",
					Label: s.inputLabel,
					Kind:  "textarea",
					Help:  "JSON. Leave it empty to use the " + s.Kind() + "'s default.",
				},
				{Name: "for", Label: "Scheduled time", Kind: "text", Help: help},
				{
					Name:  "idempotentId",
					Label: "Idempotent id",
					Kind:  "text",
					Help:  "A trigger starts nothing while another firing has this id.",
				},
				{
					Name:  "bizNo",
					Label: "Business number",
					Kind:  "text",
					Help:  "A searchable reference for the firing and its tasks.",
				},
			},
		}, nil
	}, func(r *request) (*page, error) {
		r.deduplicateInLedger()
		id, err := s.trigger(r, r.PathValue("name"), api.TriggerRequest{
			Args: []byte(r.getFormValue("input")), ScheduledAt: r.getFormValue("for"),
			IdempotentID: r.getFormValue("idempotentId"), BizNo: r.getFormValue("bizNo"),
		})
		return r.redirectWithMessage(r.buildPath(pluralizeNoun(s.FiringKind()), id), "", err)
	})
	c.registerConfirmedAction(itemPath+"/delete", func(r *request) (confirmation, error) {
		name := r.PathValue("name")
		count, err := s.countUnfinished(r, name)
		return confirmation{
			Title:       fmt.Sprintf("Delete the %s %s?", s.Kind(), name),
			SubmitLabel: "Delete 1 " + s.Kind(),
			Section:     section,
			BackURL:     r.buildPath(section, name),
			Text:        "Its history is retained. If code declares it again, it is recreated without its overrides.",
			Fields: []field{newForceField(fmt.Sprintf("This cancels %s and stops the running handlers.",
				formatCount(count, "unfinished "+s.FiringKind())))},
		}, err
	}, newDeleteHandler(s.Kind()))
}

func (s scheduleKind) countUnfinished(r *request, name string) (total int, _ error) {
	for _, state := range []string{"waiting", "running"} {
		for cursor, hasMore := "", true; hasMore; hasMore = cursor != "" {
			count, next, err := s.countPage(r, name, state, cursor)
			if err != nil {
				return 0, err
			}
			total, cursor = total+count, next
		}
	}
	return total, nil
}
