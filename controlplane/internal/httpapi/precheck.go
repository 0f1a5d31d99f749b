package httpapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/rondo/rondo/controlplane/internal/service"
	"github.com/rondo/rondo/internal/manifest"
	"github.com/rondo/rondo/internal/model"
)

// This file rejects requests before huma decodes them. A three-byte list element can decode to hundreds of bytes, so
// list lengths are checked first. Decoding errors are ignored here, because huma reports them afterwards.

// elementCounter decodes a JSON array without allocating memory for its elements.
type elementCounter []struct{}

// loadRequest returns the outermost handler for authenticated requests. It validates the query, buffers the body, and
// then calls next.
func (s *server) loadRequest(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := validateQuery(r.URL.RawQuery); err != nil {
			writeProblem(w, err)
			return
		}
		body, err := s.bodyLoader.loadBody(r, getChargedGroup(r))
		if err != nil {
			writeProblem(w, err)
			return
		}
		if body != nil {
			defer body.release()
			if r.Header.Get(headerForwarded) != "" && r.ContentLength > maxSmallBodyBytes {
				body.notifyForwarder = func() { w.WriteHeader(statusCommitted) }
			}
			r = r.WithContext(withBufferedBody(r.Context(), body))
		}
		next.ServeHTTP(w, r)
	}
}

// rejectIfOverloaded rejects a request to a group that has no capacity, before its body is decoded.
func (s *server) rejectIfOverloaded(ctx huma.Context, next func(huma.Context)) {
	g, err := s.service.GetLocalGroup(ctx.Context(), ctx.Param("group"))
	if err == nil {
		err = g.CheckCapacity()
	}
	if _, w := humago.Unwrap(ctx); err != nil {
		writeProblem(w, err)
	} else {
		next(ctx)
	}
}

// rejectTooManyTasks rejects a bulk submit with more than [model.MaxTasksPerCall] tasks. It decodes the body only if
// the number of commas allows that many.
func rejectTooManyTasks(ctx huma.Context, next func(huma.Context)) {
	r, w := humago.Unwrap(ctx)
	var lists struct{ Tasks elementCounter }
	if body := getBodyData(r.Context()); bytes.Count(body, []byte(",")) >= model.MaxTasksPerCall {
		_ = json.Unmarshal(body, &lists)
	}
	if err := service.ValidateTaskCount(len(lists.Tasks)); err != nil {
		writeProblem(w, err)
		return
	}
	next(ctx)
}

// getManifestCost returns the full capacity of definitionLimiter, because YAML aliases can expand a manifest of any
// size to that many values.
func getManifestCost(*http.Request) (int64, error) { return manifest.MaxValues, nil }

// maxUnchargedValues is the number of values that use about as much memory as a small body. A request with at most this
// many needs no permit, so a pause or a worker's declaration never waits for a manifest.
const maxUnchargedValues = 200

// getDefinitionsCost returns the number of JSON values in the body, and an error if a list exceeds its length limit.
func getDefinitionsCost(r *http.Request) (int64, error) {
	valueCount, err := manifest.CountValues(getBodyData(r.Context()))
	if err != nil || valueCount <= maxUnchargedValues {
		return 0, err
	}
	var lists struct {
		Functions, Scenes, Jobs, Steps elementCounter
		Workflows                      []struct{ Steps elementCounter }
	}
	_ = json.Unmarshal(getBodyData(r.Context()), &lists)
	maxStepCount := len(lists.Steps)
	for _, workflow := range lists.Workflows {
		maxStepCount = max(maxStepCount, len(workflow.Steps))
	}
	return int64(valueCount), cmp.Or(
		model.ValidateCount("functions and scenes", len(lists.Functions)+len(lists.Scenes), model.MaxFunctions),
		model.ValidateCount("jobs and workflows", len(lists.Jobs)+len(lists.Workflows), model.MaxJobs),
		model.ValidateCount("steps", maxStepCount, model.MaxSteps),
	)
}
