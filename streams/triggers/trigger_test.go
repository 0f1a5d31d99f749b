package triggers_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/proptest"
	"github.com/rondo/rondo/streams/triggers"
)

const maxPayloadBytes = 10_000

// evaluateMessage returns message as the trigger with definition passes it to the engine.
func evaluateMessage(definition model.MessageTrigger, message model.Message) (m model.TriggerMessage) {
	definition.Name, definition.Subject, definition.Function = "t", ">", "f"
	trigger := triggers.NewSet([]model.MessageTrigger{definition}, nil, maxPayloadBytes).Find("t")
	if err := trigger.Evaluate(triggers.NewInput(&message), &m); err != nil {
		trigger.MarkDead(&m, err)
	}
	return m
}

func TestExpressionsReadBodySubjectAndHeaders(t *testing.T) {
	definition := model.MessageTrigger{
		When: `args.total > 100 && subject.endsWith(".created")`, IdempotentID: "args.id", Key: "tokens[1]",
		BizNo: `headers["Shop"] + headers[?"Missing"].orValue("!")`,
	}
	const traceParent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	message := model.Message{
		Subject: "orders.eu.created", Body: []byte(`{"total": 100.5, "id": 9007199254740993}`),
		Headers: map[string][]string{"Shop": {"a", "b"}, "Traceparent": {traceParent}, "rondo-depth": {"16"}},
	}
	m := evaluateMessage(definition, message)
	assert.Equal(t, []string{"", "9007199254740993", "eu", "a!", traceParent},
		[]string{m.Error, m.IdempotentID, m.Key, m.BizNo, m.Trace})
	assert.Equal(t, model.MaxMessageDepth, m.Depth)
	assert.Equal(t, &model.MessageOrigin{Trigger: "t", Messages: []model.MessageInfo{
		{Subject: message.Subject, Headers: message.Headers, Encoding: model.BodyJSON},
	}}, model.ParseMessageOrigin(m.Origin))

	message.Body = []byte(`{"total": 100}`)
	assert.Equal(t, model.TriggerMessage{Trigger: "t", IsFiltered: true}, evaluateMessage(definition, message))
}

func TestMessageThatCannotRunNamesTheCause(t *testing.T) {
	withHeader := func(name, value string) model.Message {
		return model.Message{Headers: map[string][]string{name: {value}}}
	}
	tooLong := strings.Repeat("k", model.MaxKeyBytes+1)
	for _, c := range []struct {
		definition model.MessageTrigger
		message    model.Message
		expected   string
	}{
		{model.MessageTrigger{When: "args.total > 1"}, model.Message{Body: []byte("{}")}, "no such key: total"},
		{model.MessageTrigger{When: "args"}, model.Message{Body: []byte("1")}, "must be true or false"},
		{model.MessageTrigger{When: "args >"}, model.Message{}, "the when expression, args >, failed"},
		{model.MessageTrigger{Key: "args"}, model.Message{Body: []byte(tooLong)}, "the key is 256 bytes"},
		{model.MessageTrigger{BizNo: "args"}, model.Message{Body: []byte("a\x00")}, "without NUL"},
		{model.MessageTrigger{IdempotentID: "tokens[3]"}, model.Message{Subject: "a"}, "the idempotentId expression"},
		{model.MessageTrigger{}, model.Message{Body: make([]byte, maxPayloadBytes)}, "over the limit of 10000"},
		{model.MessageTrigger{}, model.Message{Body: make([]byte, 9<<20), Sequence: 7}, "read sequence 7"},
		{model.MessageTrigger{}, withHeader("Nats-Msg-Id", tooLong), "the Nats-Msg-Id is 256 bytes"},
		{model.MessageTrigger{}, withHeader("A", strings.Repeat("a", model.MaxHeaderBytes)), "block of headers"},
		{model.MessageTrigger{}, withHeader(model.HeaderDepth, "-1"), "must be a whole number"},
		{model.MessageTrigger{}, withHeader(model.HeaderDepth, "17"), "is 17, over the limit of 16"},
	} {
		m := evaluateMessage(c.definition, c.message)
		assert.Contains(t, m.Error, c.expected)
		assert.NoError(t, m.ValidateOptions(), "the ledger must be able to store the dead task of: %s", c.expected)
	}
}

func TestDeadMessageOfBatchTriggerIsABatchOfOne(t *testing.T) {
	definition := model.MessageTrigger{Key: "args.id", Batch: &model.MessageBatch{Size: new(2)}}
	m := evaluateMessage(definition, model.Message{Body: []byte("{}")})
	assert.Equal(t, "[{}]", string(m.Payload))
	assert.True(t, model.ParseMessageOrigin(m.Origin).Batch)
	assert.False(t, m.IsBatched)
}

func TestEveryBodyCanBeRecoveredFromItsPayload(t *testing.T) {
	bodies := rapid.OneOf(
		rapid.SliceOf(rapid.Byte()),
		rapid.Map(rapid.String(), func(text string) []byte { return []byte(text) }),
		rapid.SliceOf(rapid.SampledFrom([]byte(`{}[]":, 01e\n`))),
		rapid.Just([]byte(strings.Repeat("[", model.MaxJSONDepth+1)+strings.Repeat("]", model.MaxJSONDepth+1))),
	)
	proptest.Check(t, func(t *rapid.T) {
		body := bodies.Draw(t, "body")
		m := evaluateMessage(model.MessageTrigger{}, model.Message{Body: body})
		require.NoError(t, model.ValidateJSON("payload", m.Payload, 1<<20))
		var recovered []byte
		switch encoding := model.ParseMessageOrigin(m.Origin).Messages[0].Encoding; encoding {
		case model.BodyJSON:
			recovered = m.Payload
		case model.BodyText:
			var text string
			require.NoError(t, json.Unmarshal(m.Payload, &text))
			recovered = []byte(text)
		case model.BodyBase64:
			require.False(t, utf8.Valid(body))
			require.NoError(t, json.Unmarshal(m.Payload, &recovered))
		default:
			require.Equal(t, "empty null", string(encoding)+" "+string(m.Payload))
		}
		require.Equal(t, string(body), string(recovered))
	})
}

func TestSetMatchesEachEmbeddedTriggerOnce(t *testing.T) {
	set := triggers.NewSet([]model.MessageTrigger{
		{Name: "c", Subject: "a.*"}, {Name: "b", Subject: "a.>"}, {Name: "a", Subject: "a.*"},
		{Name: "outside", Subject: "a.b", Stream: "S"}, {Name: "other", Subject: "b.b"},
	}, nil, maxPayloadBytes)
	for subject, expected := range map[string]string{"a.b": "abc", "a.b.c": "b", "a": ""} {
		var names string
		for _, trigger := range set.Match(subject) {
			names += trigger.Name
		}
		assert.Equal(t, expected, names, subject)
	}
}
