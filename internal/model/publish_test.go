package model_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/internal/model"
)

func TestPublishValidate(t *testing.T) {
	for _, valid := range []model.Publish{{}, {Subject: "a.b"}, {FailureSubject: "a", Connection: "production"}} {
		assert.NoError(t, valid.Validate())
		assert.Equal(t, valid.Connection, model.GetPublishConnection(valid.FunctionName()))
	}
	for invalid, expected := range map[model.Publish]string{
		{Subject: "a.*"}:                    "wildcard",
		{FailureSubject: "a.>"}:             "wildcard",
		{Subject: "a..b"}:                   "empty token",
		{Subject: "a b\r\n"}:                "space or a control character",
		{Subject: "rondo.default.submit.f"}: "reserved",
		{Subject: "rondo-to.token.a"}:       "reserved",
		{Subject: "_INBOX.a"}:               "reserved",
		{Subject: "a", FailureSubject: "a"}: "must differ",
		{Connection: "production"}:          "requires subject",
		{Subject: "a", Connection: "-"}:     "must start with",

		{Subject: "$JS.API.INFO", Connection: "production"}:                  "reserved",
		{Subject: "a", Connection: strings.Repeat("c", model.MaxNameLength)}: "longer than",
	} {
		assert.ErrorContains(t, invalid.Validate(), expected, "%#v", invalid)
	}
}
