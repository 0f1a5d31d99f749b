package functions_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/otel/trace"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/functions/functionstest"
	"github.com/rondo/rondo/internal/testkit/must"
)

func TestTraceContextPropagatesToRetriesAndNestedSubmits(t *testing.T) {
	t.Parallel()
	client := functionstest.Connect(t)
	outer, inner := functions.DefineNoInput[string]("outer"), functions.DefineNoInput[string]("inner")
	worker := functions.NewWorker(client, functions.Concurrency(2))
	inner.Handle(worker, func(ctx context.Context) (string, error) {
		encoded, err := trace.SpanContextFromContext(ctx).MarshalJSON()
		return string(encoded), err
	})
	outer.Handle(worker, func(ctx context.Context) (string, error) {
		if functions.TaskInfo(ctx).Attempt == 1 {
			return "", functions.RetryAfter(time.Millisecond, errors.New("first attempt failed"))
		}
		task, err := inner.Submit(ctx, client)
		if !assert.NoError(t, err) {
			return "", err
		}
		return task.Wait(ctx)
	})
	functionstest.Run(t, worker)

	span := trace.NewSpanContext(trace.SpanContextConfig{
		TraceID: trace.TraceID{1}, SpanID: trace.SpanID{2}, TraceFlags: trace.FlagsSampled,
		TraceState: must.For(t).Get(trace.ParseTraceState("a=1,b=x y")),
	})
	for _, testCase := range []struct{ submitted, expected trace.SpanContext }{{span, span.WithRemote(true)}, {}} {
		task := must.For(t).Get(outer.Submit(trace.ContextWithSpanContext(t.Context(), testCase.submitted), client))
		assert.Equal(t, string(must.For(t).Get(testCase.expected.MarshalJSON())), waitForResult(t, task))
	}
}
