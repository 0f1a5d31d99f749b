package model

import (
	"cmp"
	"strings"
	"time"
)

// Alias is an idempotent id that is stored separately from its target. The target is a batch, the debounced task into
// which a submit was merged, or a task that was published with a second id. The id stays reserved until DedupFor after
// the target has ended.
type Alias struct {
	Key IdempotencyKey
	// Exactly one of Task and Batch is set.
	Task        TaskID
	Batch       BatchID
	DedupFor    time.Duration
	Fingerprint int64
}

// NewTriggerKey returns the key of an idempotent id of a manual trigger. No function name starts with @.
func NewTriggerKey(job JobRef, idempotentID string) IdempotencyKey {
	prefix := "@"
	if job.Workflow {
		prefix = "@@"
	}
	return IdempotencyKey{Function: prefix + job.Name, IdempotentID: idempotentID}
}

// GetMessageKey returns the idempotency key of s.MessageID. No function name starts with #.
func (s *Submission) GetMessageKey() IdempotencyKey {
	return IdempotencyKey{Function: "#" + s.Function, IdempotentID: s.MessageID}
}

// The default times for which a protocol's own deduplication id stays reserved after its task or batch has ended.
const (
	// RequestKeyWindow applies to the HTTP header Idempotency-Key.
	RequestKeyWindow = 24 * time.Hour
	// MessageIDWindow applies to the NATS header Nats-Msg-Id. It equals JetStream's default.
	MessageIDWindow = 2 * time.Minute
)

// ReusedKeyError rejects a request whose Idempotency-Key was first used with another request.
type ReusedKeyError struct{ error }

func (e ReusedKeyError) Unwrap() error { return e.error }

// CheckFingerprint returns a [ReusedKeyError] if both fingerprints are set and differ.
func CheckFingerprint(stored, received int64) error {
	if stored == 0 || received == 0 || stored == received {
		return nil
	}
	return ReusedKeyError{Invalid.Errorf("the Idempotency-Key was first used with another body or other options; " +
		"nothing was stored: resend the first request unchanged, or use a new key")}
}

// MarkBulk returns fingerprint with its lowest bit set to isBulk. The result is never 0.
func MarkBulk(fingerprint int64, isBulk bool) int64 {
	if isBulk {
		return fingerprint | 1
	}
	return cmp.Or(fingerprint&^1, 2)
}

// GetCounterpartKey returns the key that the first submission of a request would have if its Idempotency-Key had
// been sent in a bulk instead of singly, or the reverse.
func (s *Submission) GetCounterpartKey() IdempotencyKey {
	if s.Fingerprint&1 == 0 {
		return IdempotencyKey{Function: s.Function, IdempotentID: s.IdempotentID + ":1"}
	}
	requestKey, _, _ := strings.CutLast(s.IdempotentID, ":")
	return IdempotencyKey{Function: s.Function, IdempotentID: requestKey}
}

// CheckCounterpart returns a [ReusedKeyError] if stored, the fingerprint of the counterpart key, belongs to the other
// kind of submit (bulk or single). Otherwise the two keys match only by coincidence.
func (s *Submission) CheckCounterpart(stored int64) error {
	if (stored^s.Fingerprint)&1 == 0 {
		return nil
	}
	return CheckFingerprint(stored, s.Fingerprint)
}

// TriggerOptions identify a manual trigger of a job or a workflow.
type TriggerOptions struct {
	// IdempotentID stays reserved until DedupFor after the batch has ended.
	IdempotentID string
	DedupFor     time.Duration
	// RequestKey identifies one request, whose hash is Fingerprint. It shares the namespace of IdempotentID.
	RequestKey  string
	Fingerprint int64
	// RequestWindow is the DedupFor of RequestKey, unless DedupFor is set and there is no IdempotentID.
	RequestWindow time.Duration
	BizNo         string
}

// Validate returns an error for the first invalid field of o.
func (o *TriggerOptions) Validate() error {
	submit := SubmitOptions{IdempotentID: cmp.Or(o.IdempotentID, o.RequestKey), DedupFor: o.DedupFor, BizNo: o.BizNo}
	return cmp.Or(ValidateKey("Idempotency-Key", o.RequestKey), submit.ValidateOptions())
}

// ListAliases returns the aliases that a trigger of job with the options o reserves. The caller sets their target.
func (o *TriggerOptions) ListAliases(job JobRef) (aliases []*Alias) {
	requestWindow := cmp.Or(o.DedupFor, o.RequestWindow)
	if o.IdempotentID != "" && o.IdempotentID != o.RequestKey {
		aliases = append(aliases, &Alias{Key: NewTriggerKey(job, o.IdempotentID), DedupFor: o.DedupFor})
		requestWindow = o.RequestWindow
	}
	if o.RequestKey == "" {
		return aliases
	}
	// The alias of RequestKey is first, so that a resent request receives the original response.
	request := &Alias{Key: NewTriggerKey(job, o.RequestKey), DedupFor: requestWindow, Fingerprint: o.Fingerprint}
	return append([]*Alias{request}, aliases...)
}
