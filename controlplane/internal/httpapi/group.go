package httpapi

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/rondo/rondo/controlplane/internal/service"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

type groupSettingsInput struct {
	GroupInput
	Body *api.GroupPatch
}

type deleteGroupInput struct {
	GroupInput
	Force bool `query:"force" doc:"Delete the group even if it has unfinished tasks or pending inbox rows."`
}

type createTokenInput struct {
	ResourceInput
	Role      string `query:"role" doc:"A comma-separated list of roles: admin, operator, viewer, submitter or worker."`
	Functions string `query:"functions" doc:"The scope of a submitter or a worker: a comma-separated list of function names, in which * matches any text."`
}

func (s *server) registerGroupAndTokenOperations() {
	s.registerOperation(huma.Operation{OperationID: "get-caller", Method: http.MethodGet, Path: "/v1/caller"},
		func(ctx context.Context, _ *struct{}) (model.Caller, error) { return service.GetCaller(ctx), nil })
	s.registerOperation(huma.Operation{
		OperationID: "create-sign-in-link", Method: http.MethodPost, Path: "/v1/sign-in-links",
	}, func(ctx context.Context, _ *struct{}) (api.SignInLink, error) { return s.service.CreateSignInLink(ctx) })
	s.registerOperation(huma.Operation{OperationID: "list-groups", Method: http.MethodGet, Path: "/v1/groups"},
		func(ctx context.Context, _ *struct{}) (api.Page[api.Group], error) {
			groups, err := s.service.ListGroups(ctx)
			return api.Page[api.Group]{Items: groups}, err
		})
	s.registerOperation(huma.Operation{OperationID: "create-group", Method: http.MethodPost, Path: "/v1/groups/{group}"},
		func(ctx context.Context, in *groupSettingsInput) (api.Group, error) {
			patch := model.OrZero(in.Body)
			settings := model.GroupSettings{
				Disabled: model.OrZero(patch.Disabled), CreateScenes: model.OrZero(patch.CreateScenes),
			}
			return s.service.CreateGroup(ctx, in.Group, settings)
		})
	s.registerGroupOperation(huma.Operation{OperationID: "patch-group", Method: http.MethodPatch},
		func(ctx context.Context, g *service.Group, in *groupSettingsInput) (api.Group, error) {
			return g.UpdateSettings(ctx, model.OrZero(in.Body))
		})
	s.registerOperation(huma.Operation{OperationID: "delete-group", Method: http.MethodDelete, Path: groupPath},
		func(ctx context.Context, in *deleteGroupInput) (api.DeletedResource, error) {
			return api.DeletedResource{Kind: "group", Name: in.Group}, s.service.DeleteGroup(ctx, in.Group, in.Force)
		})

	s.registerGroupOperation(huma.Operation{OperationID: "create-token", Method: http.MethodPost, Path: "/tokens/{name}"},
		func(ctx context.Context, g *service.Group, in *createTokenInput) (api.Token, error) {
			return s.service.CreateToken(ctx, g, in.Name, in.Role, in.Functions)
		})
	s.registerList("token", s.service.ListTokens)
	s.registerGroupOperation(newDeleteOperation("token"),
		func(ctx context.Context, g *service.Group, in *ResourceInput) (api.DeletedResource, error) {
			return api.DeletedResource{Kind: "token", Name: in.Name}, s.service.RevokeToken(ctx, g, in.Name)
		})
}
