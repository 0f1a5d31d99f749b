package controlplane_test

import (
	"bufio"
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/testkit/must"
)

// readUntil advances lines to the next line that contains text. It returns false if the stream ends first.
func readUntil(lines *bufio.Scanner, text string) bool {
	for lines.Scan() {
		if strings.Contains(lines.Text(), text) {
			return true
		}
	}
	return false
}

func TestLogStreamDeliversLinesDuringAttempt(t *testing.T) {
	f := startParallelNode(t)
	client, read := f.newSDKClient(), make(chan struct{})
	startHandler(t, client, echo, func(ctx context.Context, text string) (string, error) {
		functions.Log(ctx).Info("first")
		f.blockUntilClosed(read)
		functions.Log(ctx).Info("last")
		return text, nil
	})
	id := must.For(t).Get(echo.Submit(f.ctx, client, "")).ID
	lines := bufio.NewScanner(f.sendHTTP(f.Token(), "GET", "/v1/groups/default/tasks/"+id+"/logs/stream", "").Body)
	first := readUntil(lines, "first")
	close(read)
	if !first || !readUntil(lines, "last") || readUntil(lines, "first") {
		t.Error("the stream did not deliver each line exactly once")
	}
	assert.NoError(t, lines.Err(), "the stream must end when the task ends")
}

func TestEventStreamResumesAndEndsOnTokenRevocation(t *testing.T) {
	f := startParallelNode(t)
	ctx, token := f.ctx, f.createToken("v", "viewer")
	f.applyManifest("functions: [{name: echo, events: true}]")
	f.submitAndCancel()
	f.submitAndCancel()
	lines := bufio.NewScanner(f.sendHTTP(token, "GET", "/v1/groups/default/events", "", "Last-Event-ID", "1").Body)
	f.submitAndCancel()
	for _, expected := range []string{`"taskId":"2"`, `"taskId":"3"`} {
		if !readUntil(lines, "taskId") || !strings.Contains(lines.Text(), expected) {
			t.Fatalf("got %s, expected %s", lines.Text(), expected)
		}
	}
	must.For(t).Get(f.api.DeleteResource(ctx, "token", "v"))
	if !readUntil(lines, "the token has been revoked") || readUntil(lines, "data") {
		t.Error("the stream did not end with the revocation error")
	}
	assert.NoError(t, lines.Err(), "the stream must end when the token is revoked")
}
