package model_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/proptest"
)

// In both tables, a row is a template and the values that replace its %s.

func TestExtractCauseSeparatesCodes(t *testing.T) {
	for _, row := range [][]string{
		{"the service answered %s: busy", "404 Not Found", "429 Too Many Requests", "520 ", "521 "},
		{"it answered %s: try later", "404", "429", "503"},
		{"it answered %s, and redirects are not followed", "301", "302"},
		{"HTTP %s", "404", "429", "503"},
		{"HTTP/1.1 %s", "404", "503"},
		{"HTTP Error %s: failed", "404", "503"},
		{"HTTP%s", "404", "503"},
		{"Request failed with status code %s", "429", "500"},
		{"responded with a status of %s", "429", "500"},
		{"order 7: status=%s", "500", "502"},
		{"upstream.status:%s", "500", "502"},
		{`{"id":"a1","statusCode":%s}`, "500", "502"},
		{`{\"errcode\": %s}`, "40001", "45009"},
		{"GET https://example.com/orders/7: %s", "404 page not found", "503 no healthy upstream"},
		{"GET https://example.com/orders/7 returned %s", "404", "503"},
		{"%s Client Error: failed for url: https://example.com/7", "404", "429"},
		{"unexpected response: %s", "404", "503"},
		{"ApiError(%s)", "404", "503"},
		{"exit status %s: card 12 declined", "1", "2", "137", "3221225477", "0xc0000005", "0xc0000006"},
		{"process exited with %s", "1", "-1", "2"},
		{"signal: %s", "killed", "terminated", "9", "15"},
		{"killed by %s", "SIGUSR1", "SIGUSR2"},
		{"[Errno %s] failed", "2", "111"},
		{"%s mailbox unavailable", "450", "550"},
		{`send: %s "rejected"`, "450", "550"},
		{"550 %s rejected", "5.1.1", "5.7.1"},
		{"SMTP %s", "421", "550"},
		{"%s: failed", "ORA-00001", "ORA-00060"},
		{"ERROR: failed (SQLSTATE %s)", "23505", "23503", "42P01", "40P01"},
		{"SQLSTATE[%s]: failed", "23505", "HY000"},
		{"Error %s (23000): failed", "1062", "1452"},
		{"rpc error: code = %s desc = failed", "Unavailable", "NotFound", "5", "14"},
		{"failed with code %s", "E42", "E43", "ERR_7"},
		{strings.Repeat("long text ", 60) + "HTTP %s", "404", "503"},
		{"Traceback (most recent call last):\n  File \"a.py\", line 3\nHTTPError: %s Client Error", "404", "429"},
		{"%s: failed", "java.io.IOException", "java.net.SocketException", "std::bad_alloc", "std::bad_cast"},
	} {
		errorByCause := map[string]string{}
		for _, value := range row[1:] {
			text := strings.Replace(row[0], "%s", value, 1)
			cause := model.ExtractCause(text)
			if other, isMerged := errorByCause[cause]; isMerged {
				t.Errorf("%q and %q both have cause %q", other, text, cause)
			}
			errorByCause[cause] = text
		}
	}
}

func TestExtractCauseMasksIDsAndAddresses(t *testing.T) {
	for _, row := range [][]string{
		{"order %s not found", "404", "503", "7", "ORD-00001", "deadbeefcafe", "0x7f3a", "cus_9s6XKzkNRiz8i3"},
		{"no such order: %s", "404", "12"},
		{"%s rows failed", "500", "404", "3"},
		{"query returned %s rows", "500", "404", "3"},
		{"error: %s of them failed", "500", "3"},
		{"unknown zip code %s", "94107", "10001"},
		{"invalid code %s", "123456", "654321"},
		{"HTTP 404 for %s", "3f2504e0-4f89-41d3-9a0c-0305e82c3301", "aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee"},
		{`{"status":503,"requestId":"%s"}`, "NffrFeUfNVaHib", "a1"},
		{
			"dial tcp %s: connect: connection refused",
			"10.0.0.1:443", "[::1]:5432", "[fe80::abcd%eth0]:80", "db.example.com:503", "localhost:80", "redis:6379",
		},
		{"no route to %s.", "10.0.0.1", "2001:db8::ff00:42:8329", "fe::ab", "aa:bb:cc:dd:ee:ff", "api.example.org"},
		{"lookup %s: no such host", "a.example.shop", "b.example.com"},
		{"550 5.1.1 <%s>: unknown user", "alice@example.com", "bob.smith+tag@example.org"},
		{`Get "%s": EOF`, "https://example.com/users/alice?status=404", "http://10.0.0.1:80/orders/7"},
		{"expired at %s", "2030-01-31T09:00:00Z", "2030-02-01 10:11:12.5 +0100", "1893456000"},
		{"expired at %s GMT", "Mon, 02 Jan 2006 15:04:05", "Tue, 14 Feb 2006 01:02:03"},
		{"timed out after %s", "500ms", "1m30s", "12µs", "1.5s"},
		{"worker %s was not heard from for 30s", "build-abcdefghij", "build-a2cdefghij"},
		{"worker gone: %s left before it ran the task", "build-abcdefghij", "build-klmnopqrst"},
		{"panic: failed\n\ngoroutine %s [running]:\n\t/src/status.go:%s +0x1d", "404", "7"},
		{"订单%s不存在", "404", "7"},
	} {
		expected := model.ExtractCause(strings.ReplaceAll(row[0], "%s", row[1]))
		for _, value := range row[2:] {
			text := strings.ReplaceAll(row[0], "%s", value)
			if cause := model.ExtractCause(text); cause != expected {
				t.Errorf("%q has cause %q, expected %q", text, cause, expected)
			}
		}
	}
}

func TestExtractCauseReturnsValidFilter(t *testing.T) {
	fragments := rapid.SampledFrom([]string{" ", "\n", ":", "[", "]", "://", ".", "@", "µ", "é", "a", "404", "status "})
	proptest.Check(t, func(t *rapid.T) {
		text := strings.Repeat(strings.Join(rapid.SliceOf(fragments).Draw(t, "text"), ""), rapid.IntRange(1, 50).Draw(t, "n"))
		cause := model.ExtractCause(text)
		if cause == "" || cause != strings.TrimSpace(cause) || !utf8.ValidString(cause) || len(cause) > 300 {
			t.Fatalf("%q has cause %q", text, cause)
		}
	})
}
