package controlplane_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/controlplane"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/ledger/dialect"
	"github.com/rondo/rondo/ledger/sqlite"
)

// interceptedDatabase passes each commit to interceptCommit, if that is set. It reports diskLevel as the
// level of its disk.
type interceptedDatabase struct {
	dialect.Database
	diskLevel       atomic.Uint32
	interceptCommit atomic.Pointer[func(commit func() error) error]
}

func (d *interceptedDatabase) Commit(ctx context.Context, writes []dialect.Write) error {
	commit := func() error { return d.Database.Commit(ctx, writes) }
	if intercept := d.interceptCommit.Load(); intercept != nil {
		return (*intercept)(commit)
	}
	return commit()
}

func (d *interceptedDatabase) GetDiskLevel() dialect.DiskLevel {
	return dialect.DiskLevel(d.diskLevel.Load())
}

// setInterceptedLedger opens the SQLite ledger in the data directory of config, and sets it as the ledger of config.
func setInterceptedLedger(t *testing.T, config *controlplane.Config) *interceptedDatabase {
	db := &interceptedDatabase{Database: must.For(t).Get(sqlite.Open(filepath.Join(config.Data, controlplane.LedgerFile)))}
	config.Ledger = db
	return db
}

var errInjected = errors.New("injected failure")

// waitForPayloadSequence waits for count tasks, and asserts that their payloads are the numbers from 0 in order.
func (f *fixture) waitForPayloadSequence(count int) {
	f.t.Helper()
	waitUntil(f.t, fmt.Sprint(count, " tasks are stored"), func() bool { return len(f.listTasks()) >= count })
	var expected, actual []string
	for _, task := range slices.Backward(f.listTasks()) {
		expected, actual = append(expected, strconv.Itoa(len(actual))), append(actual, string(task.Payload))
	}
	assert.Equal(f.t, expected[:count], actual)
}

func TestPlainPublishesSurviveFailedCommits(t *testing.T) {
	t.Parallel()
	config := newConfig(t)
	db := setInterceptedLedger(t, &config)
	f := startNode(t, config)
	f.applyManifest("jobs: [{name: j, function: echo, blocking: parallel}]")
	conn := f.connectNATS(f.createToken("shop", "operator"))
	var commitCount atomic.Int32
	db.interceptCommit.Store(new(func(commit func() error) error {
		switch commitCount.Add(1) {
		case 3, 12:
			return errInjected
		case 8, 17:
			return errors.Join(commit(), errInjected)
		}
		return commit()
	}))

	subjects, count := []string{echoSubmitSubject, "rondo.default.report.s", "rondo.default.trigger.job.j"}, 0
	for ; commitCount.Load() < 20 && count < 900; count++ {
		require.NoError(t, conn.Publish(subjects[count%len(subjects)], []byte(strconv.Itoa(count))))
		time.Sleep(5 * time.Millisecond)
	}
	f.expectEmptyIntake(conn)
	var payloads, expected []int
	for i, task := range f.listTasks() {
		payloads, expected = append(payloads, must.For(t).Get(strconv.Atoi(string(task.Payload)))), append(expected, i)
	}
	require.Len(t, payloads, count)
	assert.ElementsMatch(t, expected, payloads)
	isTrigger := func(payload int) bool { return payload%len(subjects) == 2 } // its task is created later in the cycle
	assert.IsDecreasing(t, slices.DeleteFunc(payloads, isTrigger))
}

// expectEmptyIntake waits until the node has handled the earlier publishes of conn.
func (f *fixture) expectEmptyIntake(conn *nats.Conn) {
	waitUntil(f.t, "a later request is answered", func() bool {
		reply, err := conn.Request("rondo.default.trigger.job.missing", nil, time.Second)
		return err == nil && reply.Header.Get("Rondo-Error") == "not_found"
	})
	waitUntil(f.t, "the node holds no message", func() bool {
		return strings.Contains(f.expectMetrics(), `rondo_held_message_bytes{group="default"} 0`)
	})
}

func TestPublishesBeforeGroupStartsAreKept(t *testing.T) {
	t.Parallel()
	config := newRestartableConfig(t)
	f := startNode(t, config)
	f.api.Close()
	require.NoError(t, f.Close())

	// The first commit after the broker has started precedes the start of the group.
	db, token, replies := setInterceptedLedger(t, &f.config), f.Token(), make(chan *nats.Msg, 1)
	db.interceptCommit.Store(new(func(commit func() error) error {
		if conn, err := nats.Connect(config.NATS, nats.Token(token), nats.NoReconnect()); err == nil {
			db.interceptCommit.Store(nil)
			t.Cleanup(conn.Close)
			for i := range 100 {
				assert.NoError(t, conn.Publish(echoSubmitSubject, []byte(strconv.Itoa(i))))
			}
			assert.NoError(t, errors.Join(getError(conn.ChanSubscribe("_INBOX.reply", replies)),
				conn.PublishRequest(echoSubmitSubject, "_INBOX.reply", []byte("100")), conn.Flush()))
		}
		return commit()
	}))
	f.openNode()
	assert.Contains(t, string(receiveValue(t, "the reply to the request", replies).Data), `"id":"101"`)
	f.waitForPayloadSequence(101)
}

func TestShutdownCommitsHeldPublishes(t *testing.T) {
	t.Parallel()
	config := newConfig(t)
	db := setInterceptedLedger(t, &config)
	f := startNode(t, config)
	conn := f.connectNATS(f.Token(), nats.NoReconnect())
	db.interceptCommit.Store(new(func(commit func() error) error {
		if !conn.IsClosed() {
			return errInjected
		}
		return commit()
	}))
	for i := range 500 {
		require.NoError(t, conn.Publish(echoSubmitSubject, []byte(strconv.Itoa(i))))
	}
	require.NoError(t, conn.Flush())
	f.config.Ledger = nil
	f.restartNode()
	f.waitForPayloadSequence(500)
}

func TestPublishInOneWriteWithConnectIsStored(t *testing.T) {
	f := startParallelNode(t)
	conn := must.For(t).Get(new(net.Dialer).DialContext(f.ctx, "tcp", strings.TrimPrefix(f.NATSURL(), "nats://")))
	defer conn.Close() //nolint:errcheck // the test has ended
	must.For(t).Get(bufio.NewReader(conn).ReadString('\n'))
	must.For(t).Get(fmt.Fprintf(conn, "CONNECT {\"auth_token\":%q}\r\nPUB %s 1\r\n0\r\n", f.Token(), echoSubmitSubject))
	f.waitForPayloadSequence(1)
}

func TestPublishesBeyondLimitAreCounted(t *testing.T) {
	t.Parallel()
	config := newConfig(t)
	db := setInterceptedLedger(t, &config)
	f := startNode(t, config)
	otherGroupConn := f.connectNATS(f.createGroup("other"))
	conn := f.connectAdminNATS()
	db.interceptCommit.Store(new(func(func() error) error { return errInjected }))
	// 48 MiB hold 191 of these.
	const publishedCount, heldCount = 200, 191
	payload := []byte(strconv.Quote(strings.Repeat("x", 256<<10-2)))
	for range publishedCount {
		require.NoError(t, conn.Publish(echoSubmitSubject, payload))
	}
	reply := must.For(t).Get(conn.RequestWithContext(f.ctx, echoSubmitSubject, payload))
	assert.Equal(t, "overloaded", reply.Header.Get("Rondo-Error"))
	require.NoError(t, otherGroupConn.Publish("rondo.other.submit.echo", payload))
	reply = must.For(t).Get(otherGroupConn.RequestWithContext(f.ctx, "rondo.other.submit.echo", nil))
	assert.Equal(t, "unavailable", reply.Header.Get("Rondo-Error"))

	db.interceptCommit.Store(nil)
	f.expectEmptyIntake(conn)
	f.expectMetrics(fmt.Sprint(`rondo_dropped_messages_total{group="default"} `, publishedCount-heldCount),
		fmt.Sprint(`rondo_tasks{function="(other)",group="default",state="waiting"} `, heldCount))
	waitUntil(t, "the other group's publish is stored", func() bool {
		return len(must.For(t).Get(f.newAPIClient("other", "").ListTasks(f.ctx, api.TaskFilter{}, "", 9)).Items) == 1
	})
}

func TestPlainPublishesAreHeldWhileGroupAcceptsNoWork(t *testing.T) {
	t.Parallel()
	for errorCode, setRejecting := range map[string]func(*fixture, *interceptedDatabase, bool){
		"no_space": func(_ *fixture, db *interceptedDatabase, isRejecting bool) {
			if db.diskLevel.Store(uint32(dialect.DiskOK)); isRejecting {
				db.diskLevel.Store(uint32(dialect.DiskLow))
			}
		},
		"conflict": func(f *fixture, _ *interceptedDatabase, isRejecting bool) {
			must.For(f.t).Get(f.api.PatchGroup(f.ctx, api.GroupPatch{Disabled: &isRejecting}))
		},
	} {
		t.Run(errorCode, func(t *testing.T) {
			config := newConfig(t)
			db := setInterceptedLedger(t, &config)
			f := startNode(t, config)
			f.applyManifest(`triggers: [{name: orders, subject: orders, function: echo}, {name: t, subject: t, function: f}]`)
			conn, scopedConn := f.connectAdminNATS(), f.connectNATS(f.createToken("shop", "submitter", "echo"))
			must.For(t).Get(conn.Subscribe("prices.get", func(msg *nats.Msg) {
				time.Sleep(500 * time.Millisecond) // an error from the node would arrive first
				_ = msg.Respond([]byte("7"))
			}))
			setRejecting(f, db, true)
			const count = 20
			require.NoError(t, scopedConn.Publish("t", nil))
			for i := range count {
				require.NoError(t, scopedConn.Publish([]string{echoSubmitSubject, "orders"}[i%2], []byte(strconv.Itoa(i))))
				require.NoError(t, scopedConn.Publish(echoSubmitSubject, []byte("not JSON")))
			}
			for _, subject := range []string{echoSubmitSubject, "orders"} {
				reply := must.For(t).Get(scopedConn.RequestWithContext(f.ctx, subject, nil))
				assert.Equal(t, errorCode, reply.Header.Get("Rondo-Error"))
			}
			assert.Equal(t, "7", string(must.For(t).Get(conn.RequestWithContext(f.ctx, "prices.get", nil)).Data))
			assert.Empty(t, f.listTasks())

			setRejecting(f, db, false)
			f.waitForPayloadSequence(count)
			f.expectEmptyIntake(conn)
			// Each rejection is counted once, although its frame was sent repeatedly.
			f.expectMetrics(fmt.Sprint(`rondo_rejected_messages_total{group="default"} `, count+1),
				`rondo_trigger_messages_failed_total{group="default",trigger="t"} 1`)
			problems := f.listProblems(api.TriggerProblem)
			require.Len(t, problems, 1)
			assert.Regexp(t, `trigger "t": .*scope`, problems[0].Text)
		})
	}
}

func TestApplicationSubjectsReachTriggersAndSubscribers(t *testing.T) {
	f := startParallelNode(t)
	f.applyManifest(`triggers: [{name: orders, subject: "*.created", function: echo}]`)
	for i, conn := range []*nats.Conn{f.connectAdminNATS(), f.connectNATS(f.createToken("shop", "worker,submitter"))} {
		subscription := must.For(t).Get(conn.SubscribeSync("orders.created"))
		must.For(t).Get(conn.Subscribe("prices.get", func(msg *nats.Msg) { _ = msg.Respond([]byte("7")) }))
		require.NoError(t, conn.Publish("orders.deleted", nil))
		require.NoError(t, conn.Publish("_INBOX.created", nil))
		require.NoError(t, conn.Publish("orders.created", []byte(strconv.Itoa(i))))
		assert.Equal(t, "orders.created", must.For(t).Get(subscription.NextMsgWithContext(f.ctx)).Subject)
		assert.Equal(t, "7", string(must.For(t).Get(conn.RequestWithContext(f.ctx, "prices.get", nil)).Data))
		assert.ErrorIs(t, getError(conn.RequestWithContext(f.ctx, "prices.set", nil)), nats.ErrNoResponders)
		f.waitForPayloadSequence(i + 1)
	}
}
