package httpapi

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/rondo/rondo/controlplane/internal/fairshare"
	"github.com/rondo/rondo/controlplane/internal/service"
	"github.com/rondo/rondo/internal/model"
)

const (
	// TransferTimeout is the time limit for a client to send a request, and separately to read the response.
	TransferTimeout = time.Minute
	// admissionTimeout is how long a request waits for capacity before it is rejected.
	admissionTimeout = 10 * time.Second
	// maxConcurrentListings limits the listing requests in progress, because each page can use many megabytes.
	maxConcurrentListings = 16
	// maxSubmitBytes limits the total size of the large submits that are being decoded or committed. Decoding uses several
	// times a body's size in memory, and decoding more than two commit cycles can accept would only take CPU time from
	// worker heartbeats. The value is below the driver's limit for one group, so a burst waits here instead of being
	// rejected by the driver.
	maxSubmitBytes = 2 * model.MaxMessageBytes
)

// admissionLimiter is a weighted semaphore for one kind of request. Its capacity is shared fairly between groups.
type admissionLimiter struct{ limiter *fairshare.Limiter }

func newAdmissionLimiter(resource string, capacity int64) admissionLimiter {
	return admissionLimiter{fairshare.NewLimiter(resource, capacity)}
}

func (l admissionLimiter) acquirePermit(ctx context.Context, group string, amount int64) (*fairshare.Permit, error) {
	ctx, cancel := context.WithTimeout(ctx, admissionTimeout)
	defer cancel()
	return l.limiter.Acquire(ctx, group, amount)
}

// getChargedGroup returns the group whose share an authenticated request uses. That is the token's group; the group in
// the path is used only for a node's admin token, so a token cannot exhaust another group's share.
func getChargedGroup(r *http.Request) string {
	if group := service.GetCaller(r.Context()).Group; group != "" {
		return group
	}
	group, _ := parseGroupPath(r)
	return group
}

// costFunc returns the amount of a limiter's capacity that a request needs, or an error that rejects the request.
type costFunc func(*http.Request) (int64, error)

// requirePermit returns a middleware that acquires a permit for the request's cost before the operation runs. The
// permit is released when the operation returns, or earlier together with the request's buffered body.
func (l admissionLimiter) requirePermit(getCost costFunc) huma.Middlewares {
	return huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) {
		r, w := humago.Unwrap(ctx)
		var permit *fairshare.Permit
		cost, err := getCost(r)
		if err == nil && cost > 0 {
			permit, err = l.acquirePermit(r.Context(), getChargedGroup(r), cost)
		}
		if err != nil {
			writeProblem(w, err)
			return
		}
		defer permit.Release()
		getBufferedBody(r.Context()).addPermit(permit)
		next(ctx)
	}}
}

// getSubmitCost returns the size of a large body in bytes, and 0 for a small body.
func getSubmitCost(r *http.Request) (int64, error) {
	if size := len(getBodyData(r.Context())); size > maxSmallBodyBytes {
		return int64(min(size, maxSubmitBytes)), nil
	}
	return 0, nil
}

func getListingCost(*http.Request) (int64, error) { return 1, nil }

// setWriteDeadline limits the time for writing the response, so that a client that does not read cannot keep a permit.
func setWriteDeadline(ctx huma.Context) {
	_, w := humago.Unwrap(ctx)
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(TransferTimeout)) // fails for in-process requests
}
