package executors

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/retry"
	"github.com/rondo/rondo/streams/invocation/httpcall"
)

// httpRequest is the request of one attempt of the executor http.
type httpRequest struct {
	target     *httpTarget
	attempt    *attempt
	limit      *adaptiveLimit
	generation int

	// send sets the remaining fields. rejection is nil unless the service has not run the attempt.
	rejection             *rejection
	isDeferred, isAborted bool
	result                []byte
	err                   error
	log                   logTail
}

// send runs outside the loop, so it reads only the immutable parts of the attempt.
func (r *httpRequest) send(ctx context.Context, client *httpcall.Client, config *Config) {
	task := r.attempt.task
	request := httpcall.Request{Function: r.target.function, Task: task, Trace: task.TraceContext, Payload: task.Payload}
	request.ReportURL, request.ReportToken = config.HTTP.GrantReport(task.Id, task.Attempt)
	response, err := client.Send(ctx, request)
	if _, isUnsent := errors.AsType[*httpcall.UnsentError](err); isUnsent {
		r.rejection = &rejection{isUnsent: true, isUnavailable: true, cause: model.SanitizeText(err.Error())}
	}
	if r.err, r.isAborted = err, err != nil && ctx.Err() != nil; err != nil {
		return
	}
	switch response.GetDisposition() {
	case httpcall.Deferred:
		r.isDeferred = true
	case httpcall.Completed:
		r.result, r.err = response.ConvertToOutcome(slog.New(&r.log), config.MaxPayloadBytes)
	case httpcall.Throttled:
		// A task can be throttled any number of times, so the body is not logged.
		_, r.err = response.ConvertToOutcome(slog.New(slog.DiscardHandler), config.MaxPayloadBytes)
		headline, _, _ := strings.Cut(r.err.Error(), "\n")
		r.rejection = &rejection{
			taskID: task.Id, isUnavailable: response.StatusCode == http.StatusServiceUnavailable,
			cause: model.TruncateText(model.SanitizeText(headline), model.MaxTextBytes/8),
		}
		r.rejection.retryAfter, _ = retry.After(response.Header)
	}
}

// finish applies the response in the loop. The attempt may have ended meanwhile, by a report or a deadline.
func (r *httpRequest) finish() {
	a, x := r.attempt, r.target.executor
	a.cancelRequest = nil
	switch {
	case a.state == attemptEnded:
	case r.isDeferred:
		a.renewLease()
	case r.rejection != nil && r.rejection.isUnsent:
		a.release()
	default:
		r.log.writeTo(a)
		a.complete(r.result, r.err)
	}
	switch {
	case r.rejection != nil:
		r.limit.recordRejection(*r.rejection, r.generation, x.loop.uptime)
	case r.isAborted:
		r.limit.recordAbort(r.generation)
	default:
		r.limit.recordAcceptance(r.target.countInFlight(), x.loop.uptime)
	}
	r.target.endpoint.markDirty()
	x.openRequestCount--
	x.notifyIfDrained()
}
