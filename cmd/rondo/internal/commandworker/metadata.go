package commandworker

import (
	"context"
	"strings"

	"go.opentelemetry.io/otel/propagation"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/invocation"
	"github.com/rondo/rondo/streams/invocation/scope"
	"github.com/rondo/rondo/streams/wire"
)

// getAttempt returns the arguments of [invocation.AllMetadata] for the attempt in ctx, a handler's context.
func getAttempt(ctx context.Context) (function string, task *wire.TaskAssignment, trace string) {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	function, task = scope.FromContext(ctx).GetAssignment()
	return function, task, model.JoinTrace(carrier["traceparent"], carrier["tracestate"])
}

// listEnvironment returns the metadata of the attempt in ctx as environment variables. The empty ones replace any value
// that the worker has inherited.
func listEnvironment(ctx context.Context) (variables []string) {
	for name, value := range invocation.AllMetadata(getAttempt(ctx)) {
		variables = append(variables, strings.ToUpper(strings.ReplaceAll(name, "-", "_"))+"="+value)
	}
	return variables
}
