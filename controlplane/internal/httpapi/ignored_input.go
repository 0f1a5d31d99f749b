package httpapi

import (
	"bytes"
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams"
)

// This file rejects the parts of a request that huma would silently ignore.

// validateQuery rejects a malformed query and a repeated parameter. Otherwise an unescaped % could silently drop a
// parameter such as idempotentId.
func validateQuery(query string) error {
	values, err := url.ParseQuery(strings.ReplaceAll(query, ";", "%3B"))
	if err != nil {
		return model.Invalid.Errorf("the query is malformed (%v): in a value, write %% as %%25 and & as %%26", err)
	}
	for name, occurrences := range values {
		if len(occurrences) > 1 {
			return model.Invalid.Errorf("the query parameter %.100q is given more than once", name)
		}
	}
	return nil
}

// validateEmptyParameters rejects an empty query parameter in a mutating request, where it would silently disable a
// filter, a precondition or a dry run. An empty value is allowed in a submit or a trigger, where it means that the
// option is not set, and for cursor and last, where it selects the first page.
func validateEmptyParameters(op *huma.Operation, r *http.Request) error {
	if r.URL.RawQuery == "" || r.Method == http.MethodGet || hasHeaderParameter(op, "Idempotency-Key") {
		return nil
	}
	for name, values := range r.URL.Query() {
		if values[0] == "" && name != "cursor" && name != "last" {
			return model.Invalid.Errorf("the query parameter %.100q is empty: set a value, or omit the parameter", name)
		}
	}
	return nil
}

// natsOptionHeaders is the set of headers that carry an option of a submit or a trigger over NATS.
var natsOptionHeaders = func() map[string]bool {
	headers := map[string]bool{streams.HeaderScheduledAt: true, jetstream.MsgIDHeader: true}
	for _, option := range api.AllSubmitOptions {
		headers[option.Header] = true
	}
	return headers
}()

// validateUnsupportedHeaders rejects If-Match if op does not evaluate it, and any header that is an option only over
// NATS.
func validateUnsupportedHeaders(op *huma.Operation, header http.Header) error {
	for name := range header {
		if name == "If-Match" && !hasHeaderParameter(op, name) {
			return model.Invalid.Errorf("the operation %s does not check If-Match, and was not applied", op.OperationID)
		}
		if natsOptionHeaders[name] {
			return model.Invalid.Errorf("the header %s is for NATS: over HTTP, options are query parameters", name)
		}
	}
	return nil
}

func hasHeaderParameter(op *huma.Operation, name string) bool {
	return slices.ContainsFunc(op.Parameters, func(p *huma.Param) bool {
		return p.In == "header" && strings.EqualFold(p.Name, name)
	})
}

// rejectIgnoredInput is a middleware of every operation. The supported body and headers come from the operation's input
// type.
func rejectIgnoredInput(ctx huma.Context, next func(huma.Context)) {
	r, w := humago.Unwrap(ctx)
	op := ctx.Operation()
	err := cmp.Or(validateUnexpectedBody(op, r), validateHeaderParameters(op, r.Header),
		validateUnsupportedHeaders(op, r.Header), validateEmptyParameters(op, r))
	if err != nil {
		writeProblem(w, err)
		return
	}
	next(ctx)
}

// validateUnexpectedBody rejects a body if op accepts none. It allows {} and null, because some clients always send
// JSON.
func validateUnexpectedBody(op *huma.Operation, r *http.Request) error {
	if op.RequestBody != nil {
		return nil
	}
	body := bytes.TrimSpace(getBodyData(r.Context()))
	isEmptyObject := len(body) >= 2 && body[0] == '{' && string(bytes.TrimSpace(body[1:])) == "}"
	if len(body) == 0 || isEmptyObject || string(body) == "null" {
		return nil
	}
	return model.Invalid.Errorf("the operation %s accepts no request body, and the request was not applied: "+
		"see /v1/openapi.json for its parameters", op.OperationID)
}

// validateHeaderParameters rejects a repeated header that is a parameter of op, and an empty Idempotency-Key. It joins
// repeated tracestate headers instead, because W3C Trace Context allows them.
func validateHeaderParameters(op *huma.Operation, header http.Header) error {
	for name, values := range header {
		isEmptyKey := name == "Idempotency-Key" && slices.Equal(values, []string{""})
		if len(values) < 2 && !isEmptyKey {
			continue
		}
		switch {
		case !hasHeaderParameter(op, name):
		case isEmptyKey:
			return model.NewFieldError(name, "the value is empty")
		case name == "Tracestate":
			header[name] = []string{strings.Join(values, ",")}
		default:
			return validateSingleHeader(header, name)
		}
	}
	return nil
}

// validateSingleHeader rejects a repeated header. name must be in canonical form.
func validateSingleHeader(header http.Header, name string) error {
	if len(header[name]) > 1 {
		return model.Invalid.Errorf("the header %s is given more than once", name)
	}
	return nil
}
