package main

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWorkerRecordsProgramOutputInErrorAndLog(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	n.startWorker(t, "f", "--max-attempts", "1", "--", "sh", "-c", `eval "$(tr -d '"' | sed 's/\\\\/\\/g')"`)
	for _, c := range []struct {
		script, expectedPrefix string
		expectedLog            []string
	}{
		{"echo 'disk quota exceeded'; exit 1", "dead exit status 1: disk quota exceeded", []string{"standard output:\ndisk quota exceeded\n"}},
		{
			"exec >&2; seq 3000; echo the cause; seq 50; exit 1", "dead exit status 1",
			[]string{"1\n2\n", "2000\nthe attempt's log is full", "51 lines are omitted here\n2052\n", "3000\nthe cause\n"},
		},
		{"seq 3000 >&2; echo the cause >&2; seq 900000; exit 1", "dead exit status 1: the cause", []string{"3000\nthe cause\n", "900000\n"}},
		{"printf 'start%090000d the cause' 0 >&2; exit 1", "dead exit status 1: start", []string{"start00", "00 the cause\n"}},
		{"seq 60000", "succeeded standard output is 348894 bytes", []string{"59999\n60000\n"}},
		{"seq 44000", "succeeded standard output is 252894 bytes", []string{"44000\n"}}, // exceeds the limit only after JSON encoding
		{"seq 900000", "succeeded standard output is 6188895 bytes", []string{":\n1\n2\n", "900000\n"}},
		{`printf 'a\\261\\261'`, "dead standard output is not UTF-8: byte 0xB1 at offset 1", []string{`a\xb1\xb1`}},
	} {
		task := n.waitForTask(t, n.submitPayload(t, "f", `"`+c.script+`"`))
		assert.Regexp(t, "^"+regexp.QuoteMeta(c.expectedPrefix), task.State+" "+task.Error+task.ResultError, c.script)
		assert.Equal(t, "null", string(task.Result), c.script)
		taskLog := n.readLog(t, task.ID)
		for _, expected := range c.expectedLog {
			assert.True(t, strings.Contains(taskLog, expected), "%s: the log does not contain %q", c.script, expected)
		}
	}
}

func TestServiceWorkerDecodesResponseBody(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	const gbk = "{\"city\":\"\xb1\xb1\xbe\xa9\"}"
	type response struct {
		status                      int
		contentType, body, expected string
	}
	var current atomic.Pointer[response]
	n.startServiceWorker(t, "f", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", current.Load().contentType)
		w.WriteHeader(current.Load().status)
		_, _ = io.WriteString(w, current.Load().body)
	})
	for _, c := range []response{
		{200, "application/json; charset=GBK", gbk, `succeeded {"city":"北京"}`},
		{200, `application/json;charset="gb2312"`, gbk, `succeeded {"city":"北京"}`},
		{200, "text/plain; charset=ISO-8859-1", "caf\xe9", `succeeded "café"`},
		{200, "text/plain; charset=utf-16", "\xff\xfeh\x00i\x00", `succeeded "hi"`},
		{200, "text/plain; charset=unknown", "hi", `succeeded "hi"`},
		{200, "application/json", gbk, "dead null the response body is not UTF-8"},
		{200, "application/json; charset=utf-8", gbk, "dead null the response body is not UTF-8"},
		{200, "text/plain; charset=Shift_JIS", "\x81", `dead null the response body is not valid in its declared charset "Shift_JIS"`},
		{200, "text/plain; charset=unknown", gbk, `dead null the response declares the unsupported charset "unknown"`},
		{422, "text/plain; charset=gbk", "\xb1\xb1\xbe\xa9", "Entity: 北京"},
		{422, "application/json", "{\n  \"error\": {\n    \"message\": \"no such order\"\n  }\n}", "Entity: no such order\n"},
		{422, "text/html", "<!DOCTYPE html>\n<style>p{}</style>\n<h1>No such\norder</h1>", "Entity: No such order"},
	} {
		current.Store(&c)
		task := n.waitForTask(t, n.submitPayload(t, "f", "1"))
		assert.Contains(t, task.State+" "+string(task.Result)+" "+task.Error, c.expected, c.contentType)
	}
}
