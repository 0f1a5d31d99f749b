//go:build !race

package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/subprocess"
	"github.com/rondo/rondo/streams"
)

// repeatingReader is an infinite stream of one byte.
type repeatingReader byte

func (r repeatingReader) Read(buffer []byte) (int, error) {
	return copy(buffer, bytes.Repeat([]byte{byte(r)}, len(buffer))), nil
}

var highWaterMark = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

// readPeakMiB returns the peak resident set size of the running process.
func (p *testProcess) readPeakMiB(t *testing.T) int {
	t.Helper()
	match := highWaterMark.FindSubmatch(must.For(t).Get(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))))
	require.NotNil(t, match, "process %s has exited", p.Args)
	return must.For(t).Get(strconv.Atoi(string(match[1]))) >> 10
}

// sendPost returns the status and body of the response to a POST, or the text of the error. path is relative to the
// default group, and padding is the value of an extra header. It is safe to call from any goroutine.
func (n *testNode) sendPost(t *testing.T, path string, body io.Reader, padding ...string) string {
	request, err := http.NewRequestWithContext(newWaitContext(t), http.MethodPost, n.target.URL+"/v1/groups/default/"+path, body)
	if err != nil {
		return err.Error()
	}
	request.Header.Set("Authorization", "Bearer "+n.target.Token)
	request.Header["X-Padding"] = padding
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body) // the node may close the connection after its response
	return response.Status + " " + string(text)
}

// sendFrame sends a raw SDK request for operation, and returns the reply.
func (n *testNode) sendFrame(t *testing.T, operation, frame string) string {
	conn := n.connectNATS(t)
	defer conn.Close()
	request := streams.NewRequest("default", streams.Operation(operation), []byte(frame))
	return string(must.For(t).Get(conn.RequestMsg(request, time.Minute)).Data)
}

// runWithMemoryLimit runs rondo with a data segment limit of 512 MiB, and returns its combined output.
func (n *testNode) runWithMemoryLimit(t *testing.T, stdin io.Reader, args ...string) string {
	cmd := n.newCommand(t, "sh", append([]string{"-c", `ulimit -d 524288 && exec rondo "$@"`, "sh"}, args...)...)
	cmd.Stdin = stdin
	output, _ := cmd.CombinedOutput()
	return string(output)
}

// buildAliasBomb returns a manifest with 12 levels of YAML anchors, each with 10 aliases of the previous level.
// format wraps the aliases of one level.
func buildAliasBomb(format string) string {
	anchors := "&a0 {k: v}"
	for i := range 12 {
		anchors += fmt.Sprintf(", &a%d "+format, i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 10))
	}
	return "jobs: [{name: j, args: [" + anchors + "]}]"
}

func TestInputFarAboveLimitIsRejectedInBoundedMemory(t *testing.T) {
	t.Parallel()
	n, repeat := startNode(t), strings.Repeat
	postText := func(path, body string) string { return n.sendPost(t, path, strings.NewReader(body)) }
	const bulkPath, maxPeakMiB, maxResponseBytes = "functions/f/tasks/bulk", 400, 10_000
	for _, c := range []struct {
		name      string
		sendInput func() string
		expected  string
	}{
		{"200 MiB body", func() string { return n.sendPost(t, bulkPath, io.LimitReader(repeatingReader(' '), 200<<20)) }, "limit of 8388608"},
		{"long headers", func() string { return n.sendPost(t, bulkPath, nil, repeat("h", 100<<10)) }, "431 Request Header Fields Too Large"},
		{"empty tasks", func() string { return postText(bulkPath, `{"tasks": [`+repeat("{},", 2_500_000)+"{}]}") }, "2500001 tasks"},
		{"empty jobs", func() string { return postText("declare", `{"jobs": [`+repeat("0,", 1_900_000)+"0]}") }, "1900001 jobs"},
		{"long duration", func() string { return postText(bulkPath, `{"tasks": [{"delay": "`+repeat("\x7f", 4<<20)+`"}]}`) }, "delay: "},
		{"nested JSON", func() string { return postText("functions/f/tasks", repeat("[", 250_000)) }, "1000 deep"},
		{"nested YAML", func() string { return postText("apply", repeat("[", 1_000_000)) }, "depth"},
		{"dense YAML", func() string { return postText("apply", "jobs: ["+repeat("0,", 7<<20)+"]") }, "limit of 2000000"},
		{"aliases", func() string { return postText("apply", buildAliasBomb("[%s]")) }, "with aliases expanded"},
		{"merges", func() string { return postText("apply", buildAliasBomb("{<<: [%s]}")) }, "with aliases expanded"},
		{"empty submissions", func() string { return n.sendFrame(t, "submit", repeat("\x22\x00", 4_000_000)) }, "4000000 entries"},
		{"empty attempt updates", func() string { return n.sendFrame(t, "report", repeat("\x12\x00", 4_000_000)) }, "4000000 entries"},
		{"empty functions", func() string { return n.sendFrame(t, "join", repeat("\x2a\x00", 4_000_000)) }, "4000000 entries"},
		{"infinite line", func() string { return n.runWithMemoryLimit(t, nil, "submit", "f", "-f", "/dev/zero") }, ":1: the line has no line ending"},
		{"infinite manifest", func() string { return n.runWithMemoryLimit(t, repeatingReader('#'), "apply", "-f", "-") }, "limit of 16777216"},
		{"100 MiB line", func() string {
			lines := io.MultiReader(strings.NewReader("1\n"), io.LimitReader(repeatingReader('2'), 100<<20), strings.NewReader("\n3"))
			return n.runWithMemoryLimit(t, lines, "submit", "f", "-f", "-")
		}, "1 of 3 tasks were rejected"},
	} {
		response := c.sendInput()
		if assert.LessOrEqual(t, len(response), maxResponseBytes, "%s: %.300s", c.name, response) {
			assert.Contains(t, response, c.expected, c.name)
		}
		require.LessOrEqual(t, n.readPeakMiB(t), maxPeakMiB, "%s: peak memory of the node in MiB", c.name)
	}
}

func TestManyLargeConcurrentRequestsUseBoundedMemory(t *testing.T) {
	t.Parallel()
	n, body := startNode(t), strings.Repeat("1", 2<<20)
	var requests sync.WaitGroup
	for range 400 {
		requests.Go(func() {
			assert.Regexp(t, "limit of 262144|overloaded", n.sendPost(t, "functions/f/tasks", strings.NewReader(body)))
		})
	}
	requests.Wait() // each request has a deadline
	assert.LessOrEqual(t, n.readPeakMiB(t), 800, "peak memory of the node in MiB")
}

func TestWorkerCapturesHugeOutputInBoundedMemory(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	cmd := n.newCommand(t, "rondo", "worker", "--function", "f", "--",
		"sh", "-c", "head -c 300000000 /dev/zero >&2; head -c 300000000 /dev/zero")
	worker := &testProcess{Child: must.For(t).Get(subprocess.Start(cmd, syscall.SIGKILL))}
	task := n.waitForTask(t, n.submitTask(t, "f", api.Submission{}).ID)
	assert.Equal(t, "succeeded", task.State, "%.300s", task.Error)
	assert.Contains(t, task.ResultError, "exceeds the limit")
	// The heap takes about 90 MiB, and the mapped executable 30 to 50 MiB.
	assert.LessOrEqual(t, worker.readPeakMiB(t), 170, "peak memory of the worker in MiB")
	worker.stopGracefully(t)
}

func TestSubmitFileCountsOptionsInRequestSize(t *testing.T) {
	t.Parallel()
	n, key := startNode(t), strings.Repeat("\x01", 255)
	output := n.runWithMemoryLimit(t, strings.NewReader(strings.Repeat("1\n", 3000)), "submit", "f", "-f", "-", "--routing-key", key, "--biz-no", key)
	assert.Regexp(t, `\n3000\n$`, output[max(0, len(output)-300):])
}
