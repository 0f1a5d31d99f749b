package model_test

import (
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/proptest"
)

func TestMessageTriggerValidateNamesInvalidField(t *testing.T) {
	for expected, trigger := range map[string]model.MessageTrigger{
		"subject: \"a..b\" has an empty token":        {Subject: "a..b"},
		"subject: \"a b\" has a space":                {Subject: "a b"},
		"subject: \"a*\" has a wildcard inside":       {Subject: "a*"},
		"subject: \"a.>.b\" has a token after >":      {Subject: "a.>.b"},
		"subject: the subject is 256 bytes":           {Subject: strings.Repeat("a", 256)},
		"stream: requires connection":                 {Stream: "S"},
		"connection: requires stream":                 {Connection: "c"},
		"stream: \"a.b\" is not the name of a stream": {Connection: "c", Stream: "a.b"},
		"start: \"0\" is not":                         {Start: "0"},
		"start: \"2027-01-31\" is not":                {Start: "2027-01-31"},
		"function: the function name":                 {Function: "a b"},
		"batch: size is 5001":                         {Batch: &model.MessageBatch{Size: new(5001)}},
		"batch: size is 0":                            {Batch: &model.MessageBatch{Size: new(0)}},
		"batch: wait is 0":                            {Batch: &model.MessageBatch{Wait: new(model.Duration(0))}},
		"batch: size is -1":                           {Batch: &model.MessageBatch{Size: new(-1)}},
		"batch: wait is 1h":                           {Batch: &model.MessageBatch{Wait: new(model.Duration(time.Hour))}},
	} {
		trigger.Name = "t"
		assert.ErrorContains(t, trigger.Validate(), expected)
	}
}

func TestBrokerAcceptsEveryValidTriggerSubject(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		subject := rapid.StringMatching(`[a.*> \t]{1,6}`).Draw(t, "subject")
		if (model.MessageTrigger{Name: "t", Subject: subject}).Validate() == nil {
			assert.True(t, server.IsValidSubject(subject))
		}
	})
}
