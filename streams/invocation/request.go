package invocation

import (
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams"
	"github.com/rondo/rondo/streams/wire"
)

// HeaderTaskID is the name of the header with the task's id.
const HeaderTaskID = "Rondo-Task-Id"

// maxOriginBytes keeps the header Rondo-Origin within the limits of common HTTP servers.
const maxOriginBytes = 4 << 10

// GetBody returns the body of the request for a task with payload.
func GetBody(payload []byte) []byte {
	if len(payload) == 0 {
		return []byte("null")
	}
	return payload
}

// AllMetadata yields the header name and the value of each item of metadata of an attempt of function, including the
// empty ones. trace is in the format of [model.JoinTrace].
func AllMetadata(function string, task *wire.TaskAssignment, trace string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		position, step := task.BatchPosition, task.Step
		traceParent, traceState, _ := strings.Cut(trace, " ")
		trigger, subject, origin := describeOrigin(task.Origin)
		for _, item := range [...][2]string{
			{HeaderTaskID, formatNonZero(task.Id)},
			{"Rondo-Function", function},
			{"Rondo-Attempt", formatNonZero(task.Attempt)},
			{streams.HeaderScheduledAt, model.Time(task.ScheduledAt).ToTime().Format(time.RFC3339Nano)},
			{streams.HeaderIdempotentID, task.IdempotentId},
			{streams.HeaderBizNo, task.BizNo},
			{"Rondo-Key", task.Key},
			{"Rondo-Job", position.GetJob()},
			{"Rondo-Batch-Id", formatNonZero(position.GetBatchId())},
			{"Rondo-Shard-Index", strconv.Itoa(int(position.GetIndex()))},
			{"Rondo-Shard-Total", strconv.Itoa(max(1, int(position.GetTotal())))},
			{"Rondo-Workflow", step.GetWorkflow()},
			{"Rondo-Run-Id", formatNonZero(step.GetRunId())},
			{"Rondo-Step", step.GetName()},
			{"Rondo-Trigger", trigger},
			{"Rondo-Subject", subject},
			{"Rondo-Origin", origin},
			{model.HeaderDepth, formatNonZero(int64(task.Depth))},
			{"traceparent", traceParent},
			{"tracestate", traceState},
		} {
			if !yield(item[0], item[1]) {
				return
			}
		}
	}
}

// AllHeaders is [AllMetadata] without the empty items, and with values that are safe in an HTTP or NATS header.
func AllHeaders(function string, task *wire.TaskAssignment, trace string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for name, value := range AllMetadata(function, task, trace) {
			if value == "" {
				continue
			}
			if strings.HasPrefix(name, "Rondo-") {
				value = streams.EscapeHeaderValue(value)
			}
			if !yield(name, value) {
				return
			}
		}
	}
}

func formatNonZero(number int64) string {
	if number == 0 {
		return ""
	}
	return strconv.FormatInt(number, 10)
}

// describeOrigin returns the parts of a [model.Task.Origin] that fit in headers. A batch has no single subject.
func describeOrigin(document []byte) (trigger, subject, text string) {
	origin := model.ParseMessageOrigin(document)
	if origin == nil {
		return "", "", ""
	}
	if !origin.Batch && len(origin.Messages) == 1 {
		subject = origin.Messages[0].Subject
	}
	if len(document) <= maxOriginBytes {
		text = string(document)
	}
	return origin.Trigger, subject, text
}
