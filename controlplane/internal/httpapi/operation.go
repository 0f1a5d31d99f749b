package httpapi

import (
	"cmp"
	"context"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/rondo/rondo/controlplane/internal/service"
	"github.com/rondo/rondo/internal/api"
)

const groupPath = "/v1/groups/{group}"

type response[Body any] struct{ Body Body }

// groupScopedInput is a pointer to the input type of an operation that has a group in its path.
type groupScopedInput[In any] interface {
	*In
	getGroupName() string
}

// registerGroupOperation registers an operation on a group that this node owns. op.Path is relative to groupPath.
func (s *server) registerGroupOperation[In any, Request groupScopedInput[In], Body any](
	op huma.Operation,
	handle func(context.Context, *service.Group, Request) (Body, error),
) {
	op.Path = groupPath + op.Path
	s.registerOperation(op, func(ctx context.Context, in *In) (body Body, err error) {
		g, err := s.service.GetLocalGroup(ctx, Request(in).getGroupName())
		if err != nil {
			return body, err
		}
		return handle(ctx, g, in)
	})
}

// configureOperation sets the middlewares, the default summary and the error response that every operation has.
func (s *server) configureOperation(op *huma.Operation) {
	switch id := op.OperationID; {
	case strings.HasPrefix(id, "list-") || id == "export-manifest":
		op.Middlewares = s.listingLimiter.requirePermit(getListingCost)
	case op.Method == http.MethodPut || op.Method == http.MethodPatch || id == "declare-definitions":
		op.Middlewares = s.definitionLimiter.requirePermit(getDefinitionsCost)
	}
	op.Middlewares = slices.Insert(op.Middlewares, 0, rejectIgnoredInput)
	addAuthorization(op)
	op.Summary = cmp.Or(op.Summary, strings.ToUpper(op.OperationID[:1])+strings.ReplaceAll(op.OperationID[1:], "-", " "))
	op.MaxBodyBytes, op.BodyReadTimeout, op.SkipValidateBody = -1, -1, true // readBody enforces the limits
	problem := s.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[api.Problem](), true, "")
	op.Responses = map[string]*huma.Response{"default": {
		Description: "Error", Content: map[string]*huma.MediaType{"application/problem+json": {Schema: problem}},
	}}
}

// registerOperation registers an operation whose op.Path is absolute.
func (s *server) registerOperation[In, Body any](op huma.Operation, handle func(context.Context, *In) (Body, error)) {
	s.configureOperation(&op)
	huma.Register(s.api, op, func(ctx context.Context, in *In) (*response[Body], error) {
		body, err := handle(ctx, in)
		if err != nil {
			return nil, api.NewProblem(err)
		}
		return &response[Body]{body}, nil
	})
}

// registerWithOptionalBody is registerGroupOperation for an operation whose raw body may be empty.
func (s *server) registerWithOptionalBody[In any, Request groupScopedInput[In], Body any](
	op huma.Operation, handle func(context.Context, *service.Group, Request) (Body, error),
) {
	op.RequestBody = new(huma.RequestBody)
	s.registerGroupOperation(op, handle)
	op.RequestBody.Required = false
}

// transformResponse is called for every response except a stream. It sets the write deadline, and converts huma's own
// errors to an [api.Problem].
func transformResponse(ctx huma.Context, _ string, body any) (any, error) {
	setWriteDeadline(ctx)
	humaErr, ok := body.(*huma.ErrorModel)
	if !ok {
		return body, nil
	}
	code := api.GetErrorCode(humaErr.Status)
	problem := &api.Problem{
		Type: api.FormatProblemType(code), Title: humaErr.Title, Status: humaErr.Status, Detail: humaErr.Detail, Code: code,
	}
	for _, detail := range humaErr.Errors {
		problem.Detail += "; " + detail.Location + ": " + detail.Message
	}
	return problem, nil
}

// registerList registers the list operation for a kind of resource whose listing is not paginated.
func (s *server) registerList[T any](kind string, list func(context.Context, *service.Group) ([]T, error)) {
	s.registerGroupOperation(huma.Operation{
		OperationID: "list-" + kind + "s", Method: http.MethodGet, Path: "/" + kind + "s",
	}, func(ctx context.Context, g *service.Group, _ *GroupInput) (api.Page[T], error) {
		items, err := list(ctx, g)
		return api.Page[T]{Items: append([]T{}, items...)}, err
	})
}

// registerDelete registers the delete operation for a kind of resource that can have dependants.
func (s *server) registerDelete(kind string) {
	s.registerGroupOperation(newDeleteOperation(kind),
		func(ctx context.Context, g *service.Group, in *deleteInput) (api.DeletedResource, error) {
			return api.DeletedResource{Kind: kind, Name: in.Name}, g.DeleteDefinition(ctx, kind, in.Name, in.Force)
		})
}

func newDeleteOperation(kind string) huma.Operation {
	return huma.Operation{OperationID: "delete-" + kind, Method: http.MethodDelete, Path: "/" + kind + "s/{name}"}
}
