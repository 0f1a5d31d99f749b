package executors

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/invocation/scope"
)

// attemptEnd is how an error completes an attempt.
type attemptEnd struct {
	outcome model.Outcome
	delay   time.Duration
	text    string
}

func describeEnd(err error) (end attemptEnd) {
	outcome, delay := scope.ClassifyError(err)
	if end.outcome, end.delay = outcome, model.OrZero(delay); err != nil {
		end.text = err.Error()
	}
	return end
}

func TestParseAck(t *testing.T) {
	const nak = "the subscriber sent a nak"
	for body, expected := range map[string]attemptEnd{
		"+ACK":                {outcome: model.OutcomeSucceeded},
		`+NXT {"batch":1}`:    {outcome: model.OutcomeSucceeded},
		"-NAK":                {model.OutcomeFailed, 0, nak},
		"-NAK\n":              {model.OutcomeFailed, 0, nak},
		"-NAK 2s":             {model.OutcomeFailed, 2 * time.Second, nak},
		`-NAK {"delay": 500}`: {model.OutcomeFailed, 500, nak},
		`-NAK{"delay":500}`:   {model.OutcomeFailed, 500, nak},
		`-NAK {"delay": -1}`:  {model.OutcomeFailed, 0, nak},
		"+TERM\n":             {model.OutcomePermanent, 0, "the subscriber terminated the message"},
		"+TERM bad file":      {model.OutcomePermanent, 0, "bad file"},
	} {
		isAck, isInProgress, err := parseAck([]byte(body))
		assert.True(t, isAck && !isInProgress, body)
		assert.Equal(t, expected, describeEnd(err), body)
	}
	isAck, isInProgress, _ := parseAck([]byte("+WPI"))
	assert.True(t, isAck && isInProgress)
	for _, reply := range []string{"", "-1", `"-NAK"`, "+OK 3 rows"} {
		isAck, _, _ = parseAck([]byte(reply))
		assert.False(t, isAck, reply)
	}
}

func TestParseResponseClassifiesErrorHeaders(t *testing.T) {
	for expected, header := range map[attemptEnd]nats.Header{
		{outcome: model.OutcomeSucceeded}:                 {"Retry-After": {"5"}},
		{model.OutcomeFailed, 0, "busy: 1"}:               {"rondo-error": {"busy"}},
		{model.OutcomeFailed, 0, "1"}:                     {"Rondo-Error": {""}},
		{model.OutcomeFailed, 0, "E42: 1"}:                {serviceErrorCodeHeader: {"E42"}},
		{model.OutcomeFailed, 5 * time.Second, "busy: 1"}: {"Rondo-Error": {"busy"}, "retry-after": {"5"}},
		{model.OutcomePermanent, 0, "422: invalid: 1"}:    {serviceErrorCodeHeader: {"422"}, serviceErrorHeader: {"invalid"}},
		{model.OutcomeSnoozed, 5 * time.Second, "429: 1"}: {errorCodeHeader: {"429"}, "Retry-After": {"5"}},
	} {
		result, err := parseResponse(&nats.Msg{Header: header, Data: []byte("1")}, 1, 100)
		assert.Equal(t, expected, describeEnd(err), "%v", header)
		assert.Equal(t, err == nil, len(result) > 0, "%v", header)
	}
}
