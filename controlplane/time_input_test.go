package controlplane_test

import (
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/testkit/must"
)

func TestHTTPAcceptsAlternativeTimeAndScheduleFormats(t *testing.T) {
	f := startParallelNode(t)
	const startTime = `"start": "2100-01-31 09:00:00"`
	for _, c := range []struct{ method, path, body, expected string }{
		{"PUT", "jobs/a", `{"function": "f", ` + startTime + `, "every": "P1D", "timezone": "GMT+8"}`, `"nextAt":"2100-01-31T01:00:00Z"`},
		{"PUT", "jobs/b", `{"function": "f", "cron": "TZ=Asia/Tokyo @midnight", ` + startTime + `}`, `"nextAt":"2100-01-31T15:00:00Z"`},
		{"PUT", "jobs/c", `{"function": "f", ` + startTime + `}`, "write it with its zone"},
		{"PUT", "jobs/c", `{"function": "f", "every": "12h", "timezone": "Asia/Tokyo"}`, `"warning":"every: 12h is not whole days`},
		{"PUT", "jobs/d", `{"timezone": "UTC+9", ` + startTime + `, "every": "1d", "every": "2d"}`, "duplicate field"},
		{"PUT", "workflows/w", `{"at": ["2100-01-31 09:00"], "timezone": "UTC+9", "steps": [{"name": "s", "function": "f"}]}`,
			`"nextAt":"2100-01-31T00:00:00Z"`},
		{"POST", "declare", `{"jobs": [{"name": "e", "function": "f", "timezone": "UTC"},
			{"name": "g", "function": "f", "at": ["2100-01-31 09:00"], "timezone": "UTC-5"}]}`, "2100-01-31T14:00:00Z"},
		{"POST", "jobs/a/trigger?for=2100-02-01+12:00:00", "", `"scheduledAt":"2100-02-01T04:00:00Z"`},
	} {
		response := f.sendHTTP(f.Token(), c.method, defaultGroupPath+c.path, c.body)
		if actual := response.readBody(); !strings.Contains(actual, c.expected) {
			t.Errorf("%s %s: got %s, expected %s", c.method, c.path, actual, c.expected)
		}
	}
}

func TestNATSHeaderAcceptsAlternativeTimeFormats(t *testing.T) {
	f := startParallelNode(t)
	header := nats.Header{"Rondo-Run-At": {"Sun Jan 31 09:00:00 JST 2100"}, "Rondo-Idempotent-Id": {"k"}, "Rondo-Dedup-For": {"PT30S"}}
	require.NoError(t, f.sendNATSRequest("submit.f", "1", header))
	if actual := string(must.For(t).Get(f.listTasks()[0].ScheduledAt.MarshalText())); actual != "2100-01-31T00:00:00Z" {
		t.Errorf("scheduledAt is %s", actual)
	}
}

func TestCronPrefixFromSDKSurvivesRestart(t *testing.T) {
	f := startParallelNode(t)
	job := functions.DefineBare("f").Job("j", functions.Cron("CRON_TZ=Asia/Shanghai @every 24h"))
	require.NoError(t, f.newSDKClient().Declare(f.ctx, job))
	f.restartNode()
	actual := f.getResponseText("/v1/groups/default/jobs/j")
	assert.Contains(t, actual, `"every":"1d","timezone":"Asia/Shanghai"`)
	assert.Contains(t, actual, "T16:00:00Z")
}
