package httpapi

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/rondo/rondo/controlplane/internal/service"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

type patchFunctionInput struct {
	ResourceInput
	RevisionInput
	Body api.FunctionPatch
}

func (s *server) registerFunctionOperations() {
	for _, kind := range []string{"function", "scene"} {
		s.registerDelete(kind)
		s.registerGroupOperation(huma.Operation{
			OperationID: "patch-" + kind, Method: http.MethodPatch, Path: "/" + kind + "s/{name}",
			Summary: "Pause or resume a " + kind + ", or change some of its overrides",
		}, func(ctx context.Context, g *service.Group, in *patchFunctionInput) (api.Function, error) {
			revision, err := in.resolveRevision(in.Body.Revision)
			if err != nil {
				return api.Function{}, err
			}
			patch := model.Declaration{Name: in.Name, Settings: in.Body.Settings, Paused: in.Body.Paused}
			return g.PatchFunction(ctx, patch, revision)
		})
	}
	s.registerGroupOperation(huma.Operation{
		OperationID: "get-signing-secret", Method: http.MethodGet, Path: "/functions/{name}/secret",
		Summary: "Get the generated secret that signs the requests of a function with a URL",
	}, func(_ context.Context, g *service.Group, in *ResourceInput) (api.SigningSecret, error) {
		return g.HTTPServices.GetSigningSecret(in.Name)
	})
}
