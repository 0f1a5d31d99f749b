package httpapi

import (
	"context"
	"io"
	"net/http"
	"sync"

	"github.com/rondo/rondo/controlplane/internal/fairshare"
)

// bufferedBody is a request body in memory, with the permits that account for it. No other reference to data is
// retained, so release frees the memory together with the budget. A nil *bufferedBody is an empty body.
type bufferedBody struct {
	// notifyForwarder, if not nil, signals the node that forwarded the request to release its copy of the body.
	notifyForwarder func()

	// mu guards the fields below, because the transport that forwards a request reads and releases the body on other
	// goroutines.
	mu      sync.Mutex
	data    []byte
	permits []*fairshare.Permit
}

type bufferedBodyKey struct{}

func withBufferedBody(ctx context.Context, body *bufferedBody) context.Context {
	return context.WithValue(ctx, bufferedBodyKey{}, body)
}

func getBufferedBody(ctx context.Context) *bufferedBody {
	body, _ := ctx.Value(bufferedBodyKey{}).(*bufferedBody)
	return body
}

// getBodyData returns the buffered body of the request whose context is ctx.
func getBodyData(ctx context.Context) []byte { return getBufferedBody(ctx).getData() }

// releaseCommittedBody releases the body of a request whose changes are committed. If willWait is true, the response
// will be delayed, so it also signals the forwarding node to release its copy.
func releaseCommittedBody(ctx context.Context, willWait bool) {
	body := getBufferedBody(ctx)
	body.release()
	if willWait && body != nil && body.notifyForwarder != nil {
		body.notifyForwarder()
	}
}

func (b *bufferedBody) getData() []byte {
	if b == nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data
}

func (b *bufferedBody) addPermit(permit *fairshare.Permit) {
	if b == nil || permit == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.permits = append(b.permits, permit)
}

// release drops the reference to data and releases the permits. It is idempotent.
func (b *bufferedBody) release() {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, permit := range b.permits {
		permit.Release()
	}
	b.data, b.permits = nil, nil
}

// attachTo sets r.Body to a new reader that starts at the beginning of the body.
func (b *bufferedBody) attachTo(r *http.Request) {
	r.Body, r.ContentLength, r.TransferEncoding = &bodyReader{body: b}, int64(len(b.getData())), nil
}

// bodyReader reads a bufferedBody without retaining a reference to its data.
type bodyReader struct {
	body   *bufferedBody
	offset int
}

func (r *bodyReader) Read(buffer []byte) (int, error) {
	data := r.body.getData()
	if r.offset >= len(data) {
		return 0, io.EOF
	}
	count := copy(buffer, data[r.offset:])
	r.offset += count
	return count, nil
}

func (*bodyReader) Close() error { return nil }
