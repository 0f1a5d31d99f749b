package console

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

// pageSize is the number of rows on one page of a list.
const pageSize = 50

// request is an HTTP request of a signed-in user, with an API client that uses the user's token.
type request struct {
	*http.Request
	ctx    context.Context
	api    *api.Client
	caller model.Caller
	group  string
	zone   *viewerZone
	// submissionKey is zero unless the request is a form with a nonce.
	submissionKey submissionKey
}

func buildGroupPath(group string) string { return "/console/" + group }

// isConsolePath reports whether target is a page of the console, and therefore safe to link or redirect to.
func isConsolePath(target string) bool {
	path, _, _ := strings.Cut(target, "?")
	return strings.HasPrefix(path, "/console/") && !strings.Contains(path, `\`) && !strings.Contains(path, "/..")
}

// buildPath returns the path of a page in r.group. It escapes each of segments and skips empty ones.
func (r *request) buildPath(segments ...string) string {
	path := buildGroupPath(r.group)
	for _, segment := range segments {
		if segment != "" {
			path += "/" + url.PathEscape(segment)
		}
	}
	return path
}

// buildSearchURL returns the URL of the list page of section. filter alternates query parameter names and values.
func (r *request) buildSearchURL(section string, filter ...string) string {
	query := url.Values{}
	for pair := range slices.Chunk(filter, 2) {
		query.Set(pair[0], pair[1])
	}
	return appendQuery(r.buildPath(section), query)
}

// appendQuery returns path with the non-empty parameters of query. It deletes the empty ones from query.
func appendQuery(path string, query url.Values) string {
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}

// buildNextPageLink returns a link to the current list at cursor, or nil if cursor is empty.
func (r *request) buildNextPageLink(text, cursor string) *link {
	if cursor == "" {
		return nil
	}
	query := r.URL.Query()
	query.Set("cursor", cursor)
	return &link{text, appendQuery(r.URL.Path, query)}
}

// formatCommands returns one rondo command line for each of lines, with --group unless r.group is the default group.
func (r *request) formatCommands(lines ...string) string {
	prefix := "rondo "
	if r.group != model.DefaultGroup {
		prefix += "--group " + r.group + " "
	}
	return prefix + strings.Join(lines, "\n"+prefix)
}

// getFormValue returns the posted field name, with LF line endings and without surrounding whitespace.
func (r *request) getFormValue(name string) string { return normalizeInput(r.PostForm.Get(name)) }

func normalizeInput(text string) string {
	return strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n"))
}

// redirectWithMessage returns err and a redirect to target, where message is shown. Callers ignore the page if err is
// not nil.
func (r *request) redirectWithMessage(target, message string, err error) (*page, error) {
	return &page{redirectURL: target, SuccessMessage: message}, err
}

// buildListURL returns the URL of the first page of the current list. parameters alternates further names and values.
func (r *request) buildListURL(parameters ...string) string {
	query := r.URL.Query()
	for _, name := range pagingParameters {
		query.Del(name)
	}
	for pair := range slices.Chunk(parameters, 2) {
		query.Set(pair[0], pair[1])
	}
	return appendQuery(r.URL.Path, query)
}
