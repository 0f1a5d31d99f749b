package invocation

import (
	"maps"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/proptest"
	"github.com/rondo/rondo/streams/wire"
)

func TestAllHeadersKeepsAnyTextOnOneLine(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.StringMatching(`[\r\n %+:a]+`)).Draw(t, "text")
		task := &wire.TaskAssignment{Id: 7, Attempt: 1, IdempotentId: text, BizNo: text, Key: text}
		trace := model.JoinTrace("00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01", text)
		headers := maps.Collect(AllHeaders("größe", task, trace))
		for name, value := range headers {
			require.Regexp(t, `\A[ -~]+\z`, value, name)
		}
		for name, expected := range map[string]string{
			HeaderTaskID: "7", "Rondo-Function": "größe", "Rondo-Idempotent-Id": text, "Rondo-Biz-No": text, "Rondo-Key": text,
		} {
			decoded, err := url.PathUnescape(headers[name])
			require.NoError(t, err)
			require.Equal(t, expected, decoded, name)
		}
	})
}
