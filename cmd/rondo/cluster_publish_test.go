package main

import (
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/streams"
)

// sequencePublisher publishes the numbers from 0 without reply subjects, alternately on each of its subjects.
type sequencePublisher struct {
	t        *testing.T
	conn     *nats.Conn
	subjects []string
	payloads []string
}

func newSequencePublisher(t *testing.T, node *testNode, token string, subjects ...string) *sequencePublisher {
	address := must.For(t).Get(node.api.GetConnection(t.Context())).Broker
	conn := must.For(t).Get(nats.Connect(address, nats.Token(token), nats.NoReconnect()))
	t.Cleanup(conn.Close)
	return &sequencePublisher{t: t, conn: conn, subjects: subjects}
}

// publishBurst publishes 10 messages, and returns when the node's broker has received them.
func (p *sequencePublisher) publishBurst() {
	for range 10 {
		payload := strconv.Itoa(len(p.payloads))
		require.NoError(p.t, p.conn.Publish(p.subjects[len(p.payloads)%len(p.subjects)], []byte(payload)))
		p.payloads = append(p.payloads, payload)
	}
	require.NoError(p.t, p.conn.FlushTimeout(waitTimeout))
}

// listTasksAfter returns the tasks whose ids follow lastID, oldest first.
func listTasksAfter(t *testing.T, client *api.Client, lastID string) []api.Task {
	tasks := listTasks(t, client, api.TaskFilter{})
	return tasks[slices.IndexFunc(tasks, func(task api.Task) bool { return task.ID == lastID })+1:]
}

// assertStoredInOrder asserts that the tasks after lastID are one for each message of publishers, in the order of each
// publisher. The first byte of a task's function name is the key of its publisher.
func assertStoredInOrder(t *testing.T, node *testNode, lastID string, publishers map[byte]*sequencePublisher) []api.Task {
	expectedCount := 0
	for _, p := range publishers {
		expectedCount += len(p.payloads)
	}
	var tasks []api.Task
	waitUntil(t, "every message has a task", func() bool {
		time.Sleep(100 * time.Millisecond)
		tasks = listTasksAfter(t, node.api, lastID)
		return len(tasks) >= expectedCount
	})
	payloads := map[byte][]string{}
	for _, task := range tasks {
		payloads[task.Function[0]] = append(payloads[task.Function[0]], string(task.Payload))
	}
	for initial, p := range publishers {
		assert.Equal(t, p.payloads, payloads[initial])
	}
	return tasks
}

func TestClusterKeepsPlainPublishesWhileOwnerChanges(t *testing.T) {
	c := startIdleCluster(t, nil)
	c.nodes[0].applyManifest(t, `triggers: [{name: orders, subject: "orders.*", function: token}, {name: audit, subject: "audit.*", function: admin}]`)
	token := must.For(t).Get(c.api.CreateToken(t.Context(), "shop", "submitter")).Token
	for _, fault := range []struct {
		name    string
		signal  syscall.Signal
		recover func(ownerIndex int)
	}{
		{"SIGKILL", syscall.SIGKILL, c.restartNode},
		{"SIGSTOP", syscall.SIGSTOP, func(i int) { require.NoError(t, c.nodes[i].Process.Signal(syscall.SIGCONT)) }},
		{"SIGTERM", syscall.SIGTERM, c.restartNode},
	} {
		// The loss of a node isolates one of the two others, unless they have reconnected after the previous fault.
		waitUntil(t, "all nodes serve and reach each other", func() bool {
			return !slices.ContainsFunc(c.listNodes(), func(n api.Node) bool { return n.State != "serving" || n.Problem != "" })
		})
		ownerIndex := c.findOwnerIndex()
		survivor := c.nodes[(ownerIndex+1)%len(c.nodes)]
		lastID := survivor.submitPayload(t, "marker", "0")
		publishers := map[byte]*sequencePublisher{
			't': newSequencePublisher(t, survivor, token, "rondo.default.submit.token", "rondo.default.report.token-"+fault.name, "orders.created"),
			'a': newSequencePublisher(t, c.nodes[(ownerIndex+2)%len(c.nodes)], survivor.target.Token, "rondo.default.submit.admin", "audit.created"),
		}
		publishBursts := func() {
			for _, p := range publishers {
				p.publishBurst()
			}
		}
		publishBursts()
		require.NoError(t, c.nodes[ownerIndex].Process.Signal(fault.signal))
		waitUntil(t, "another node owns the group", func() bool {
			publishBursts()
			time.Sleep(50 * time.Millisecond)
			return !slices.Contains([]int{-1, ownerIndex}, findOwnerIndex(t, survivor.api))
		})
		fault.recover(ownerIndex)
		publishBursts()

		tasks := assertStoredInOrder(t, survivor, lastID, publishers)
		t.Logf("%s of the owner: %d publishes were stored", fault.name, len(tasks))
		tokenClient := must.For(t).Get(api.NewClient(api.Target{URL: survivor.target.URL, Token: token, Group: "default"}))
		for _, task := range tasks[len(tasks)/2:][:20] {
			_, err := tokenClient.GetTask(t.Context(), task.ID, 0)
			assert.Equal(t, task.Function != "admin", err == nil, "a submitter reads only its own tasks: %v", err)
		}
	}
}

func TestClusterNodeHandsOverPublishesAtShutdown(t *testing.T) {
	c := startIdleCluster(t, nil)
	publisher := newSequencePublisher(t, c.nodes[1], c.nodes[1].target.Token, "rondo.default.submit.admin")
	requester := c.nodes[2].connectNATS(t)
	defer requester.Close()
	c.nodes[0].killAndWait(t)
	for range 50 {
		publisher.publishBurst()
	}
	require.NoError(t, c.nodes[1].Process.Signal(syscall.SIGTERM))

	reply := must.For(t).Get(requester.Request("rondo.default.trigger.job.missing", nil, waitTimeout))
	assert.Contains(t, []string{"not_found", "unavailable"}, reply.Header.Get("Rondo-Error"), "a request waits for an owner")
	require.NoError(t, c.nodes[1].waitForExit(t))
	assertStoredInOrder(t, c.nodes[2], "", map[byte]*sequencePublisher{'a': publisher})
}

func TestClusterSubscriberContinuesAfterOwnerIsKilled(t *testing.T) {
	c := startIdleCluster(t, nil)
	survivor, ctx := c.nodes[1], newWaitContext(t)
	c.nodes[0].applyManifest(t, `functions: [{name: scan, executor: jetstream, lease: 10m},
  {name: clock, executor: jetstream, timeout: 1ms, maxAttempts: 1}]`)
	token := must.For(t).Get(c.api.CreateToken(ctx, "scanner", "worker")).Token
	js := must.For(t).Get(jetstream.New(newSequencePublisher(t, survivor, token).conn))
	consumer := must.For(t).Get(js.Consumer(ctx, streams.TaskStreamName, "scan"))
	// The pull outlasts the test, so the loop continues only if its node makes it pull again.
	messages := make(chan jetstream.Msg, 9)
	loop := must.For(t).Get(consumer.Consume(func(msg jetstream.Msg) { messages <- msg },
		jetstream.PullExpiry(time.Hour), jetstream.PullHeartbeat(30*time.Second)))
	defer loop.Stop()
	receiveTask := func(timeout time.Duration) (id string, msg jetstream.Msg) {
		id = survivor.submitPayload(t, "scan", "0")
		select {
		case msg = <-messages:
		case <-time.After(timeout):
			t.Fatalf("task %s was not delivered", id)
		}
		return id, msg
	}
	firstID, first := receiveTask(waitTimeout)
	// The owner records deliveries on the tick that also checks timeouts, so a later task's timeout follows that record.
	renewLease := func() { must.For(t).Get(js.Conn().RequestWithContext(ctx, first.Reply(), []byte("+WPI"))) }
	renewLease() // returns once the owner knows of the delivery
	clockID := survivor.submitPayload(t, "clock", "0")
	must.For(t).Get(must.For(t).Get(js.Consumer(ctx, streams.TaskStreamName, "clock")).Next(jetstream.FetchContext(ctx)))
	require.Contains(t, survivor.waitForTask(t, clockID).Error, "timed out")
	renewLease() // returns once the record is committed

	c.nodes[0].killAndWait(t)
	require.NoError(t, first.Ack())
	waitUntil(t, "another node owns the group", func() bool { return findOwnerIndex(t, survivor.api) > 0 })
	task := survivor.waitForTask(t, firstID)
	assert.Equal(t, "succeeded", task.State)
	assert.Equal(t, 1, task.Attempt)
	receiveTask(45 * time.Second) // after two missed heartbeats, the client would pull again by itself
}
