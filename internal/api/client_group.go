package api

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// ListGroups returns the groups that the token may access.
func (c *Client) ListGroups(ctx context.Context) (Page[Group], error) {
	return c.callNode[Page[Group]](ctx, http.MethodGet, "/v1/groups", nil, nil)
}

// CreateGroup creates the client's group.
func (c *Client) CreateGroup(ctx context.Context, patch GroupPatch) (Group, error) {
	return c.sendDocument[Group](ctx, http.MethodPost, "", patch)
}

// PatchGroup changes the settings of the client's group that are set in patch.
func (c *Client) PatchGroup(ctx context.Context, patch GroupPatch) (Group, error) {
	return c.sendDocument[Group](ctx, http.MethodPatch, "", patch)
}

// DeleteGroup deletes the client's group with all its data. Unless force is set, it fails if the group has unfinished
// tasks or pending inbox rows.
func (c *Client) DeleteGroup(ctx context.Context, force bool) (DeletedResource, error) {
	return c.callGroup[DeletedResource](ctx, http.MethodDelete, "", url.Values{"force": {strconv.FormatBool(force)}}, nil)
}

// CreateToken creates a token for the group. roles is a comma-separated list, and functions holds the name patterns
// that limit the token's scope.
func (c *Client) CreateToken(ctx context.Context, name, roles string, functions ...string) (Token, error) {
	query := url.Values{"role": {roles}, "functions": {strings.Join(functions, ",")}}
	return c.callResource[Token](ctx, http.MethodPost, "token", name, "", query, nil)
}

// ListResources returns all resources of a kind whose listing is not paginated: function, scene, trigger, connection,
// channel, alert, token or worker.
func (c *Client) ListResources[T any](ctx context.Context, kind string) (Page[T], error) {
	return c.callGroup[Page[T]](ctx, http.MethodGet, "/"+kind+"s", nil, nil)
}

// ListNames returns the names of the resources of the given kind. For jobs and workflows it returns at most
// [MaxPageSize] names.
func (c *Client) ListNames(ctx context.Context, kind string) (names []string, _ error) {
	type namedResource struct{ Name string }
	path, query := "/v1/groups/"+c.Group+"/"+kind+"s", url.Values{}
	switch kind {
	case "group", "node":
		path = "/v1/" + kind + "s"
	case "job", "workflow":
		query.Set("limit", strconv.Itoa(MaxPageSize))
	}
	page, err := c.callNode[Page[namedResource]](ctx, http.MethodGet, path, query, nil)
	for _, item := range page.Items {
		names = append(names, item.Name)
	}
	return names, err
}

// PatchFunction changes the overrides of a function or a scene that are set in patch.
func (c *Client) PatchFunction(ctx context.Context, name string, patch FunctionPatch) (Function, error) {
	path, err := buildResourcePath("function", name)
	if err != nil {
		return Function{}, err
	}
	return c.sendDocument[Function](ctx, http.MethodPatch, path, patch)
}

// ApplyManifestAtRevision applies a manifest with one entry if the entry's definition has the given revision. Otherwise
// it returns an error of class [model.Conflict]. fileName identifies the manifest in error messages.
func (c *Client) ApplyManifestAtRevision(
	ctx context.Context, fileName string, text []byte, revision string,
) (ApplyResult, error) {
	query := url.Values{"file": {fileName}, "revision": {revision}}
	return c.callGroup[ApplyResult](ctx, http.MethodPost, "/apply", query, text)
}

// DeleteResource deletes the resource with the given kind and name. It fails if the resource has dependants.
func (c *Client) DeleteResource(ctx context.Context, kind, name string) (DeletedResource, error) {
	return c.deleteResource(ctx, kind, name, nil)
}

// ForceDeleteResource deletes a function, a scene, a channel, a connection, a job or a workflow even if it has
// dependants.
func (c *Client) ForceDeleteResource(ctx context.Context, kind, name string) (DeletedResource, error) {
	return c.deleteResource(ctx, kind, name, url.Values{"force": {"true"}})
}

func (c *Client) deleteResource(ctx context.Context, kind, name string, query url.Values) (DeletedResource, error) {
	_, err := c.callResource[struct{}](ctx, http.MethodDelete, kind, name, "", query, nil)
	return DeletedResource{Kind: kind, Name: name}, err
}
