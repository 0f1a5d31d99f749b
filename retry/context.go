package retry

import (
	"context"
	"net/http"
	"strconv"
	"time"
)

// The HTTP headers that propagate the retry state of a context between services.
const (
	// HeaderMark is "1" on a request that the sender will retry if it fails.
	HeaderMark = "Rondo-Retry"
	// HeaderTimeLeft is the number of milliseconds until the sender's deadline. Unlike an absolute time, it does not
	// require synchronized clocks.
	HeaderTimeLeft = "Rondo-Time-Left-Ms"
)

type markKey struct{}

// Mark returns a child of ctx which indicates that an outer caller retries the work if it fails. The context of every
// attempt of a scene is marked, including the first, so nested scenes make only one attempt.
func Mark(ctx context.Context) context.Context { return context.WithValue(ctx, markKey{}, true) }

// Marked reports whether ctx is derived from a result of [Mark].
func Marked(ctx context.Context) bool { return ctx.Value(markKey{}) != nil }

// Transport returns a round tripper that sets [HeaderMark] and [HeaderTimeLeft] from the context of each request, and
// then calls base. If base is nil, it uses [http.DefaultTransport].
func Transport(base http.RoundTripper) http.RoundTripper {
	if base == nil {
		base = http.DefaultTransport
	}
	return transport{base}
}

type transport struct{ base http.RoundTripper }

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx := r.Context()
	r = r.Clone(ctx)
	if Marked(ctx) {
		r.Header.Set(HeaderMark, "1")
	}
	if deadline, hasDeadline := ctx.Deadline(); hasDeadline {
		r.Header.Set(HeaderTimeLeft, strconv.FormatInt(max(0, time.Until(deadline).Milliseconds()), 10))
	}
	return t.base.RoundTrip(r)
}

// Middleware applies the headers that [Transport] sets to the context of each request. It trusts the sender, which can
// therefore disable the retries of its own request: use it only between your own services.
func Middleware(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx := r.Context()
		if r.Header.Get(HeaderMark) == "1" {
			ctx = Mark(ctx)
		}
		// 40 bits of milliseconds are 34 years, which cannot overflow a time.Duration.
		if remainingMillis, err := strconv.ParseUint(r.Header.Get(HeaderTimeLeft), 10, 40); err == nil {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, time.Duration(remainingMillis)*time.Millisecond)
			defer cancel()
		}
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}
