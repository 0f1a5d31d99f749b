package console

import (
	"slices"
	"strings"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

var matchFieldLabels = map[string]string{
	api.MatchByID: "id", api.MatchByName: "name", api.MatchByBizNo: "business number",
	api.MatchByIdempotentID: "idempotent id", api.MatchByText: "part of the name, description or labels",
}

func showFindResult(r *request) (*page, error) {
	text := strings.TrimSpace(r.Form.Get("text"))
	p := (&page{Title: "Find", Section: "find"}).addBlocks(newSearchBlock(r,
		newTextFilter("text", "Id, name, business number or idempotent id", "")))
	if text == "" {
		return p, nil
	}
	result, err := api.NewSearchClient(r.api).Find(r.ctx, text)
	if err != nil {
		return p.withError(err), nil
	}
	if m, isOnly := findOnlyExactMatch(&result); isOnly {
		return &page{redirectURL: buildMatchURL(r, m)}, nil
	}
	if end := result.Unscanned; result.NeedsScanWarning() {
		p.addBlocks(block{Notices: []notice{{
			"warning", "Older tasks that have ended were not searched for this idempotent id.",
			link{"Search older tasks", r.buildSearchURL("tasks", "idempotentId", end.IdempotentID, "cursor", end.Cursor)},
		}}})
	}
	if len(result.Matches) == 0 {
		return p.addBlocks(block{EmptyState: &emptyState{
			Title: "Nothing matches",
			Text: "An id, a business number and an idempotent id must be complete, and are case-sensitive. " +
				"By default, ended tasks are retained for a week.",
		}}), nil
	}
	for remaining := result.Matches; len(remaining) > 0; {
		kind := remaining[0].Kind
		isOtherKind := func(m api.Match) bool { return m.Kind != kind }
		p.addBlocks(buildMatchBlock(r, slices.DeleteFunc(slices.Clone(remaining), isOtherKind), result.Truncated))
		remaining = slices.DeleteFunc(remaining, func(m api.Match) bool { return !isOtherKind(m) })
	}
	return p, nil
}

// findOnlyExactMatch returns false for an idempotent id that unsearched tasks may have too.
func findOnlyExactMatch(result *api.FindResult) (api.Match, bool) {
	matches := result.Matches
	if len(matches) == 0 || !matches[0].IsExact() || len(matches) > 1 && matches[1].IsExact() {
		return api.Match{}, false
	}
	return matches[0], result.Unscanned == nil || matches[0].Field != api.MatchByIdempotentID
}

func buildMatchURL(r *request, m api.Match) string {
	switch m.Kind {
	case "worker":
		return r.buildPath("workers")
	case "connection":
		return r.buildPath("connections")
	}
	return r.buildPath(pluralizeNoun(m.Kind), m.Name)
}

// buildMatchBlock returns the table of matches, which all have the same kind.
func buildMatchBlock(r *request, matches, truncated []api.Match) block {
	kind := matches[0].Kind
	parentTitle, hasState := map[string]string{"task": "Function", "batch": "Job", "run": "Workflow"}[kind]
	header := []string{capitalizeText(kind), "Matched by"}
	if hasState {
		header = []string{capitalizeText(kind), parentTitle, "State", "Created", "Matched by"}
	}
	b := newTableBlock(matches, header, func(m api.Match) []cell {
		name, matchedBy := newLinkCell(m.Name, buildMatchURL(r, m)), newTextCell(matchFieldLabels[m.Field])
		if hasState {
			return []cell{name, newTextCell(m.Description), newStateCell(m.State), newTimeCell(m.CreatedAt), matchedBy}
		}
		return []cell{name.withMetadata(model.Metadata{Description: &m.Description}), matchedBy}
	}, emptyState{}).withTitle(capitalizeText(pluralizeNoun(kind)))
	if i := slices.IndexFunc(truncated, func(m api.Match) bool { return m.Kind == kind }); i >= 0 {
		b.MoreLink = &link{"More " + pluralizeNoun(kind), buildMatchURL(r, api.Match{Kind: kind})}
		if hasState || slices.Contains([]string{"job", "workflow", "function", "scene"}, kind) {
			parameter := selectText(hasState, truncated[i].Field, api.MatchByText)
			b.MoreLink.URL = r.buildSearchURL(pluralizeNoun(kind), parameter, truncated[i].Value)
		}
	}
	return b
}
