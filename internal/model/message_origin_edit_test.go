package model_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
)

func TestAdaptMessageOrigin(t *testing.T) {
	encodeOrigin := func(encodings ...model.BodyEncoding) []byte {
		origin := model.MessageOrigin{Trigger: "t", Batch: len(encodings) > 1}
		for _, encoding := range encodings {
			origin.Messages = append(origin.Messages, model.MessageInfo{Subject: "s", Encoding: encoding})
		}
		return must.For(t).Get(model.EncodeJSON(origin))
	}
	for _, c := range []struct {
		origin   []byte
		payload  string
		expected []byte
	}{
		{nil, `1`, nil},
		{encodeOrigin(model.BodyText), `"a"`, encodeOrigin(model.BodyText)},
		{encodeOrigin(model.BodyText), `{}`, encodeOrigin(model.BodyJSON)},
		{encodeOrigin(model.BodyBase64), `"/w=="`, encodeOrigin(model.BodyBase64)},
		{encodeOrigin(model.BodyOmitted), `"a"`, encodeOrigin(model.BodyJSON)},
		{encodeOrigin(model.BodyEmpty, model.BodyEmpty), `[null, 1]`, encodeOrigin(model.BodyEmpty, model.BodyJSON)},
	} {
		payload := []byte(c.payload)
		actual := must.For(t).Get(model.AdaptMessageOrigin(c.origin, payload))
		assert.Equal(t, string(c.expected), string(actual), c.payload)
		assert.Equal(t, c.payload, string(payload), "the payload must not be modified")
	}
	_, err := model.AdaptMessageOrigin(encodeOrigin(model.BodyBase64), []byte(`"a b"`))
	require.ErrorContains(t, err, "must be Base64")
	_, err = model.AdaptMessageOrigin(encodeOrigin(model.BodyJSON, model.BodyJSON), []byte(`[1]`))
	require.ErrorContains(t, err, "an array of 2 elements")
}
