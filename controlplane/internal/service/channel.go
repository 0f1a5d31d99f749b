package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"slices"
	"time"

	"github.com/rondo/rondo/controlplane/internal/diagnostics"
	"github.com/rondo/rondo/controlplane/internal/health"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

// Channels implements the operations on a group's channels and alerts.
type Channels struct{ group *Group }

// NewChannels returns the operations for g.
func NewChannels(g *Group) Channels { return Channels{g} }

// ListChannels returns the group's channels without their credentials, sorted by name.
func (c Channels) ListChannels(ctx context.Context) (documents []api.ChannelDetails, _ error) {
	stats, err := c.group.getStats(ctx)
	if err != nil {
		return nil, err
	}
	snapshot := c.group.driver.Catalog()
	for _, channel := range snapshot.Channels {
		documents = append(documents, newChannelDetails(channel, &stats.Stats, snapshot.Alerts))
	}
	return documents, nil
}

func newChannelDetails(channel model.Channel, stats *diagnostics.Stats, alerts []model.AlertRule) api.ChannelDetails {
	function := stats.FindFunction(channel.FunctionName())
	document := api.ChannelDetails{
		ChannelSummary: api.NewChannelSummary(channel), From: channel.From, TLSFingerprint: channel.TLSFingerprint,
		HasSecret: !channel.Secret.IsZero(), State: api.ChannelActive, Pending: function.Live, Dead: function.Dead,
		Alerts: health.ListAlertsOfChannel(alerts, channel.Name),
	}
	if attempts := &function.RecentAttempts; attempts.HasLastAttemptFailed() {
		document.State = api.ChannelFailing
		document.LastError, document.LastErrorAt = attempts.LastError, attempts.LastErrorAt.ToTime()
	}
	if function.Paused {
		document.State = api.ChannelPaused
	}
	return document
}

// findChannel returns the channel with name, with its credentials.
func (c Channels) findChannel(name string) (model.Channel, error) {
	channels := c.group.driver.Catalog().Channels
	if i := slices.IndexFunc(channels, func(channel model.Channel) bool { return channel.Name == name }); i >= 0 {
		return channels[i], nil
	}
	return model.Channel{}, model.NotFound.Errorf("channel %.100q does not exist in this group", name)
}

// GetChannel returns the channel with name, without its credentials.
func (c Channels) GetChannel(ctx context.Context, name string) (api.ChannelDetails, error) {
	channel, err := c.findChannel(name)
	if err != nil {
		return api.ChannelDetails{}, err
	}
	stats, err := c.group.getStats(ctx)
	if err != nil {
		return api.ChannelDetails{}, err
	}
	return newChannelDetails(channel, &stats.Stats, c.group.driver.Catalog().Alerts), nil
}

// PutChannel creates or replaces a channel. [model.HiddenSecret] keeps a stored secret, even one that was resolved from
// a reference. A webhook without a secret gets a new one, which only the result has.
func (c Channels) PutChannel(ctx context.Context, channel model.Channel) (saved api.SavedChannel, _ error) {
	stored, _ := c.findChannel(channel.Name)
	references := model.ListSecrets(model.ExportSecrets(stored, "channel", stored.Name))
	channel = model.ReplaceSecrets(channel, func(path string, secret model.Secret) model.Secret {
		if secret == model.NewSecret(model.HiddenSecret) && model.ListSecrets(stored)[path].Ref() != (model.SecretRef{}) {
			return references[path]
		}
		return secret
	})
	if channel.Type == model.ChannelWebhook && channel.Secret.IsZero() {
		key := make([]byte, 32)
		_, _ = rand.Read(key) // crypto/rand.Read never returns an error
		saved.Secret = "whsec_" + base64.StdEncoding.EncodeToString(key)
		channel.Secret = model.NewSecret(saved.Secret)
	}
	applied, err := c.group.ApplyManifest(ctx, &model.Manifest{Channels: []model.Channel{channel}}, "", false)
	if err != nil {
		return api.SavedChannel{}, err
	}
	saved.ManifestChange = applied.Changes[0]
	return saved, nil
}

// channelTestTimeout is longer than the default timeout of a delivery attempt.
const channelTestTimeout = 40 * time.Second

// TestChannel submits a message to the channel with name, and waits for the outcome of its first attempt. It then
// deletes the task, so that a failed delivery is not retried.
func (c Channels) TestChannel(ctx context.Context, name string) (result api.ChannelTest, _ error) {
	channel, err := c.GetChannel(ctx, name)
	if err == nil && channel.State == api.ChannelPaused {
		err = model.Conflict.Errorf("channel %s is paused: resume the function %s%[1]s", name, model.ChannelPrefix)
	}
	if err != nil {
		return result, err
	}
	message := map[string]string{"kind": "test", "text": "Rondo: this is a test of the channel " + name}
	submission := model.Submission{Function: model.ChannelPrefix + name, Payload: api.MustEncodeJSON(message)}
	submitted, err := c.group.SubmitAndWait(ctx, []model.Submission{submission})
	if err := cmp.Or(err, submitted.Rejections[0]); err != nil {
		return result, err
	}
	id := submitted.Receipts[0].ID
	cleanupCtx := withInternalAdmin(context.WithoutCancel(ctx)) // the caller has not asked for a deletion: no audit entry
	defer func() { _, _ = c.group.ApplyTaskAction(cleanupCtx, model.ActionDelete, id, nil) }()
	for deadline := time.Now().Add(channelTestTimeout); time.Now().Before(deadline); {
		t, err := c.group.getTaskView(ctx, id, 100*time.Millisecond) // only the end of a task wakes a wait
		if err != nil {
			return result, err
		}
		if t.State == model.Succeeded {
			return api.ChannelTest{Delivered: true}, nil
		}
		if t.LastAttempt.Error != "" || t.State.IsTerminal() {
			return api.ChannelTest{Error: cmp.Or(t.LastAttempt.Error, "the message is "+t.State.String())}, nil
		}
	}
	return api.ChannelTest{Error: "no attempt has ended within " + channelTestTimeout.String()}, nil
}
