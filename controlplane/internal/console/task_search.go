package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/wallclock"
)

// These query parameters select a page of the task list, or continue the search for one.
const (
	// fromParameter is the lowest id of a page that is reached from an older one. Other pages have a cursor.
	fromParameter = "from"
	// resumeParameter is the API's cursor, and foundParameter lists the ids that earlier requests have found.
	resumeParameter, foundParameter = "resume", "found"
	shownAtParameter                = "shownAt"
)

// taskSearch finds one page of the task list. One request searches for a limited time, so that a page with rare
// matches can take several.
type taskSearch struct {
	filter api.TaskFilter
	// shownAt is the time of the first request.
	shownAt model.Time
	// start is the cursor at which the page begins, or empty. If isAscending is set, that is its oldest task.
	start       string
	isAscending bool

	// tasks is in descending order. next is the cursor at which the search has stopped, or empty at its end.
	tasks []api.Task
	next  string
}

func newTaskSearch(r *request, filter api.TaskFilter) *taskSearch {
	from := r.Form.Get(fromParameter)
	return &taskSearch{
		filter: filter, shownAt: r.readShownAt(), start: cmp.Or(from, r.Form.Get("cursor")), isAscending: from != "",
	}
}

// readShownAt returns the time at which the user began to load the page.
func (r *request) readShownAt() model.Time {
	shownAt, _ := model.ParseTime(r.Form.Get(shownAtParameter)) // 0 in the first request
	return cmp.Or(shownAt, wallclock.Now())
}

// freezeFilter returns the filter that keeps selecting the tasks that filter has selected at the time shownAt.
func freezeFilter(filter api.TaskFilter, shownAt model.Time) api.TaskFilter {
	filter.AsOf = cmp.Or(filter.AsOf, shownAt.FormatRFC3339())
	return filter.ResolveRelativeTimes(shownAt)
}

func (s *taskSearch) findTasks(r *request) error {
	filter, listTasks := s.filter.ResolveRelativeTimes(s.shownAt), r.api.ListTasks
	if s.isAscending {
		listTasks = api.NewTaskClient(r.api).ListOldestFirst
	}
	if found := r.Form.Get(foundParameter); found != "" {
		foundFilter := filter
		foundFilter.IDs = found
		page, err := listTasks(r.ctx, foundFilter, "", pageSize-1)
		if s.tasks = page.Items; err != nil {
			return err
		}
	}
	page, err := listTasks(r.ctx, filter, cmp.Or(r.Form.Get(resumeParameter), s.start), pageSize-len(s.tasks))
	if s.tasks, s.next = append(s.tasks, page.Items...), page.Next; s.isAscending {
		slices.Reverse(s.tasks)
	}
	return err
}

// isIncomplete reports whether the search has stopped before the page was full. Large tasks fill it sooner.
func (s *taskSearch) isIncomplete() bool {
	documentBytes := 0
	for _, t := range s.tasks {
		documentBytes += len(t.Payload) + len(t.Result)
	}
	return s.next != "" && len(s.tasks) < pageSize && documentBytes < model.TargetMessageBytes
}

// buildPageURL returns the URL that searches for the same page again, with parameters as in [request.buildListURL].
func (s *taskSearch) buildPageURL(r *request, parameters ...string) string {
	return r.buildListURL(append(parameters, selectText(s.isAscending, fromParameter, "cursor"), s.start)...)
}

func (s *taskSearch) buildNavigation(r *request) *navigation {
	n, newerStart, olderStart := new(navigation), s.start, s.next
	if s.isAscending {
		newerStart, olderStart = s.next, s.start
	}
	if s.isIncomplete() {
		ids := make([]string, len(s.tasks))
		for i, t := range s.tasks {
			ids[i] = t.ID
		}
		n.Progress = fmt.Sprintf("The search has reached task %s. %s tasks have not been searched yet.",
			s.next, selectText(s.isAscending, "Newer", "Older"))
		n.Continue = &link{"Continue searching", s.buildPageURL(r, resumeParameter, s.next,
			foundParameter, strings.Join(ids, ","), shownAtParameter, s.shownAt.FormatRFC3339())}
	}
	if newerStart != "" && (n.Continue == nil || !s.isAscending) {
		n.addLink("Newest", r.buildListURL())
		n.addLink("← Newer", r.buildListURL(fromParameter, newerStart))
	}
	if olderStart != "" && (n.Continue == nil || s.isAscending) {
		n.addLink("Older →", r.buildListURL("cursor", olderStart))
	}
	return n
}
