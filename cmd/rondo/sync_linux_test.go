package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/testenv"
	"github.com/rondo/rondo/streams"
	"github.com/rondo/rondo/streams/wire"
)

// systemCall is one call in an strace log. startLine and endLine are line numbers, and therefore order the calls.
type systemCall struct {
	name, file, data   string
	startLine, endLine int
	hasFailed          bool
}

var (
	// With -y and -xx, strace prints the path after each file descriptor, and encodes paths and data in hexadecimal.
	callLine    = regexp.MustCompile(`^(\d+) +(?:(\w+)\(\d+<([^>]*)>|<\.\.\. \w+ resumed>)(.*)`)
	hexadecimal = regexp.MustCompile(`(\\x[0-9a-f]{2})+`)
)

func readTrace(t *testing.T, path string) (calls []*systemCall) {
	decodeHex := func(text string) string {
		return must.For(t).Get(strconv.Unquote(`"` + strings.Join(hexadecimal.FindAllString(text, -1), "") + `"`))
	}
	lastCallByThread := map[string]*systemCall{}
	for lineNumber, line := range strings.Split(string(must.For(t).Get(os.ReadFile(path))), "\n") {
		match := callLine.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		thread, name, file, rest := match[1], match[2], match[3], match[4]
		if name != "" { // otherwise the line resumes the thread's last call
			lastCallByThread[thread] = &systemCall{name: name, file: decodeHex(file), data: decodeHex(rest), startLine: lineNumber}
			calls = append(calls, lastCallByThread[thread])
		}
		if call := lastCallByThread[thread]; call != nil {
			call.endLine, call.hasFailed = lineNumber, !strings.Contains(rest, " = ") || strings.Contains(rest, " = -1")
		}
	}
	return calls
}

func TestSubmitIsAcknowledgedOnlyAfterTaskHasBeenSynced(t *testing.T) {
	t.Parallel()
	ctx, directory, address := newWaitContext(t), t.TempDir(), findFreeAddress(t)
	tracePath := filepath.Join(directory, "trace")
	// With -D, the node is the direct child of the test, and strace exits when the node does.
	// Each sync is delayed by 50 ms, so that a reply that did not wait for the sync would precede its completion.
	n := &testNode{testProcess: startProcess(t, nil, testenv.RequireProgram(t, "strace"), "-D", "-f", "-y", "-xx", "-s", "65536", "-o", tracePath,
		"-e", "trace=write,writev,pwrite64,sendto,sendmsg,fsync,fdatasync", "-e", "inject=fsync,fdatasync:delay_enter=50000",
		"rondo", "serve", "--data", directory, "--http", address, "--nats", "127.0.0.1:0")}
	token := must.For(t).Get(os.ReadFile(filepath.Join(directory, api.TokenFileName)))
	n.api = must.For(t).Get(api.NewClient(api.Target{URL: address, Token: string(token), Group: "default"}))
	n.target = n.api.Target
	client, conn := n.connectSDK(t), n.connectNATS(t)
	defer conn.Close()

	// Each function submits payload and returns the wire encoding of the task id, which occurs only in the reply.
	jsonTaskID := regexp.MustCompile(`"id":"\d+"`)
	submitByTransport := map[string]func(payload string) string{
		"SDK": func(payload string) string {
			task := must.For(t).Get(functions.Define[string, string]("f").Submit(ctx, client, payload))
			id := must.For(t).Get(model.ParseTaskID(task.ID))
			body := must.For(t).Get(proto.Marshal(&wire.SubmitReply{TaskIds: []int64{int64(id)}}))
			return "\r\n" + string(body) // CRLF precedes the body of a NATS message
		},
		"NATS": func(payload string) string {
			reply := must.For(t).Get(conn.Request(streams.FormatSubmitSubject("default", "f"), []byte(strconv.Quote(payload)), time.Minute))
			return string(jsonTaskID.Find(reply.Data))
		},
		"HTTP": func(payload string) string {
			return fmt.Sprintf(`"id":%q`, n.submitPayload(t, "f", strconv.Quote(payload)))
		},
		"CLI": func(payload string) string {
			cmd := n.newCommand(t, "rondo", "submit", "f", strconv.Quote(payload), "--json")
			return string(jsonTaskID.Find(must.For(t).Get(cmd.Output())))
		},
	}
	encodedIDByPayload := map[string]string{}
	for transport, submit := range submitByTransport {
		for i := range 3 {
			payload := fmt.Sprintf("payload %d through %s", i, transport)
			encodedIDByPayload[payload] = submit(payload)
		}
	}
	n.stopGracefully(t)
	exitLine := regexp.MustCompile(fmt.Sprintf(`(?m)^%d +\+\+\+ exited`, n.Process.Pid))
	waitUntil(t, "the trace contains the exit of the node", func() bool { return exitLine.Match(must.For(t).Get(os.ReadFile(tracePath))) })

	calls := readTrace(t, tracePath)
	findFirstCall := func(description string, matches func(*systemCall) bool) *systemCall {
		index := slices.IndexFunc(calls, matches)
		require.GreaterOrEqual(t, index, 0, "none of %d traced calls is the %s", len(calls), description)
		return calls[index]
	}
	for payload, encodedID := range encodedIDByPayload {
		writeCall := findFirstCall("write of "+payload, func(c *systemCall) bool {
			return strings.HasSuffix(c.file, "ledger.db-wal") && strings.Contains(c.data, payload)
		})
		replyCall := findFirstCall("reply to "+payload, func(c *systemCall) bool {
			return strings.HasPrefix(c.file, "socket:") && encodedID != "" && strings.Contains(c.data, encodedID)
		})
		syncCall := findFirstCall("sync after "+payload, func(c *systemCall) bool {
			return strings.HasSuffix(c.name, "sync") && c.file == writeCall.file && c.startLine > writeCall.endLine && !c.hasFailed
		})
		assert.LessOrEqual(t, syncCall.endLine, replyCall.startLine,
			"%s, written on line %d: the sync must end before the reply starts", payload, writeCall.endLine)
	}
}
