package durable

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/rondo/rondo/internal/journal"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/invocation/scope"
)

// FailureError is the recorded failure of a step.
type FailureError struct {
	Step journal.Step
	// Cause is the error that the step's function has returned in this attempt, or nil.
	Cause error
}

func (e *FailureError) Error() string {
	return journal.FormatStepTitle(e.Step.Name) + ": " + e.Step.Error
}

// NewPermanentError returns an error of the step name for a mistake that no further attempt can correct.
func NewPermanentError(name string, err error) error {
	return &scope.OutcomeError{
		Outcome: model.OutcomePermanent,
		Err:     fmt.Errorf("%s: %w", journal.FormatStepTitle(model.TruncateText(name, model.MaxKeyBytes)), err),
	}
}

// ResultError is the reason why a step that has succeeded has no result. The step is recorded, because it has had its
// effect, and returns the reason as a permanent error.
type ResultError struct{ Err error }

func (e ResultError) Error() string { return e.Err.Error() }

// standardErrors are the errors of the standard library that others match through an Is method, without wrapping them.
var standardErrors = []error{
	fs.ErrNotExist, fs.ErrExist, fs.ErrPermission, errors.ErrUnsupported, context.DeadlineExceeded, context.Canceled,
}

// maxChainLength and maxChainTextBytes bound a stored error chain. A sentinel error has a short text.
const maxChainLength, maxChainTextBytes = 32, 200

// encodeErrorChain returns a JSON array with the texts of err and of the errors that it matches.
func encodeErrorChain(err error) (document []byte) {
	var texts []string
	defer func() {
		_ = recover()                         // Unwrap can panic on a typed nil pointer
		document, _ = model.EncodeJSON(texts) // cannot fail: the texts are valid UTF-8
	}()
	for _, standard := range standardErrors {
		if errors.Is(err, standard) {
			texts = append(texts, standard.Error())
		}
	}
	for i, queue := 0, []error{err}; i < min(len(queue), maxChainLength); i++ {
		texts = append(texts, formatChainText(queue[i]))
		switch wrapper := queue[i].(type) { //nolint:errorlint // this walks the chain itself
		case interface{ Unwrap() error }:
			queue = append(queue, wrapper.Unwrap())
		case interface{ Unwrap() []error }:
			queue = append(queue, wrapper.Unwrap()...)
		}
	}
	return nil
}

func formatChainText(err error) string {
	return model.TruncateText(model.SanitizeText(fmt.Sprint(err)), maxChainTextBytes)
}

// IsInErrorChain reports whether the error of the failed step wrapped an error with the text of target.
func IsInErrorChain(step *journal.Step, target error) bool {
	var texts []string
	return json.Unmarshal(step.ErrorChain, &texts) == nil && slices.Contains(texts, formatChainText(target))
}
