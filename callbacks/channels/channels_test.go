package channels_test

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/mail"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/callbacks/channels"
	"github.com/rondo/rondo/internal/model"
)

const accessToken = "01234567/89abcdef"

// markupMessage contains a header injection and chat markup, which no channel may interpret.
var markupMessage = channels.Message{ID: "msg_1", Payload: []byte(`{"text":"down\r\nBcc: x@example.com <!channel> & <at user_id=\"all\">"}`)}

type recordedRequest struct {
	*http.Request
	body string
}

// sendToTestServer sends message through channel to a local server that responds with handler. It returns the request
// that the server received and the error from Send.
func sendToTestServer(t *testing.T, channel model.Channel, message channels.Message, handler http.HandlerFunc) (request recordedRequest, _ error) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		request = recordedRequest{r, string(body)}
		handler(w, r)
	}))
	defer server.Close()
	channel.Name, channel.URL = "c", model.NewSecret(server.URL+"/hook?access_token="+accessToken)
	require.NoError(t, channel.Validate())
	sender := channels.NewSender(channel, 1)
	defer sender.Close()
	err := sender.Send(t.Context(), message)
	return request, err
}

func respondWithBody(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
}

func computeHMAC(key, text string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(text))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

func TestWebhookHasStandardWebhooksSignature(t *testing.T) {
	key := strings.Repeat("k", 24)
	channel := model.Channel{Type: model.ChannelWebhook, Secret: model.NewSecret("whsec_" + base64.StdEncoding.EncodeToString([]byte(key)))}
	request, err := sendToTestServer(t, channel, markupMessage, respondWithBody(""))
	require.NoError(t, err)
	assert.Equal(t, string(markupMessage.Payload), request.body)
	assert.Equal(t, "msg_1", request.Header.Get("Webhook-Id"))
	signedContent := "msg_1." + request.Header.Get("Webhook-Timestamp") + "." + request.body
	assert.Equal(t, "v1,"+computeHMAC(key, signedContent), request.Header.Get("Webhook-Signature"))
}

func TestChatRequestHasServiceFormatAndNoMarkup(t *testing.T) {
	const sanitizedText = `down\r\nBcc: x@example.com ‹!channel› \u0026 ‹at user_id=\"all\"›`

	t.Run("Slack", func(t *testing.T) {
		request, err := sendToTestServer(t, model.Channel{Type: model.ChannelSlack}, markupMessage, respondWithBody("ok"))
		require.NoError(t, err)
		assert.JSONEq(t, `{"text":"down\r\nBcc: x@example.com &lt;!channel&gt; &amp; &lt;at user_id=\"all\"&gt;","mrkdwn":false}`, request.body)
	})

	t.Run("DingTalk", func(t *testing.T) {
		channel := model.Channel{Type: model.ChannelDingTalk, Secret: model.NewSecret("SEC1")}
		request, err := sendToTestServer(t, channel, markupMessage, respondWithBody(`{"errcode":0,"errmsg":"ok"}`))
		require.NoError(t, err)
		assert.Equal(t, `{"msgtype":"text","text":{"content":"`+sanitizedText+`"}}`, request.body)
		query := request.URL.Query()
		assert.Equal(t, accessToken, query.Get("access_token"))
		assert.Len(t, query.Get("timestamp"), 13, "a timestamp in milliseconds")
		assert.Equal(t, computeHMAC("SEC1", query.Get("timestamp")+"\nSEC1"), query.Get("sign"))
	})

	t.Run("WeCom", func(t *testing.T) {
		longMessage := channels.Message{Payload: []byte(`{"text":"` + strings.Repeat("满", 1000) + `"}`)}
		request, err := sendToTestServer(t, model.Channel{Type: model.ChannelWeCom}, longMessage, respondWithBody(`{"errcode":0}`))
		require.NoError(t, err)
		assert.Equal(t, `{"msgtype":"text","text":{"content":"`+strings.Repeat("满", 681)+`…"}}`, request.body)
	})

	t.Run("Lark", func(t *testing.T) {
		channel := model.Channel{Type: model.ChannelLark, Secret: model.NewSecret("s")}
		request, err := sendToTestServer(t, channel, markupMessage, respondWithBody(`{"code":0}`))
		require.NoError(t, err)
		var body struct{ Timestamp string }
		require.NoError(t, json.Unmarshal([]byte(request.body), &body))
		assert.Len(t, body.Timestamp, 10, "a timestamp in seconds")
		expected := fmt.Sprintf(`{"timestamp":%q,"sign":%q,"msg_type":"text","content":{"text":"%s"}}`,
			body.Timestamp, computeHMAC(body.Timestamp+"\ns", ""), sanitizedText)
		assert.Equal(t, expected, request.body)
	})
}

func TestChatCallbackNamesTaskBatchOrRun(t *testing.T) {
	for idField, expectedSubject := range map[string]string{"taskId": "task 7", "batchId": "batch 7", "runId": "run 7"} {
		callback := channels.Message{Payload: fmt.Appendf(nil, `{"name":"pay","outcome":"succeeded",%q:"7"}`, idField)}
		request, err := sendToTestServer(t, model.Channel{Type: model.ChannelSlack}, callback, respondWithBody("ok"))
		require.NoError(t, err)
		assert.Contains(t, request.body, "Rondo: "+expectedSubject+" of pay ended as succeeded")
	}
}

func TestSendErrorDescribesResponseWithoutLeakingURL(t *testing.T) {
	for expectedMessage, handler := range map[string]http.HandlerFunc{
		`200: {"errcode":310000}`: respondWithBody(`{"errcode":310000}`),
		`200: {"code":19021}`:     respondWithBody(`{"code":19021}`),
		"200: <html>":             respondWithBody("<html>"),
		"redirects are not followed": func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/moved" {
				http.Redirect(w, r, "/moved", http.StatusTemporaryRedirect)
			}
		},
		"404: no /…?…": func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, "no "+r.RequestURI, http.StatusNotFound)
		},
		`403: {"token":"…"}`: func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"token":"`+strings.ReplaceAll(accessToken, "/", `\/`)+`"}`, http.StatusForbidden)
		},
		"EOF": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		_, err := sendToTestServer(t, model.Channel{Type: model.ChannelLark}, markupMessage, handler)
		if assert.ErrorContains(t, err, expectedMessage) {
			assert.NotContains(t, err.Error(), accessToken)
		}
	}
}

// recordingSession is an SMTP session that records the arguments of AUTH, MAIL and RCPT, and the received messages.
type recordingSession struct {
	arguments []string
	messages  chan *mail.Message
}

func (s *recordingSession) AuthMechanisms() []string { return []string{sasl.Plain} }
func (s *recordingSession) Reset()                   {}
func (s *recordingSession) Logout() error            { return nil }

func (s *recordingSession) recordArgument(argument string) error {
	s.arguments = append(s.arguments, argument)
	return nil
}

func (s *recordingSession) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error { return s.recordArgument(user + ":" + password) }), nil
}

func (s *recordingSession) Mail(from string, _ *smtp.MailOptions) error {
	return s.recordArgument(from)
}
func (s *recordingSession) Rcpt(to string, _ *smtp.RcptOptions) error { return s.recordArgument(to) }

func (s *recordingSession) Data(r io.Reader) error {
	data, _ := io.ReadAll(r)
	message, err := mail.ReadMessage(bytes.NewReader(data))
	s.messages <- message
	return err
}

func TestEmailReachesRecipientsWithoutHeaderInjection(t *testing.T) {
	session := &recordingSession{messages: make(chan *mail.Message, 1)}
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return session, nil }))
	server.AllowInsecureAuth, server.ReadTimeout = true, time.Minute
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	go server.Serve(listener) //nolint:errcheck // returns when the listener is closed

	channel := model.Channel{
		Type: model.ChannelEmail, URL: model.NewSecret("smtp://me:p%40ss@" + listener.Addr().String()),
		From: "Rondo <r@example.com>", To: []string{"a@example.com", "b@example.com"},
	}
	require.NoError(t, channels.NewSender(channel, 1).Send(t.Context(), markupMessage))

	require.Len(t, session.messages, 1)
	message := <-session.messages
	assert.Equal(t, []string{"me:p@ss", "r@example.com", "a@example.com", "b@example.com"}, session.arguments)
	assert.Contains(t, message.Header.Get("Subject"), "down")
	assert.Empty(t, message.Header.Get("Bcc"))
	body, err := io.ReadAll(message.Body)
	require.NoError(t, err)
	assert.Contains(t, string(body), "<!channel>")
}
