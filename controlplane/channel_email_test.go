package controlplane_test

import (
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/emersion/go-smtp"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/testkit/must"
)

// mailRelay is the state of an SMTP server that always rejects the user "unknown", and rejects the user "greylisted"
// once with a temporary error.
type mailRelay struct {
	mu           sync.Mutex
	deliveries   []string
	isGreylisted bool
}

type mailSession struct {
	relay      *mailRelay
	recipients []string
}

func (s *mailSession) Reset()                               { s.recipients = nil }
func (s *mailSession) Logout() error                        { return nil }
func (s *mailSession) Mail(string, *smtp.MailOptions) error { return nil }

func (s *mailSession) Rcpt(to string, _ *smtp.RcptOptions) error {
	s.relay.mu.Lock()
	defer s.relay.mu.Unlock()
	user, _, _ := strings.Cut(to, "@")
	if user == "unknown" {
		return &smtp.SMTPError{Code: 550, Message: "no such user"}
	}
	if user == "greylisted" && s.relay.isGreylisted {
		s.relay.isGreylisted = false
		return &smtp.SMTPError{Code: 451, Message: "try again later"}
	}
	s.recipients = append(s.recipients, user)
	return nil
}

func (s *mailSession) Data(body io.Reader) error {
	_, err := io.Copy(io.Discard, body)
	s.relay.mu.Lock()
	defer s.relay.mu.Unlock()
	s.relay.deliveries = append(s.relay.deliveries, s.recipients...)
	return err
}

func (r *mailRelay) listDeliveries() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Join(r.deliveries, " ")
}

// startMailRelay starts an SMTP server, which offers STARTTLS unless tlsConfig is nil.
func startMailRelay(t *testing.T, tlsConfig *tls.Config) (relay *mailRelay, address string) {
	relay = &mailRelay{isGreylisted: true}
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return &mailSession{relay: relay}, nil }))
	server.TLSConfig = tlsConfig
	listener := must.For(t).Get(new(net.ListenConfig).Listen(newTestContext(t), "tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	go server.Serve(listener) //nolint:errcheck // Serve returns when the listener is closed
	return relay, listener.Addr().String()
}

// sendEmail creates an email channel with the additional YAML keys, submits one message to it, and returns that task
// once it has ended.
func sendEmail(f *fixture, channel, address, keys string) api.Task {
	f.applyManifest(fmt.Sprintf(`
channels: [{name: %[1]s, type: email, url: "smtp://%s", from: r@example.com, %s}]
functions: [{name: "channel:%[1]s", maxAttempts: 3, backoff: {fixed: 10ms}}]`, channel, address, keys))
	receipts := must.For(f.t).Get(f.api.SubmitTasks(f.ctx, "function", "channel:"+channel, []api.Submission{{Payload: []byte(`{"text":"down"}`)}}))
	return must.For(f.t).Get(f.api.GetTask(f.ctx, receipts[0].ID, time.Minute))
}

func TestEmailReachesEachAcceptedRecipientOnce(t *testing.T) {
	f := startParallelNode(t)
	for channel, c := range map[string]struct{ to, deliveries, outcome, cause string }{
		"permanent": {"a unknown b", "a b", "dead 1", "2 of 3 recipients; the server rejected <unknown@example.com>: 550"},
		"temporary": {"a greylisted", "a greylisted", "succeeded 2", ""},
		"both":      {"unknown greylisted a", "a greylisted", "dead 2", "2 of 3 recipients"},
		"all":       {"unknown", "", "dead 3", "0 of 1 recipients"},
	} {
		relay, address := startMailRelay(t, nil)
		task := sendEmail(f, channel, address, "to: ["+strings.ReplaceAll(c.to, " ", "@example.com, ")+"@example.com]")
		if actual := relay.listDeliveries(); actual != c.deliveries || fmt.Sprint(task.State, " ", task.Attempt) != c.outcome ||
			!strings.Contains(task.Error, c.cause) {
			t.Errorf("%s: delivered to %q, and the task is %+v", channel, actual, task)
		}
	}
}

func TestEmailTrustsSelfSignedCertificateOnlyByFingerprint(t *testing.T) {
	f := startParallelNode(t)
	certificateSource := httptest.NewTLSServer(nil)
	certificateSource.Close()
	fingerprint := fmt.Sprintf("%x", sha256.Sum256(certificateSource.Certificate().Raw))
	relay, address := startMailRelay(t, &tls.Config{Certificates: certificateSource.TLS.Certificates})
	_, plainAddress := startMailRelay(t, nil)
	for channel, c := range map[string]struct{ address, fingerprint, expectedError string }{
		"unpinned":  {address, "", "--tls-fingerprint " + fingerprint},
		"mismatch":  {address, strings.Repeat("AB:", 31) + "AB", "is not the channel's tlsFingerprint"},
		"downgrade": {plainAddress, fingerprint, "does not support STARTTLS"},
		"pinned":    {address, fingerprint, ""},
	} {
		task := sendEmail(f, channel, c.address, fmt.Sprintf("to: %s@example.com, tlsFingerprint: %q", channel, c.fingerprint))
		if !strings.Contains(task.Error, c.expectedError) {
			t.Errorf("%s: got %q, expected %q", channel, task.Error, c.expectedError)
		}
	}
	if actual := relay.listDeliveries(); actual != "pinned" {
		t.Errorf("delivered to %q", actual)
	}
}

func TestChatChannelHasDefaultRateLimit(t *testing.T) {
	f := startParallelNode(t)
	for channelType, expected := range map[string]string{"slack": "1/s", "dingtalk": "20/m", "wecom": "20/m", "lark": "100/m"} {
		f.applyManifest(fmt.Sprintf(`channels: [{name: %[1]s, type: %[1]s, url: "http://127.0.0.1:1/unused"}]`, channelType))
		waitUntil(t, channelType+" has the rateLimit "+expected, func() bool {
			functions := must.For(t).Get(f.api.ListResources[api.Function](f.ctx, "function")).Items
			return slices.ContainsFunc(functions, func(function api.Function) bool {
				return function.Name == "channel:"+channelType &&
					strings.Contains(string(api.MustEncodeJSON(function.Declared)), `"rateLimit":"`+expected+`"`)
			})
		})
	}
}
