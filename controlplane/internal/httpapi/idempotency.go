package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json/jsontext"
	"strings"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

// IdempotencyInput holds the header that makes a request safe to resend. It is exported for huma's reflection.
type IdempotencyInput struct {
	IdempotencyKey string `header:"Idempotency-Key" doc:"An idempotentId that is reserved for one day, unless dedupFor is set. In a bulk submit, entry N (from 1) uses KEY:N. Reusing it with a different body or different options returns status 422."`
}

// parseIdempotencyKey returns the Idempotency-Key and a hash of the request, or zero values if the header is absent.
// options holds the query parameters that affect what is stored; the hash covers options and the body.
func (in *IdempotencyInput) parseIdempotencyKey[Options any](
	ctx context.Context, options Options,
) (key string, fingerprint int64, err error) {
	if in.IdempotencyKey == "" {
		return "", 0, nil
	}
	// The IETF draft specifies a quoted value, but most clients send it unquoted.
	if key = strings.Trim(in.IdempotencyKey, `"`); key == "" {
		return "", 0, model.NewFieldError("Idempotency-Key", "the value is empty")
	}
	// Normalize the JSON, because a client may encode a resent body with different whitespace or key order.
	body := jsontext.Value(bytes.Clone(getBodyData(ctx)))
	_ = body.Format(jsontext.ReorderRawObjects(true)) // invalid JSON is hashed unchanged
	hash := sha256.New()
	hash.Write(api.MustEncodeJSON(options))
	hash.Write(body)
	return key, cmp.Or(int64(binary.BigEndian.Uint64(hash.Sum(nil))), 1), nil
}
