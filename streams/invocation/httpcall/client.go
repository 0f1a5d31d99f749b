// Package httpcall runs an attempt as an HTTP request to a service. `rondo worker --url` and the executor http share
// it. It is not a public API.
package httpcall

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams"
	"github.com/rondo/rondo/streams/invocation"
	"github.com/rondo/rondo/streams/invocation/output"
	"github.com/rondo/rondo/streams/wire"
)

const (
	// ConnectTimeout limits the TCP connection and the TLS handshake, each.
	ConnectTimeout = 5 * time.Second
	// idleTimeout is short so that the client closes an idle connection before the service does: a POST that races with
	// the service's close cannot be retried safely.
	idleTimeout = time.Second
	// maxResponseBytes is the maximum number of bytes read from a response body.
	maxResponseBytes = 1 << 30
)

// The headers with which a service reports on its attempt.
const (
	HeaderReportURL   = "Rondo-Report-Url"
	HeaderReportToken = "Rondo-Report-Token" //nolint:gosec // the name of a header
	// HeaderCheckpoint is replaced by HeaderCheckpointOmitted if its value would exceed MaxCheckpointHeaderBytes.
	HeaderCheckpoint         = "Rondo-Checkpoint"
	HeaderCheckpointOmitted  = "Rondo-Checkpoint-Omitted"
	MaxCheckpointHeaderBytes = 4 << 10
)

type copyBuffer [32 << 10]byte

var copyBuffers = sync.Pool{New: func() any { return new(copyBuffer) }}

// Config describes a service.
type Config struct {
	URL string
	// MaxConnections is the maximum number of concurrent requests, and therefore of idle connections to keep.
	MaxConnections int
	// SigningSecret, if set, signs each request as the Standard Webhooks specification describes.
	SigningSecret string
	// SecretHeaders are added to each request. Their values, and the credentials and the query of URL, are removed from
	// error responses. HasSecretPath extends that to the path of URL.
	SecretHeaders map[string]string
	HasSecretPath bool

	// The remaining options are set by the executor http. `rondo worker --url` has a released contract without them.

	// RejectsLinkLocal makes a link-local address an [UnsentError].
	RejectsLinkLocal bool
	// DefersOn202 makes the status 202 [Deferred], and not a success.
	DefersOn202 bool
	// ThrottlesOn503 makes the status 503 [Throttled], and not a failure.
	ThrottlesOn503 bool
}

// Client sends attempts to one service. It follows no redirect and uses no proxy. It is safe for concurrent use.
type Client struct {
	config   Config
	client   *http.Client
	redactor Redactor
}

// NewClient returns a client for the service in config. An error reads as a statement about the URL.
func NewClient(config Config) (*Client, error) {
	parsed, err := url.Parse(config.URL)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("must be an http or https URL, such as http://127.0.0.1:8080/run")
	}
	transport := &http.Transport{
		MaxIdleConnsPerHost: config.MaxConnections, IdleConnTimeout: idleTimeout, TLSHandshakeTimeout: ConnectTimeout,
		DialContext: newDialFunc(config.RejectsLinkLocal, deadPeerTimeout),
	}
	redactor := NewRedactor(parsed, config.HasSecretPath, config.SecretHeaders)
	return &Client{config: config, redactor: redactor, client: &http.Client{
		Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// Close closes the idle connections to the service.
func (c *Client) Close() { c.client.CloseIdleConnections() }

// Request is one attempt of a task of Function.
type Request struct {
	Function string
	Task     *wire.TaskAssignment
	// Trace is in the format of [model.JoinTrace].
	Trace   string
	Payload []byte
	// ReportURL and ReportToken, if set, let the service report on the attempt. The request then has its checkpoint too.
	ReportURL, ReportToken string
}

// UnsentError is the error of a request of which the service has received nothing: the DNS lookup, the connection or
// the TLS handshake has failed.
type UnsentError struct{ Cause error }

func (e *UnsentError) Error() string { return "cannot connect to the service: " + e.Cause.Error() }

func (e *UnsentError) Unwrap() error { return e.Cause }

// Send posts attempt and reads the response. Cancelling ctx closes the connection. It returns an [*UnsentError] if the
// request was not sent and ctx is still active. No error contains the URL.
func (c *Client) Send(ctx context.Context, attempt Request) (*Response, error) {
	var isConnecting atomic.Bool
	tracedCtx := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { isConnecting.Store(true) }, // the transport starts again if it has written nothing
		GotConn: func(httptrace.GotConnInfo) { isConnecting.Store(false) },
	})
	request, err := c.buildRequest(tracedCtx, attempt)
	if err != nil {
		return nil, err
	}
	response, err := c.client.Do(request)
	if err != nil && isConnecting.Load() && ctx.Err() == nil {
		return nil, &UnsentError{Cause: errors.Unwrap(err)}
	} else if err != nil {
		return nil, fmt.Errorf("the service did not respond: %w", errors.Unwrap(err))
	}
	defer response.Body.Close()
	body := output.NewCapture(model.MaxPayloadBytes)
	buffer := copyBuffers.Get().(*copyBuffer)
	defer copyBuffers.Put(buffer)
	if _, err := io.CopyBuffer(body, io.LimitReader(response.Body, maxResponseBytes), buffer[:]); err != nil {
		return nil, fmt.Errorf("read the service's response body: %w", err)
	}
	return &Response{
		StatusCode: response.StatusCode, Header: response.Header, statusLine: response.Status, body: body,
		attemptNumber: int(attempt.Task.Attempt), client: c, reportToken: attempt.ReportToken,
	}, nil
}

func (c *Client) buildRequest(ctx context.Context, attempt Request) (*http.Request, error) {
	body := invocation.GetBody(attempt.Payload)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.config.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = make(http.Header, 16)
	request.Header.Set("Content-Type", "application/json")
	for name, value := range invocation.AllHeaders(attempt.Function, attempt.Task, attempt.Trace) {
		request.Header.Set(name, value)
	}
	for name, value := range c.config.SecretHeaders {
		request.Header.Set(name, value)
	}
	if attempt.ReportURL != "" {
		addReportHeaders(request.Header, &attempt)
	}
	if c.config.SigningSecret != "" {
		// A receiver drops a repeated id, so a retry must have a new one.
		id := "msg_" + strconv.FormatInt(attempt.Task.Id, 10) + "_" + strconv.FormatInt(attempt.Task.Attempt, 10)
		err = AddSignature(request.Header, c.config.SigningSecret, id, body)
	}
	return request, err
}

func addReportHeaders(header http.Header, attempt *Request) {
	header.Set(HeaderReportURL, attempt.ReportURL)
	header.Set(HeaderReportToken, attempt.ReportToken)
	checkpoint := streams.EscapeHeaderValue(string(attempt.Task.Checkpoint))
	if len(checkpoint) > MaxCheckpointHeaderBytes {
		header.Set(HeaderCheckpointOmitted, "true")
	} else if checkpoint != "" {
		header.Set(HeaderCheckpoint, checkpoint)
	}
}
