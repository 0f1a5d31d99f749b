// Package channels delivers callbacks and alerts to webhooks, chat services and email. It is not a public API: only the
// node uses it.
package channels

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/rondo/rondo/internal/linklocal"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/retry"
	"github.com/rondo/rondo/streams/invocation/httpcall"
)

// Message is one notification to deliver. It corresponds to one task of the channel's function.
type Message struct {
	// ID is the same in every attempt, so that the receiver can deduplicate deliveries.
	ID      string
	Payload []byte
	// Delivered is [RecipientError.Delivered] from the previous attempt. An email is not sent to these recipients again.
	Delivered []string
}

// ResponseError is an HTTP response that indicates a failed delivery.
type ResponseError struct {
	Status int
	// Body is the start of the response body, with the parts of the channel's URL redacted.
	Body string
	// RetryAfter is the delay from the Retry-After header, or 0.
	RetryAfter time.Duration
}

func (r *ResponseError) Error() string {
	if r.Status/100 == 3 {
		return fmt.Sprintf("the receiver returned status %d, and redirects are not followed", r.Status)
	}
	if r.Body == "" {
		return fmt.Sprintf("the receiver returned status %d", r.Status)
	}
	return fmt.Sprintf("the receiver returned status %d: %s", r.Status, r.Body)
}

// Sender delivers messages to one channel. Its errors never contain the channel's URL, which may be a credential.
type Sender struct {
	channel model.Channel
	client  *http.Client
}

// dialer makes the HTTP connections of every channel.
var dialer = &net.Dialer{Control: linklocal.ControlDial}

// NewSender returns a sender for channel, which must be valid. It keeps up to maxIdleConnections connections open.
func NewSender(channel model.Channel, maxIdleConnections int) *Sender {
	return &Sender{channel, &http.Client{
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         dialer.DialContext,
			TLSClientConfig:     newTLSConfig(&channel),
			ForceAttemptHTTP2:   true,
			MaxIdleConnsPerHost: maxIdleConnections,
			IdleConnTimeout:     time.Minute,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Close closes the idle connections.
func (s *Sender) Close() { s.client.CloseIdleConnections() }

// Send makes one attempt to deliver message. It returns a [*ResponseError] if an HTTP receiver rejects the message, and
// a [*RecipientError] if an SMTP server rejects some recipients.
func (s *Sender) Send(ctx context.Context, message Message) (err error) {
	defer func() { err = explainCertificateError(err) }()
	switch s.channel.Type {
	case model.ChannelWebhook:
		return s.sendWebhook(ctx, message)
	case model.ChannelEmail:
		return s.sendEmail(ctx, message)
	default:
		return s.sendChat(ctx, message.formatText())
	}
}

// sendWebhook posts the payload with the signature headers of the Standard Webhooks specification.
func (s *Sender) sendWebhook(ctx context.Context, message Message) error {
	header := http.Header{}
	if err := httpcall.AddSignature(header, s.channel.Secret.Reveal(), message.ID, message.Payload); err != nil {
		return err
	}
	_, err := s.postJSON(ctx, s.channel.URL.Reveal(), header, message.Payload)
	return err
}

func (s *Sender) postJSON(
	ctx context.Context, address string, header http.Header, body []byte,
) (responseBody []byte, err error) {
	defer func() {
		if urlErr, ok := errors.AsType[*url.Error](err); ok {
			err = urlErr.Err
		}
	}()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = header
	header.Set("Content-Type", "application/json")
	header.Set("User-Agent", "Rondo")
	response, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	responseBody, _ = io.ReadAll(io.LimitReader(response.Body, 4<<10)) // a read error does not change the status code
	if response.StatusCode/100 == 2 {
		return responseBody, nil
	}
	responseErr := &ResponseError{Status: response.StatusCode, Body: s.buildRedactedExcerpt(responseBody)}
	responseErr.RetryAfter, _ = retry.After(response.Header)
	return nil, responseErr
}

// buildRedactedExcerpt returns the start of a response body, without the secret parts of the channel's URL.
func (s *Sender) buildRedactedExcerpt(body []byte) string {
	address, _ := url.Parse(s.channel.URL.Reveal()) // the channel's URL has been validated
	redacted := httpcall.NewRedactor(address, true, nil).Redact(body)
	return model.SummarizeError(strings.Join(strings.Fields(string(redacted)), " "))
}

// formatText returns the human-readable form of the message: an alert's text, a summary of a callback, or otherwise the
// raw payload.
func (message Message) formatText() string {
	var fields struct {
		model.Completion
		Text string `json:"text"`
	}
	switch err := json.Unmarshal(message.Payload, &fields); {
	case err == nil && fields.Text != "":
		return fields.Text
	case err != nil || fields.Outcome == "":
		return string(message.Payload)
	}
	subject := "batch " + fields.BatchID
	if fields.TaskID != "" {
		subject = "task " + fields.TaskID
	} else if fields.RunID != "" {
		subject = "run " + fields.RunID
	}
	text := fmt.Sprintf("Rondo: %s of %s ended as %s", subject, fields.Name, fields.Outcome)
	for _, field := range [][2]string{{"bizNo", fields.BizNo}, {"last error", model.SummarizeError(fields.Error)}} {
		if field[1] != "" {
			text += "\n" + field[0] + ": " + field[1]
		}
	}
	return text
}
