package model

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"net/mail"
	"net/url"
	"strings"
)

// ChannelPrefix is the prefix of the internal function that a node runs for each channel.
const ChannelPrefix = "channel:"

// ChannelType selects the protocol and the message format of a channel.
type ChannelType string

// The channel types.
const (
	ChannelWebhook  ChannelType = "webhook"
	ChannelSlack    ChannelType = "slack"
	ChannelDingTalk ChannelType = "dingtalk"
	ChannelWeCom    ChannelType = "wecom"
	ChannelLark     ChannelType = "lark"
	ChannelEmail    ChannelType = "email"
)

// AllChannelTypes lists the values of [ChannelType].
var AllChannelTypes = []ChannelType{
	ChannelWebhook, ChannelSlack, ChannelDingTalk, ChannelWeCom, ChannelLark, ChannelEmail,
}

// Channel is an external destination for callbacks and alerts. Only an admin can define one.
type Channel struct {
	Name string      `json:"name" doc:"The name of the channel."`
	Type ChannelType `json:"type,omitempty" doc:"The service that receives the messages."`
	URL  Secret      `json:"url,omitzero" doc:"The URL of the webhook or the mail server."`
	// Secret is the key that signs messages. It is required for a webhook, and optional for DingTalk and Lark.
	Secret Secret `json:"secret,omitzero" doc:"The key that signs messages. A webhook requires one."`
	// From and To apply only to an email channel.
	From string   `json:"from,omitempty" doc:"The sender address of an email channel."`
	To   []string `json:"to,omitempty" doc:"The recipient addresses of an email channel."`
	// TLSFingerprint is the SHA-256 hash, in hex, of the only server certificate to trust. It makes TLS mandatory.
	TLSFingerprint string `json:"tlsFingerprint,omitempty" doc:"The SHA-256 hash, in hex, of the only server certificate to trust."`
}

// FunctionName returns the name of the function whose tasks deliver the channel's messages.
func (c *Channel) FunctionName() string { return ChannelPrefix + c.Name }

// Origin returns the scheme and host of URL, which contain no credentials. c must be valid.
func (c *Channel) Origin() string {
	address, _ := url.Parse(c.URL.Reveal())
	return address.Scheme + "://" + address.Host
}

// Validate returns a [FieldError] for the first invalid field of c.
func (c Channel) Validate() error {
	return cmp.Or(
		validateEntryName("channel", c.Name),
		validateEntryName("channel", c.FunctionName()),
		validateRequiredEnum("type", c.Type, AllChannelTypes...),
		c.validateURL(),
		c.validateSecret(),
		c.validateAddresses(),
		c.validateFingerprint(),
	)
}

// DecodeFingerprint returns the hash in TLSFingerprint, or nil if that is empty or invalid. It also accepts the output
// of `openssl x509 -fingerprint -sha256`.
func (c *Channel) DecodeFingerprint() []byte {
	digits := c.TLSFingerprint[strings.LastIndexByte(c.TLSFingerprint, '=')+1:]
	if hash, err := hex.DecodeString(strings.ReplaceAll(digits, ":", "")); err == nil && len(hash) == sha256.Size {
		return hash
	}
	return nil
}

func (c *Channel) validateFingerprint() error {
	switch {
	case c.TLSFingerprint == "":
	case c.DecodeFingerprint() == nil || len(c.TLSFingerprint) > MaxKeyBytes:
		return NewFieldError("tlsFingerprint", "must be a SHA-256 hash: 64 hex digits, with or without colons")
	case strings.HasPrefix(strings.ToLower(c.URL.Reveal()), "http:"):
		return NewFieldError("tlsFingerprint", "requires TLS, but url starts with http: use https")
	}
	return nil
}

func (c *Channel) validateURL() error {
	schemes, example := []string{"https", "http"}, "https://example.com/hook"
	if c.Type == ChannelEmail {
		schemes, example = []string{"smtp", "smtps"}, "smtp://user:password@mail.example.com:587"
	}
	return validateOutboundURL(c.URL.Reveal(), example, schemes...)
}

func (c *Channel) validateSecret() error {
	if c.Type == ChannelWebhook {
		if err := ValidateSigningSecret(c.Secret.Reveal()); err != nil {
			return NewFieldError("secret", "a webhook %v; `rondo channel set` generates one", err)
		}
	}
	supportsSecret := c.Type == ChannelWebhook || c.Type == ChannelDingTalk || c.Type == ChannelLark
	return cmp.Or(
		rejectIfSet("secret", !c.Secret.IsZero() && !supportsSecret, "a webhook, DingTalk or Lark"),
		wrapFieldError("secret", ValidateKey("secret", c.Secret.Reveal())),
	)
}

func (c *Channel) validateAddresses() error {
	const maxRecipients = 50
	if c.Type != ChannelEmail {
		const appliesTo = "an email channel"
		return cmp.Or(rejectIfSet("from", c.From != "", appliesTo), rejectIfSet("to", c.To != nil, appliesTo))
	}
	if len(c.To) == 0 || len(c.To) > maxRecipients {
		return NewFieldError("to", "must list from 1 to %d addresses", maxRecipients)
	}
	for i, address := range append([]string{c.From}, c.To...) {
		if _, err := mail.ParseAddress(address); err != nil || len(address) > MaxTextBytes {
			return NewFieldError([]string{"from", "to"}[min(i, 1)], "%.100q is not a single email address", address)
		}
	}
	return nil
}
