package httpapi

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rondo/rondo/controlplane/internal/fairshare"
	"github.com/rondo/rondo/internal/manifest"
	"github.com/rondo/rondo/internal/model"
)

const (
	// maxBodyBytes limits the total size of the large request bodies that are being read or processed.
	maxBodyBytes = 64 << 20
	// maxSmallBodyBytes is roughly the fixed memory cost of a connection. A body up to this size needs no permit, so it
	// never waits behind large bodies.
	maxSmallBodyBytes = 16 << 10
	// maxDiscardedBytes limits how much of a rejected body is read and discarded before the response is sent.
	maxDiscardedBytes = 256 << 20
)

// BodyLoader reads request bodies into memory under one budget, which all groups share.
type BodyLoader struct{ limiter admissionLimiter }

// NewBodyLoader returns a BodyLoader with a budget of maxBodyBytes.
func NewBodyLoader() BodyLoader {
	return BodyLoader{newAdmissionLimiter("large request bodies", maxBodyBytes)}
}

// BufferBody reads the body of r into memory, converts it to UTF-8, and replaces r.Body with a reader of that copy. A
// large body waits for capacity, and is charged to the group that last authenticated on the connection. If err is nil,
// the caller must call release after responding.
func (b BodyLoader) BufferBody(r *http.Request) (release func(), err error) {
	body, err := b.loadBody(r, getConnectionGroup(r.Context()))
	if err != nil {
		return nil, err
	}
	return body.release, nil
}

// loadBody is [BodyLoader.BufferBody] with an explicit group to charge. It returns nil if r has no body.
func (b BodyLoader) loadBody(r *http.Request, group string) (*bufferedBody, error) {
	if r.ContentLength == 0 {
		return nil, nil
	}
	data, permit, err := b.readBody(r, group)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	if err != nil {
		permit.Release()
		// Many clients read the response only after sending the whole body. If the body were left unread, they would see a
		// connection reset instead of the error.
		if r.ContentLength <= maxDiscardedBytes && r.Header.Get("Expect") == "" {
			_, _ = io.CopyN(io.Discard, r.Body, maxDiscardedBytes)
		}
		return nil, err
	}
	body := &bufferedBody{data: data}
	body.addPermit(permit)
	body.attachTo(r)
	return body, nil
}

// readBody returns the body of r and its permit, which is nil for a small body. The caller must release the permit even
// if err is not nil.
func (b BodyLoader) readBody(r *http.Request, group string) (data []byte, permit *fairshare.Permit, err error) {
	maxBytes := int64(model.MaxMessageBytes)
	if strings.HasSuffix(r.URL.Path, "/apply") || strings.HasSuffix(r.URL.Path, "/declare") {
		maxBytes = manifest.MaxBytes
	}
	if r.ContentLength > maxBytes {
		return nil, nil, model.TooLarge.Errorf("the request is %d bytes, over the limit of %d", r.ContentLength, maxBytes)
	}
	if data, err = io.ReadAll(io.LimitReader(r.Body, maxSmallBodyBytes+1)); err != nil || len(data) <= maxSmallBodyBytes {
		return data, nil, wrapReadError(err)
	}
	reservedBytes := r.ContentLength
	if reservedBytes < 0 {
		reservedBytes = maxBytes + 1 // the length is unknown, so reserve the maximum
	}
	if permit, err = b.limiter.acquirePermit(r.Context(), group, reservedBytes); err != nil {
		return nil, nil, err
	}
	data, err = io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(data), r.Body), reservedBytes))
	if permit.Shrink(int64(len(data))); int64(len(data)) > maxBytes {
		return nil, permit, model.TooLarge.Errorf("the request is over the limit of %d bytes", maxBytes)
	}
	return data, permit, wrapReadError(err)
}

func wrapReadError(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return model.Invalid.Errorf("the request body was not received within %s; the request was not applied",
			model.Duration(TransferTimeout))
	}
	return model.Invalid.Errorf("the request body is incomplete (%v); the request was not applied", err)
}
