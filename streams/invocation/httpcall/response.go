package httpcall

import (
	"bytes"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"strings"

	"github.com/rondo/rondo/streams/invocation"
	"github.com/rondo/rondo/streams/invocation/output"
)

// bodyName names a response's body in errors and logs.
const bodyName = "the response body"

// Response is the complete response of a service to an attempt.
type Response struct {
	StatusCode int
	Header     http.Header

	statusLine    string
	body          *output.Capture
	attemptNumber int
	client        *Client
	reportToken   string
}

// Disposition says whether a service has run an attempt.
type Disposition uint8

// The dispositions.
const (
	// Completed means that the attempt has succeeded or failed.
	Completed Disposition = iota
	// Deferred means that the service continues the attempt, and reports its outcome later.
	Deferred
	// Throttled means that the service has no capacity. The outcome postpones the task, and is not a failure.
	Throttled
)

// GetDisposition returns the meaning of the response's status.
func (r *Response) GetDisposition() Disposition {
	switch config := &r.client.config; {
	case r.StatusCode == http.StatusAccepted && config.DefersOn202:
		return Deferred
	case r.StatusCode == http.StatusTooManyRequests,
		r.StatusCode == http.StatusServiceUnavailable && config.ThrottlesOn503:
		return Throttled
	}
	return Completed
}

// ConvertToOutcome returns the result or the error of the attempt, as a handler does. It writes the body to log, the
// attempt's log, if neither of them contains all of it.
func (r *Response) ConvertToOutcome(log *slog.Logger, maxResultBytes int) (json.RawMessage, error) {
	body, err := output.DecodeBody(r.body, r.Header.Get("Content-Type"))
	if r.StatusCode/100 != 2 {
		return nil, r.classifyFailure(log, body)
	}
	var result output.Result
	if err == nil {
		result, err = output.ConvertToResult(body, bodyName, maxResultBytes)
	}
	if err != nil || result.OmissionReason != nil {
		body.Redact(r.redactSecrets)
		output.NewLineLogger(log).LogCapture(bodyName, body)
	}
	if err != nil {
		return nil, err
	}
	return result.Unpack()
}

// redactSecrets returns text without the credentials of the request.
func (r *Response) redactSecrets(text []byte) []byte {
	if r.reportToken != "" {
		text = bytes.ReplaceAll(text, []byte(r.reportToken), []byte(secretPlaceholder))
	}
	return r.client.redactor.Redact(text)
}

// classifyFailure returns the error for a status that is not 2xx. body is the decoded body.
func (r *Response) classifyFailure(log *slog.Logger, body *output.Capture) error {
	body.Redact(r.redactSecrets)
	cause := output.DescribeBody(body.GetTail(), r.Header.Get("Content-Type"))
	statusLine := string(r.redactSecrets([]byte(r.statusLine))) // some servers use the error message as the reason phrase
	err := errors.New(strings.TrimSuffix("the service answered "+statusLine+": "+cause, ": "))
	if body.ExceedsDetails() {
		output.NewLineLogger(log).LogCapture(bodyName, body)
	}
	status := r.StatusCode
	if r.GetDisposition() == Throttled {
		status = http.StatusTooManyRequests
	}
	return invocation.ClassifyFailure(status, r.Header, r.attemptNumber, err)
}
