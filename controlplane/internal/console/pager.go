package console

import (
	"fmt"
	"strings"

	"github.com/rondo/rondo/internal/api"
)

// withPager returns b with the links to the pages around list, and with its position if it has a total. previousText
// and nextText are the labels of the links.
func (b block) withPager[T any](r *request, list api.Page[T], previousText, nextText string) block {
	b.Navigation = new(navigation)
	if r.Form.Get("cursor") != "" {
		b.Navigation.addLink("First", r.buildListURL())
	}
	if list.Previous != "" {
		b.Navigation.addLink("← "+previousText, r.buildListURL("cursor", list.Previous))
	}
	if list.Next != "" {
		b.Navigation.addLink(nextText+" →", r.buildListURL("cursor", list.Next))
	}
	if list.Total != nil && len(list.Items) > 0 {
		position := fmt.Sprintf("%s–%s of %s",
			formatNumber(list.Offset+1), formatNumber(list.Offset+len(list.Items)), formatNumber(*list.Total))
		b.Caption = strings.TrimSuffix(position+" · "+b.Caption, " · ")
	}
	return b
}

// withSearchPager is [block.withPager] for a list of noun that is newest first, and whose search can end before the
// page is full. The search continues by itself until its first match. isFiltered is set if the list has a filter.
func (b block) withSearchPager[T any](r *request, list api.Page[T], noun string, isFiltered bool) block {
	isFirstPage, isEmpty := r.Form.Get("cursor") == "" || r.Form.Has(resumeParameter), b.EmptyState != nil
	switch {
	case isEmpty && list.Next != "":
		b.EmptyState = &emptyState{Title: "No match so far"}
	case isEmpty && !isFirstPage:
		b.EmptyState = &emptyState{Title: "No older " + noun + " matches"}
	case isEmpty && isFiltered:
		b.EmptyState = &emptyState{Title: "No " + noun + " matches", Text: "Change the filters."}
	}
	const incompleteText = "The search is incomplete: there may be older matches."
	if isFirstPage && isEmpty && list.Next != "" {
		continueLink := &link{"Continue searching", r.buildListURL("cursor", list.Next, resumeParameter, "1")}
		b.Navigation = &navigation{Progress: incompleteText, Continue: continueLink}
		return b
	}
	if isFirstPage {
		list.Previous = ""
	}
	if list.Next != "" && len(list.Items) < pageSize {
		b.Caption = incompleteText
	}
	return b.withPager(r, list, "Newer", "Older")
}

// navigation is the footer of a block whose content has other parts, or is not complete yet.
type navigation struct {
	Links []menuEntry
	// Progress says what remains to be done. continue.js follows Continue by itself.
	Progress string
	Continue *link
}

func (n *navigation) addLink(text, targetURL string) {
	n.Links = append(n.Links, menuEntry{link: link{text, targetURL}})
}
