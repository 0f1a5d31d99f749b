package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/pgserver"
	"github.com/rondo/rondo/internal/testkit/testenv"
	"github.com/rondo/rondo/streams"
)

// testCluster is three nodes on PostgreSQL, with a load generator and a job that fires every second.
// Node 0 starts first and therefore owns the group. The SDK client is connected to it.
type testCluster struct {
	t                       *testing.T
	directory, startLogPath string
	postgres                *pgserver.Server
	ledgerURLs, addresses   [3]string
	nodes                   [3]*testNode

	api    *api.Client
	client *functions.Client
	load   *loadGenerator
	// blockedTask runs from the start of the cluster until verifyHistory releases it.
	blockedTask *functions.Task[int]
}

// startIdleCluster starts only the nodes of a testCluster. If proxy is not nil, node 0 connects to the database through
// it.
func startIdleCluster(t *testing.T, proxy *stallingProxy) *testCluster {
	t.Parallel()
	c := &testCluster{t: t, directory: t.TempDir(), postgres: testenv.StartPostgres(t)}
	c.startLogPath = filepath.Join(c.directory, "starts")
	for i := range c.nodes {
		if c.addresses[i], c.ledgerURLs[i] = findFreeAddress(t), c.postgres.URL; i == 0 && proxy != nil {
			c.ledgerURLs[i] = proxy.startListening(t, c.postgres.URL)
		}
		c.startNode(i)
	}
	c.api = must.For(t).Get(api.NewClient(api.Target{URL: c.addresses[2] + "," + c.addresses[1], Token: c.nodes[0].target.Token, Group: "default"}))
	return c
}

// startCluster is startIdleCluster with the load and the job.
func startCluster(t *testing.T, proxy *stallingProxy) *testCluster {
	c := startIdleCluster(t, proxy)
	first := c.nodes[0]
	startProcess(t, first.getClientEnv(), "load-worker", c.startLogPath)
	c.nodes[1].startWorker(t, "tick", "--", "true")
	must.For(t).Get(c.api.ApplyManifest(t.Context(), "-", []byte("jobs: [{name: tick, function: tick, every: 1s, blocking: serial, catchUp: 100}]"), false))
	c.client = first.connectSDK(t, functions.Patience(waitTimeout), functions.Logger(slog.New(slog.NewTextHandler(t.Output(), nil))))
	c.blockedTask = must.For(t).Get(loadFunction.Submit(t.Context(), c.client, filepath.Join(c.directory, "release")))
	c.load = startLoadGenerator(t, c.client, 50*time.Millisecond)
	c.load.waitForProgress(t)
	return c
}

func (c *testCluster) startNode(index int) {
	c.nodes[index] = startNodeAt(c.t, filepath.Join(c.directory, fmt.Sprint(index)), c.addresses[index],
		"--ledger", c.ledgerURLs[index], "--cluster", "127.0.0.1:0", "--name", fmt.Sprint("node", index))
}

func (c *testCluster) listNodes() []api.Node {
	return must.For(c.t).Get(c.api.ListNodes(c.t.Context())).Items
}

// findOwnerIndex returns the index of the node that owns the default group, or -1.
func (c *testCluster) findOwnerIndex() int { return findOwnerIndex(c.t, c.api) }

func findOwnerIndex(t *testing.T, client *api.Client) int {
	nodes := must.For(t).Get(client.ListNodes(t.Context())).Items
	return slices.IndexFunc(nodes, func(n api.Node) bool { return slices.Contains(n.Groups, "default") })
}

// restartNode waits until the node with the given index has exited, and starts it again.
func (c *testCluster) restartNode(index int) {
	_ = c.nodes[index].waitForExit(c.t) // the error only reports a signal
	c.startNode(index)
}

// waitForRecovery waits until tasks complete again after event. It then logs the longest time from a submit to its
// result since the previous call. That time depends on the machine's load, so package cluster tests the duration of a
// takeover on a fake clock instead.
func (c *testCluster) waitForRecovery(event string) {
	c.t.Helper()
	c.load.waitForProgress(c.t)
	c.t.Logf("%s: tasks paused for %s", event, time.Duration(c.load.maxLatencyNanos.Swap(0)))
}

// verifyHistory stops the load, and asserts that the ledger matches the responses that the submitters received and
// that the job has one successful batch per second. Unless allowReruns is true, no task may have started twice.
func (c *testCluster) verifyHistory(allowReruns bool) {
	t, ctx := c.t, newWaitContext(c.t)
	c.load.stopSubmitters()
	require.NoError(t, os.WriteFile(filepath.Join(c.directory, "release"), nil, 0o600))
	c.load.recordTask(c.blockedTask.ID, must.For(t).Get(c.blockedTask.Wait(ctx)))
	c.load.assertLedgerMatches(t, c.api, c.startLogPath)
	if !allowReruns {
		assertNoTaskStartedTwice(t, c.startLogPath)
	}
	must.For(t).Get(c.api.SetPaused[api.Job](ctx, "job", "tick", true))
	batches := must.For(t).Get(c.api.ListBatches(ctx, api.FiringFilter{Name: "tick"}, "", 1000)).Items
	for i, batch := range batches {
		batch = must.For(t).Get(c.api.WaitForBatch(ctx, batch.ID))
		require.Equal(t, "succeeded", batch.State, "%+v", batch)
		require.Equal(t, time.Duration(i)*time.Second, batches[0].ScheduledAt.Sub(batch.ScheduledAt), "%+v", batch)
	}
}

func TestClusterSurvivesRollingRestartAndOwnerCrash(t *testing.T) {
	c := startCluster(t, nil)
	c.waitForRecovery("no fault")
	for i := range c.nodes {
		c.nodes[i].stopGracefully(t)
		// A node that exits without deregistering becomes "lost" instead, and its group waits for its lease to expire.
		waitUntil(t, "the node is listed as stopped and another node owns the group", func() bool {
			ownerIndex := c.findOwnerIndex()
			return c.listNodes()[i].State == "stopped" && ownerIndex >= 0 && ownerIndex != i
		})
		c.startNode(i)
		c.load.waitForProgress(t)
	}
	c.waitForRecovery("rolling restart")

	ownerIndex := c.findOwnerIndex()
	survivor := c.nodes[(ownerIndex+1)%len(c.nodes)].connectNATS(t)
	defer survivor.Close()
	announcements := must.For(t).Get(survivor.SubscribeSync(streams.FormatOwnerChangeSubject("default")))
	require.NoError(t, survivor.Flush())
	c.nodes[ownerIndex].killAndWait(t)
	_, err := announcements.NextMsg(waitTimeout)
	require.NoError(t, err, "the new owner must announce itself, so that clients resend without waiting for a timeout")
	c.waitForRecovery("SIGKILL of the owner")
	assert.Equal(t, "lost", c.listNodes()[ownerIndex].State)
	assert.NotEqual(t, ownerIndex, c.findOwnerIndex())
	c.verifyHistory(false)
}

// stallingProxy is a TCP proxy for a database. It withholds the last bytes of the first write that contains
// stallMarker, which leaves that transaction open.
type stallingProxy struct {
	// The proxy closes stalled when it withholds the bytes, and forwards them after the test closes release.
	stalled, release chan struct{}
	hasStalled       atomic.Bool
}

const stallMarker = "/stall/marker"

// startListening starts the proxy for ledgerURL, and returns the URL that connects through it.
func (p *stallingProxy) startListening(t *testing.T, ledgerURL string) string {
	listener := must.For(t).Get(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	parsed := must.For(t).Get(url.Parse(ledgerURL))
	go func(databaseAddress string) {
		for node, err := listener.Accept(); err == nil; node, err = listener.Accept() {
			if database, err := new(net.Dialer).DialContext(t.Context(), "tcp", databaseAddress); err == nil {
				go p.forwardRequests(node, database)
				go func() {
					_, _ = io.Copy(node, database)
					_ = node.Close()
				}()
			}
		}
	}(parsed.Host)
	parsed.Host = listener.Addr().String()
	return parsed.String()
}

func (p *stallingProxy) forwardRequests(node, database net.Conn) {
	const withheldBytes = 5
	defer database.Close() //nolint:errcheck // the connection may already be closed
	for buffer := make([]byte, 1<<20); ; {
		size, err := node.Read(buffer)
		data := buffer[:size]
		if bytes.Contains(data, []byte(stallMarker)) && !p.hasStalled.Swap(true) {
			_, _ = database.Write(data[:size-withheldBytes])
			close(p.stalled)
			<-p.release
			data = data[size-withheldBytes:]
		}
		if _, writeErr := database.Write(data); err != nil || writeErr != nil {
			return
		}
	}
}

func TestClusterReplacesAndFencesOwnerFrozenInTransaction(t *testing.T) {
	proxy := &stallingProxy{stalled: make(chan struct{}), release: make(chan struct{})}
	c := startCluster(t, proxy)
	ctx, frozenOwner := t.Context(), c.nodes[0].Process
	submitReturned := make(chan struct{})
	go func() {
		defer close(submitReturned)
		_, _ = functions.Define[string, int]("marked").Submit(ctx, c.client, stallMarker) // verified in the ledger below
	}()
	waitForClose(t, "the proxy has stalled the commit", proxy.stalled)
	require.NoError(t, frozenOwner.Signal(syscall.SIGSTOP))
	database := must.For(t).Get(pgx.Connect(ctx, c.postgres.URL))
	defer database.Close(context.WithoutCancel(ctx)) //nolint:errcheck // the connection has written nothing
	waitUntil(t, "the frozen node holds the lock on the group's row", func() bool {
		_, err := database.Exec(ctx, "SELECT FROM rondo_group FOR UPDATE NOWAIT")
		return err != nil
	})

	c.waitForRecovery("SIGSTOP of the owner")
	waitForClose(t, "the stalled submit has returned", submitReturned)
	successorIndex := c.findOwnerIndex()
	assert.Positive(t, successorIndex, "node 1 or 2 must own the group")
	close(proxy.release)
	require.NoError(t, frozenOwner.Signal(syscall.SIGCONT))
	c.load.waitForProgress(t)
	// The former owner serves this request by forwarding it to its successor.
	markedTasks := must.For(t).Get(c.nodes[0].api.ListTasks(ctx, api.TaskFilter{Function: "marked"}, "", 9)).Items
	assert.Len(t, markedTasks, 1, "the stalled commit must not create a second task")
	assert.Equal(t, successorIndex, c.findOwnerIndex())
	c.verifyHistory(false)
}

func TestClusterSurvivesDatabaseRestartAndOutage(t *testing.T) {
	c := startCluster(t, nil)
	ctx := t.Context()
	require.NoError(t, c.postgres.Crash(ctx))
	require.NoError(t, c.postgres.Start(ctx))
	c.waitForRecovery("database restart")

	require.NoError(t, c.postgres.Crash(ctx))
	outageEnd := time.Now().Add(time.Minute)
	_, err := c.api.SubmitTasks(newWaitContext(t), "function", "other", make([]api.Submission, 1))
	assert.ErrorContains(t, err, "ledger", "a submit must fail during the outage")
	time.Sleep(time.Until(outageEnd))
	require.NoError(t, c.postgres.Start(ctx))
	c.waitForRecovery("60 s database outage")
	c.verifyHistory(true)
}
