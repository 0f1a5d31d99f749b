package model_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/model"
)

func TestValidateSettingsChecksService(t *testing.T) {
	const valid = `"executor": "http", "url": "https://example.com/run"`
	for fields, expectedError := range map[string]string{
		valid + `, "headers": {"Authorization": "Bearer SECRET"}, "secret": "whsec_` + strings.Repeat("A", 32) + `"`: "",
		`"executor": "worker", "url": "", "headers": {}`:                                                             "",

		`"executor": "http"`:                                          "url: must be a URL",
		`"url": "https://example.com"`:                                "executor: http",
		`"executor": "http", "url": "ftp://u:SECRET@example.com"`:     "url: must be a URL",
		`"executor": "http", "url": "http://u:SECRET@169.254.0.1"`:    "link-local",
		`"executor": "http", "url": "http://[fe80::1%25eth0]:80/"`:    "link-local",
		`"executor": "http", "url": "http://[::ffff:169.254.0.1]/"`:   "link-local",
		`"executor": "http", "url": "http://example.com:0/"`:          "port must be from 1 to 65535",
		`"executor": "http", "url": "http://example.com:80800/"`:      "port must be from 1 to 65535",
		valid + `, "secret": "SECRET"`:                                "whsec_",
		valid + `, "selector": {"a": "b"}`:                            "selector",
		valid + `, "headers": {"Host": "SECRET"}`:                     "node controls it",
		valid + `, "headers": {"rondo-attempt": "SECRET"}`:            "node controls it",
		valid + `, "headers": {"Bearer SECRET": "a"}`:                 "name of an HTTP header",
		valid + `, "headers": {"A": "SECRET\r\nB: c"}`:                "one line",
		valid + `, "headers": {"X-Key": "SECRET", "x-key": "SECRET"}`: "listed twice",
	} {
		var settings model.Settings
		require.NoError(t, json.Unmarshal([]byte("{"+fields+"}"), &settings))
		if err := settings.ValidateSettings(nil); expectedError == "" {
			assert.NoError(t, err, fields)
		} else if assert.ErrorContains(t, err, expectedError, fields) {
			assert.NotContains(t, err.Error(), "SECRET")
		}
	}
}

func TestChannelRejectsLinkLocalURL(t *testing.T) {
	channel := model.Channel{Name: "c", Type: model.ChannelSlack, URL: model.NewSecret("http://169.254.0.1/hook")}
	assert.ErrorContains(t, channel.Validate(), "link-local")
}
