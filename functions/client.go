package functions

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"log/slog"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/rondo/rondo/functions/internal/tracing"
	"github.com/rondo/rondo/internal/api"
)

// Client is a connection to one group. It is safe for concurrent use and reconnects automatically. Use one Client per
// process: concurrent submits then share one message and one commit.
type Client struct {
	*connection
	submitter      *submitter
	requestTimeout time.Duration
	tracer         tracing.Tracer
	getVersion     func() string
	connectedAt    time.Time
	// warnedFunctions is the set of function names for which a submit warning has been logged.
	warnedFunctions sync.Map
	// declaredScenes is the set of *Scene values that ensureDeclared no longer needs to declare.
	declaredScenes sync.Map
}

type clientOptions struct {
	target         api.Target
	version        string
	logger         *slog.Logger
	requestTimeout time.Duration
	tracerProvider trace.TracerProvider
}

// ClientOption configures [Connect].
type ClientOption func(*clientOptions)

// URL sets the HTTP address of a node, or a comma-separated list of addresses. The default is $RONDO_URL or, if that is
// unset, http://127.0.0.1:7420. A client that has connected to one node of a cluster discovers the other nodes, and
// fails over to them when that node is unavailable.
func URL(url string) ClientOption { return func(o *clientOptions) { o.target.URL = url } }

// Token sets the access token. The default is $RONDO_TOKEN or, for a node on the local machine, the admin token in the
// default data directory.
func Token(token string) ClientOption { return func(o *clientOptions) { o.target.Token = token } }

// Group sets the group to connect to. The default is $RONDO_GROUP or, if that is unset, "default".
func Group(name string) ClientOption { return func(o *clientOptions) { o.target.Group = name } }

// TLS sets the TLS configuration for a node with an https URL. The default trusts the system's certificate authorities
// and those in the file at $RONDO_CA.
func TLS(config *tls.Config) ClientOption { return func(o *clientOptions) { o.target.TLS = config } }

// Logger sets the logger for the diagnostics of the client and its workers, such as a lost connection. The default is
// [slog.Default]. For a handler's own log lines, see [Log].
func Logger(logger *slog.Logger) ClientOption { return func(o *clientOptions) { o.logger = logger } }

// Patience sets the request timeout: how long a call is retried while the node is unavailable or overloaded before it
// returns [ErrUnavailable]. The default is 30 s, and values above 1 h are treated as 1 h. The timeout does not apply to
// [Task.Wait] or to running workers, which retry until their context is done.
func Patience(d time.Duration) ClientOption { return func(o *clientOptions) { o.requestTimeout = d } }

// Connect connects to a node and returns a client, which the caller must close. ctx limits only the initial connection,
// not the lifetime of the client.
//
// It returns [ErrUnavailable] if no node responds, and [ErrUnauthorized] if the token is missing or invalid.
func Connect(ctx context.Context, options ...ClientOption) (*Client, error) {
	config := clientOptions{requestTimeout: 30 * time.Second}
	for _, option := range options {
		option(&config)
	}
	getVersion, err := resolveVersion(config.version)
	if err != nil {
		return nil, err
	}
	conn, err := openConnection(ctx, config.target, rand.Text(), cmp.Or(config.logger, slog.Default()))
	if err != nil {
		return nil, err
	}
	// The node stores each reply for a day to deduplicate resent requests, so resending for up to an hour is safe.
	c := &Client{connection: conn, requestTimeout: min(config.requestTimeout, time.Hour)}
	c.tracer = tracing.Tracer{Provider: config.tracerProvider, Group: conn.api.Group}
	c.getVersion, c.connectedAt = getVersion, time.Now()
	c.submitter = startSubmitter(conn)
	return c, nil
}

// MaxPayload returns the node's size limit, in bytes, for each payload, result and checkpoint.
func (c *Client) MaxPayload() int { return int(c.maxPayload.Load()) }

// Close closes the connection, which makes calls in progress return an error. Stop the client's workers first, so that
// they can report their results.
func (c *Client) Close() {
	c.close()
	c.submitter.sendLoops.Wait()
}

// callWithRetry calls request, which sends an HTTP request, and retries it for up to c.requestTimeout while the node is
// unavailable or overloaded. request must be idempotent.
func (c *Client) callWithRetry[T any](
	ctx context.Context, request func(context.Context) (T, error),
) (response T, err error) {
	retryCtx, cancel := context.WithTimeout(ctx, c.requestTimeout)
	defer cancel()
	err = c.retryWhileUnavailable(retryCtx, 0, func() (err error) {
		response, err = request(ctx)
		return err
	})
	return response, err
}

// applyAction is callWithRetry for a request whose only argument is a name or an ID. It discards the response.
func (c *Client) applyAction[T any](
	ctx context.Context, request func(context.Context, string) (T, error), name string,
) error {
	_, err := c.callWithRetry(ctx, func(ctx context.Context) (T, error) { return request(ctx, name) })
	return err
}

// setPaused pauses or resumes the definition with the given kind and name.
func (c *Client) setPaused(ctx context.Context, kind, name string, paused bool) error {
	_, err := c.callWithRetry(ctx, func(ctx context.Context) (struct{}, error) {
		return c.api.SetPaused[struct{}](ctx, kind, name, paused)
	})
	return err
}

// withCancelOnClose returns a child of ctx that is also cancelled when the client is closed.
func (c *Client) withCancelOnClose(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(c.lifetime, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}
