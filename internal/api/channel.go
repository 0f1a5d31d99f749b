package api

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/rondo/rondo/internal/model"
)

// ChannelDetails is a channel without its credentials, with the state of its deliveries.
type ChannelDetails struct {
	ChannelSummary
	From           string `json:"from,omitempty"`
	TLSFingerprint string `json:"tlsFingerprint,omitempty"`
	HasSecret      bool   `json:"hasSecret"`

	State       string    `json:"state" enum:"active,failing,paused" doc:"failing means that its last delivery attempt failed."`
	Pending     int       `json:"pending" doc:"The messages that have not been delivered yet."`
	Dead        int       `json:"dead" doc:"The messages that will not be delivered unless they are retried."`
	LastError   string    `json:"lastError,omitempty" doc:"Set while it is failing."`
	LastErrorAt time.Time `json:"lastErrorAt,omitzero"`
	Alerts      []string  `json:"alerts,omitempty" doc:"The alerts that notify it."`
}

// The states of a [ChannelDetails].
const (
	ChannelActive  = "active"
	ChannelFailing = "failing"
	ChannelPaused  = "paused"
)

// SavedChannel is the response to a request that saves a channel.
type SavedChannel struct {
	ManifestChange
	Secret string `json:"secret,omitempty" doc:"The signing secret of a webhook, if the node has generated it. It is never shown again."`
}

// ChannelTest is the result of the one attempt to deliver a test message.
type ChannelTest struct {
	Delivered bool   `json:"delivered"`
	Error     string `json:"error,omitempty"`
}

// AlertDetails is an alert rule with its current state.
type AlertDetails struct {
	Alert
	Status AlertStatus `json:"status"`
}

// AlertStatus tells whether the condition of an alert is met, and whether its messages arrive.
type AlertStatus struct {
	State    string    `json:"state" enum:"quiet,firing" doc:"An alert on events is firing from an occurrence until its throttle interval has passed."`
	SentAt   time.Time `json:"sentAt,omitzero" doc:"When its last message was queued."`
	Count    int       `json:"count" doc:"The functions or jobs in its condition, or the occurrences that no message has reported yet."`
	Subjects []string  `json:"subjects,omitempty" doc:"The names of the first five of those functions or jobs."`

	DeliveryErrors []string `json:"deliveryErrors,omitempty" doc:"One entry for each of its channels that is missing, paused or failing."`
}

// ChannelClient calls the operations on channels.
type ChannelClient struct{ client *Client }

// NewChannelClient returns a ChannelClient that sends its requests with client.
func NewChannelClient(client *Client) ChannelClient { return ChannelClient{client} }

func buildChannelPath(name string) string { return "/channels/" + url.PathEscape(name) }

// GetChannel returns the channel with name.
func (c ChannelClient) GetChannel(ctx context.Context, name string) (ChannelDetails, error) {
	return c.client.callGroup[ChannelDetails](ctx, http.MethodGet, buildChannelPath(name), nil, nil)
}

// PutChannel creates or replaces a channel. A secret with the value [model.HiddenSecret] keeps the stored one.
func (c ChannelClient) PutChannel(ctx context.Context, channel model.Channel) (SavedChannel, error) {
	return c.client.sendDocument[SavedChannel](ctx, http.MethodPut, buildChannelPath(channel.Name), channel)
}

// TestChannel makes one attempt to deliver a test message to the channel with name.
func (c ChannelClient) TestChannel(ctx context.Context, name string) (ChannelTest, error) {
	return c.client.callGroup[ChannelTest](ctx, http.MethodPost, buildChannelPath(name)+"/test", nil, nil)
}
