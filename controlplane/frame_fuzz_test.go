package controlplane_test

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/rondo/rondo/controlplane"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/streams"
	"github.com/rondo/rondo/streams/wire"
)

var sdkOperations = []streams.Operation{
	streams.OpSubmit, streams.OpWorkerStatus, streams.OpJoin, streams.OpGet, streams.OpCancel, streams.OpRetry, streams.OpPing,
	streams.OpSteps,
}

// protocolClient sends raw SDK protocol frames to a node of its own. It is also that node's log writer.
type protocolClient struct {
	node *controlplane.Node
	conn *nats.Conn
	api  *api.Client
	// errorLogs receives the first line that the node logs at the level ERROR, such as a failed commit cycle.
	errorLogs    chan string
	attemptCount int
}

func (s *protocolClient) Write(line []byte) (int, error) {
	select {
	case s.errorLogs <- string(line):
	default:
	}
	return len(line), nil
}

// startProtocolClient starts a node in dataDirectory and connects to it. The caller must call stop.
func startProtocolClient(ctx context.Context, t testing.TB, dataDirectory string) *protocolClient {
	s := &protocolClient{errorLogs: make(chan string, 1)}
	node := must.For(t).Get(controlplane.Start(ctx, controlplane.Config{
		Data: dataDirectory, HTTP: "127.0.0.1:0", NATS: "127.0.0.1:0",
		Logger: slog.New(slog.NewTextHandler(s, &slog.HandlerOptions{Level: slog.LevelError})),
	}))
	s.api = must.For(t).Get(api.NewClient(api.Target{URL: node.URL(), Token: node.Token(), Group: "default"}))
	s.conn = must.For(t).Get(nats.Connect(node.NATSURL(), nats.Token(node.Token())))
	s.node = node
	return s
}

func (s *protocolClient) stop() error {
	s.conn.Close()
	s.api.Close()
	return s.node.Close()
}

// sendFrame sends data to the subject of op. It returns the error code, which is empty on success, and the reply.
func (s *protocolClient) sendFrame(t *testing.T, op streams.Operation, data []byte) (model.Code, []byte) {
	reply := must.For(t).Get(s.conn.RequestMsg(streams.NewRequest("default", op, data), time.Minute))
	return model.Code(reply.Header.Get(streams.HeaderError)), reply.Data
}

func (s *protocolClient) sendValidFrame(t *testing.T, op streams.Operation, frame proto.Message) {
	t.Helper()
	if errorCode, reply := s.sendFrame(t, op, must.For(t).Get(proto.Marshal(frame))); errorCode != "" {
		t.Fatalf("a valid %s frame was rejected: %s", op, reply)
	}
}

// startAttempt registers a new worker for a new function, submits a task, and waits until the worker receives it.
// Success shows that the earlier frames have left the node operational.
func (s *protocolClient) startAttempt(t *testing.T) (name string, claim, task int64) {
	s.attemptCount++
	name = fmt.Sprint("round-", s.attemptCount)
	envelopes := must.For(t).Get(s.conn.SubscribeSync(streams.FormatDeliverySubject("default", name)))
	s.sendValidFrame(t, streams.OpJoin, &wire.JoinRequest{WorkerId: name, Slots: 1, Functions: map[string][]byte{name: []byte("{}")}})
	s.sendValidFrame(t, streams.OpSubmit, &wire.SubmitRequest{Submissions: []*wire.Submission{{Function: name}}})
	var envelope wire.Envelope
	require.NoError(t, proto.Unmarshal(must.For(t).Get(envelopes.NextMsg(time.Minute)).Data, &envelope))
	require.NoError(t, envelopes.Unsubscribe())
	if envelope.ClaimId <= 0 {
		t.Fatalf("the claim id is %d, expected a positive id: a worker ignores any other", envelope.ClaimId)
	}
	return name, envelope.ClaimId, envelope.Tasks[0].Id
}

// retargetFrame sets an empty worker id in data to worker, and adds claim and task to the frame's ids, so that zero ids
// refer to the running attempt. Otherwise the engine would ignore most generated frames.
func retargetFrame(t *testing.T, op streams.Operation, data []byte, worker string, claim, task int64) []byte {
	var report wire.WorkerStatus
	var request wire.TaskRequest
	switch op {
	case streams.OpWorkerStatus:
		if proto.Unmarshal(data, &report) == nil && report.WorkerId == "" {
			report.WorkerId = worker
			for _, update := range report.Updates {
				update.ClaimId, update.TaskId = update.ClaimId+claim, update.TaskId+task
			}
			for _, result := range report.Results {
				result.ClaimId, result.TaskId = result.ClaimId+claim, result.TaskId+task
			}
			return must.For(t).Get(proto.Marshal(&report))
		}
	case streams.OpGet, streams.OpCancel, streams.OpRetry:
		if proto.Unmarshal(data, &request) == nil {
			return must.For(t).Get(proto.Marshal(&wire.TaskRequest{Id: request.Id + task, WaitTimeoutMicros: min(request.WaitTimeoutMicros, 1)}))
		}
	default:
	}
	return data
}

// readState returns the ids of the newest tasks, the state and log line count of task, and the function names.
func (s *protocolClient) readState(t *testing.T, task int64) []string {
	ctx := newTestContext(t)
	tasks := must.For(t).Get(s.api.ListTasks(ctx, api.TaskFilter{}, "", 5))
	log := must.For(t).Get(api.NewTaskClient(s.api).GetLogPage(ctx, fmt.Sprint(task), api.LogQuery{}))
	state := []string{fmt.Sprint(len(log.Lines))}
	for _, listed := range tasks.Items {
		if state = append(state, listed.ID); listed.ID == fmt.Sprint(task) {
			state = append(state, listed.State)
		}
	}
	return append(state, must.For(t).Get(s.api.ListNames(ctx, "function"))...)
}

func FuzzRejectedFrameChangesNothing(f *testing.F) {
	const extreme = math.MaxInt64
	for _, seed := range []struct {
		op    uint8
		frame proto.Message
	}{
		{0, &wire.SubmitRequest{ClientId: "c", Sequence: 1, Submissions: []*wire.Submission{
			{Function: "f", Payload: []byte(`{"a": 1}`), IdempotentId: "k", DedupForMicros: 1, Key: "é", Priority: -3, DelayMicros: 1, ExpiresInMicros: 2},
			{IsReport: true, Failure: "x\x00", BizNo: "7", RunAt: int64(model.MaxTime - 1)}, {DelayMicros: extreme}, {Payload: []byte("{")},
		}}},
		{0, &wire.SubmitRequest{ClientId: "d", Sequence: math.MinInt64, AckedSequence: extreme, Submissions: []*wire.Submission{{Function: "f"}}}},
		{1, &wire.WorkerStatus{IsHeartbeat: true, InFlightClaimIds: []int64{extreme, -1}, Updates: []*wire.AttemptUpdate{
			{LogLine: &wire.LogLine{Number: 1, Time: extreme - 1, Level: -9, Text: "\x00"}, Progress: &wire.Progress{Percent: -1}, Checkpoint: []byte("1")},
			{LogLine: &wire.LogLine{Number: 2, Time: math.MinInt64}},
		}, Results: []*wire.AttemptResult{{Outcome: 2, QueueDurationMicros: extreme, RunDurationMicros: extreme, Error: "e", RetryDelayMicros: new(int64(extreme))}}}},
		{1, &wire.WorkerStatus{IsFinal: true, IsDraining: true, Updates: []*wire.AttemptUpdate{{Children: &wire.ChildTaskChunk{Function: "f", Payloads: [][]byte{nil}}}}}},
		{1, &wire.WorkerStatus{Updates: []*wire.AttemptUpdate{
			{StepCall: &wire.StepCall{Number: 1, Kind: 1, Name: "a", MaxAttempts: -1, Run: &wire.StepRun{Outcome: 2, DurationMicros: extreme}}},
			{StepCall: &wire.StepCall{Number: 2, Kind: 2, Name: "b", DurationMicros: new(int64(math.MinInt64))}},
			{StepCall: &wire.StepCall{Number: 3, Kind: 4, Name: "c", Child: &wire.Submission{Function: "f", DelayMicros: extreme}}},
			{StepCall: &wire.StepCall{Number: 4, Kind: 6, Targets: []string{"a", ""}}},
		}}},
		{1, &wire.WorkerStatus{Results: []*wire.AttemptResult{{Outcome: 1, Result: []byte("[1]")}, {Outcome: 99}}}},
		{2, &wire.JoinRequest{WorkerId: "w", Slots: 2, Labels: map[string]string{"a": "b"}, Functions: map[string][]byte{
			"f": []byte(`{"timeout":"1s","rateLimit":"1/s","key":"args.a","debounce":"1s","backoff":{"cron":"@daily"},"subscribe":["task.*.dead"]}`),
		}, Scenes: map[string][]byte{"s": []byte(`{"callback":"f","route":"random"}`)}}},
		{2, &wire.JoinRequest{WorkerId: "w", Slots: 1, Functions: map[string][]byte{"good": []byte("{}"), "not good": []byte("{}")}}},
		{1, &wire.WorkerStatus{LastSeenClaimId: extreme}},
		{3, &wire.TaskRequest{WaitTimeoutMicros: -1}}, {4, &wire.TaskRequest{}}, {5, &wire.TaskRequest{Id: -1}}, {6, &wire.PingRequest{WorkerId: "w"}},
	} {
		f.Add(seed.op, must.For(f).Get(proto.Marshal(seed.frame)))
	}
	ctx, dataDirectory := f.Context(), f.TempDir()
	s := startProtocolClient(ctx, f, dataDirectory)
	f.Cleanup(func() { assert.NoError(f, s.stop()) })
	f.Fuzz(func(t *testing.T, operationIndex uint8, data []byte) {
		worker, claim, task := s.startAttempt(t)
		op, before := sdkOperations[int(operationIndex)%len(sdkOperations)], s.readState(t, task)
		errorCode, reply := s.sendFrame(t, op, retargetFrame(t, op, data, worker, claim, task))
		if after := s.readState(t, task); errorCode != "" && !slices.Equal(before, after) {
			t.Errorf("the frame was rejected with %s, but the state changed from\n%s\nto\n%s", reply, before, after)
		}
		if errorCode == model.Unavailable || errorCode == model.Internal {
			t.Errorf("the frame caused a server error of class %s: %s", errorCode, reply)
		}
		s.startAttempt(t)
		select {
		case line := <-s.errorLogs:
			t.Error("the node logged:", line)
		default:
		}
		if s.attemptCount > 100 { // restart with an empty ledger to bound the size of the state
			require.NoError(t, s.stop())
			require.NoError(t, os.RemoveAll(dataDirectory))
			s = startProtocolClient(ctx, t, dataDirectory)
		}
	})
}
