package api

import (
	"context"
	"net/http"
	"net/url"

	"github.com/rondo/rondo/internal/model"
)

// ManifestClient applies manifests and lists the ones that own definitions.
type ManifestClient struct{ client *Client }

// NewManifestClient returns a ManifestClient that sends its requests with client.
func NewManifestClient(client *Client) ManifestClient { return ManifestClient{client} }

// ApplyRequest is a manifest with the options of its apply.
type ApplyRequest struct {
	// FileName identifies the manifest in error messages.
	FileName string
	Text     []byte
	// Secrets has the values of the references in Text, which must then be UTF-8.
	Secrets []model.Secret
	model.ManifestOrigin
	DryRun bool
	// IsEdit applies the entries without recording an owner.
	IsEdit bool
}

// ApplyManifest applies a manifest.
func (c ManifestClient) ApplyManifest(ctx context.Context, request ApplyRequest) (_ ApplyResult, err error) {
	body, query := request.Text, url.Values{
		"file": {request.FileName}, "source": {request.Source}, "replaces": {request.Replaces},
	}
	for name, isSet := range map[string]bool{
		"dryRun": request.DryRun, "prune": request.Prune, "edit": request.IsEdit, "withSecrets": len(request.Secrets) > 0,
	} {
		if isSet {
			query.Set(name, "true")
		}
	}
	if len(request.Secrets) > 0 {
		if body, err = model.EncodeWithSecrets(ManifestWithSecrets{string(body), request.Secrets}); err != nil {
			return ApplyResult{}, err
		}
	}
	return c.client.callGroup[ApplyResult](ctx, http.MethodPost, "/apply", query, body)
}

// ListManifests returns the manifests that own the definition with kind and name, or all if both are empty.
func (c ManifestClient) ListManifests(ctx context.Context, kind, name string) (Page[ManifestSummary], error) {
	query := url.Values{"kind": {kind}, "name": {name}}
	return c.client.callGroup[Page[ManifestSummary]](ctx, http.MethodGet, "/manifests", query, nil)
}

// ForgetManifest ends the ownership of the manifest with id, and keeps its definitions.
func (c ManifestClient) ForgetManifest(ctx context.Context, id string) (DeletedResource, error) {
	return c.client.callGroup[DeletedResource](ctx, http.MethodDelete, "/manifests", url.Values{"id": {id}}, nil)
}
