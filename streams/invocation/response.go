package invocation

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"
	"unicode/utf8"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/retry"
	"github.com/rondo/rondo/streams/invocation/scope"
)

// ConvertResult converts the output of a successful attempt to its result: JSON is used unchanged, and other text
// becomes a JSON string. source names the output in errors. The error is a [scope.OutcomeError]: a permanent failure if
// output is not UTF-8, or that of [NewOversizedResultError].
func ConvertResult(output []byte, source string, maxBytes int) (json.RawMessage, error) {
	document := bytes.TrimRight(bytes.TrimPrefix(output, []byte("\uFEFF")), "\r\n")
	if len(document) > maxBytes {
		return nil, NewOversizedResultError(source, len(output), maxBytes)
	}
	if offset := FindInvalidUTF8(output); offset >= 0 {
		return nil, &scope.OutcomeError{Outcome: model.OutcomePermanent, Err: fmt.Errorf(
			"%s is not UTF-8: byte 0x%02X at offset %d is invalid; write UTF-8, or Base64 for binary data",
			source, output[offset], offset)}
	}
	if len(document) == 0 {
		return nil, nil
	}
	if json.Valid(document) {
		return document, nil
	}
	document, err := model.EncodeJSON(string(document))
	if err == nil && len(document) > maxBytes {
		return nil, NewOversizedResultError(source, len(output), maxBytes)
	}
	return document, err
}

// NewOversizedResultError returns the error with which a task succeeds without a result, because the output that source
// names has outputBytes bytes.
func NewOversizedResultError(source string, outputBytes, maxBytes int) error {
	return &scope.OutcomeError{Outcome: model.OutcomeSucceeded, Err: model.TooLarge.Errorf(
		"%s is %d bytes, and the result exceeds the limit of %d bytes", source, outputBytes, maxBytes)}
}

// FindInvalidUTF8 returns the offset of the first invalid byte, or -1.
func FindInvalidUTF8(data []byte) int {
	for offset := 0; offset < len(data); {
		r, size := utf8.DecodeRune(data[offset:])
		if r == utf8.RuneError && size == 1 {
			return offset
		}
		offset += size
	}
	return -1
}

// ClassifyFailure wraps err, the failure of the attempt with attemptNumber, with the outcome that the response's HTTP
// status and Retry-After header call for.
func ClassifyFailure(status int, header http.Header, attemptNumber int, err error) error {
	switch delay, hasRetryAfter := retry.After(header); {
	case status == http.StatusUnprocessableEntity:
		return &scope.OutcomeError{Outcome: model.OutcomePermanent, Err: err}
	case status == http.StatusTooManyRequests:
		return NewThrottledError(attemptNumber, delay, err)
	case hasRetryAfter:
		return &scope.OutcomeError{Outcome: model.OutcomeFailed, Delay: &delay, Err: err}
	}
	return err
}

var throttleBackoff = retry.Exponential(time.Second, time.Minute).WithJitter(0.2)

// NewThrottledError wraps err so that the task is postponed without counting a failure. If delay is not positive, it
// grows with attemptNumber.
func NewThrottledError(attemptNumber int, delay time.Duration, err error) error {
	if delay <= 0 {
		delay = throttleBackoff.Delay(max(1, attemptNumber), rand.Float64())
	}
	return &scope.OutcomeError{Outcome: model.OutcomeSnoozed, Delay: &delay, Err: err}
}
