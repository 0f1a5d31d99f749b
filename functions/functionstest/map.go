package functionstest

import (
	"cmp"
	"context"
	"encoding/json"
	"iter"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/model"
)

// Children returns the inputs that the handler passed to [functions.Function.Emit] of function, in order. Emit succeeds
// only if [functions.Info.Emits] is set in the info passed to [NewAttempt].
func (a *Attempt) Children[In, Out any](function *functions.Function[In, Out]) []In {
	a.t.Helper()
	a.mu.Lock()
	defer a.mu.Unlock()
	inputs := make([]In, len(a.children[function.Name()]))
	for i, payload := range a.children[function.Name()] {
		if err := json.Unmarshal(payload, &inputs[i]); err != nil && payload != nil {
			a.t.Fatal(err)
		}
	}
	return inputs
}

// GiveResults sets the values that [functions.Function.Results] of function yields in this attempt, for testing a
// reducer. It replaces the values of an earlier call.
func (a *Attempt) GiveResults[Out any](function functions.Returning[Out], results ...Out) {
	a.t.Helper()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.info.BatchID, a.results[function.Name()] = cmp.Or(a.info.BatchID, "1"), nil
	for _, result := range results {
		document, err := json.Marshal(result)
		if err != nil {
			a.t.Fatal(err)
		}
		a.results[function.Name()] = append(a.results[function.Name()], document)
	}
}

func (r attemptRecorder) EmitChild(_ context.Context, function string, payload []byte) error {
	if err := model.ValidateSize("payload", len(payload), model.DefaultMaxPayloadBytes); err != nil {
		return functions.Permanent(err)
	}
	r.attempt.mu.Lock()
	defer r.attempt.mu.Unlock()
	r.attempt.children[function] = append(r.attempt.children[function], payload)
	return nil
}

func (r attemptRecorder) ListResults(_ context.Context, function string) iter.Seq2[[]byte, error] {
	r.attempt.mu.Lock()
	defer r.attempt.mu.Unlock()
	results := r.attempt.results[function]
	return func(yield func([]byte, error) bool) {
		for _, result := range results {
			if !yield(result, nil) {
				return
			}
		}
	}
}
