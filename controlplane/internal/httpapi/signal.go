package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/rondo/rondo/internal/model"
)

// SignalInput holds the name and the dedup id of a signal to a task or a run. It is exported for huma's reflection.
type SignalInput struct {
	Signal         string `path:"signal"`
	DedupID        string `query:"dedupId" doc:"A further signal with this name and id is a duplicate, until one day after its target has ended."`
	IdempotencyKey string `header:"Idempotency-Key" doc:"An alternative to dedupId."`
}

// parseSignal returns the signal of the request, whose body is the payload.
func (in *SignalInput) parseSignal(ctx context.Context) (model.Signal, error) {
	key := strings.Trim(in.IdempotencyKey, `"`)
	if in.IdempotencyKey != "" && (key == "" || in.DedupID != "" && in.DedupID != key) {
		return model.Signal{}, model.NewFieldError("Idempotency-Key", "the value is empty, or differs from dedupId")
	}
	return model.Signal{Name: in.Signal, Payload: bytes.Clone(getBodyData(ctx)), DedupID: cmp.Or(in.DedupID, key)}, nil
}

// newSignalOperation returns the operation that sends a signal to the resource of kind at path. target describes the
// receiver in the summary.
func newSignalOperation(kind, path, target string) huma.Operation {
	return huma.Operation{
		OperationID: "signal-" + kind, Method: http.MethodPost, Path: path + "/signals/{signal}",
		Summary: "Send a signal to " + target + "; the optional body is its payload", RequestBody: newPayloadBody(),
	}
}
