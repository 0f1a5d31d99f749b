package model

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
)

// Signal is a named message to one task or run. It is stored until a wait for its name reads it.
type Signal struct {
	Name string
	// Payload is a JSON document, or empty.
	Payload []byte
	// DedupID, if set, makes a further signal with the same Name, DedupID and target a duplicate, until
	// [SignalDedupWindow] after the target has ended.
	DedupID string
}

// SignalDedupWindow is how long after the end of its target the DedupID of a signal stays reserved.
const SignalDedupWindow = RequestKeyWindow

// Validate returns an error for the first invalid field of s.
func (s *Signal) Validate(maxPayloadBytes int) error {
	return cmp.Or(
		ValidateName("signal", s.Name),
		ValidateJSON("payload", s.Payload, maxPayloadBytes),
		ValidateKey("dedupId", s.DedupID),
	)
}

// GetDedupKey returns the key of the [Alias] that reserves s.DedupID for a target, which the parts of address identify.
// The key is a hash, because the parts together can exceed the length of a key. No function name starts with !.
func (s *Signal) GetDedupKey(address ...string) IdempotencyKey {
	hash := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", address, s.Name, s.DedupID))
	return IdempotencyKey{Function: "!", IdempotentID: base64.RawURLEncoding.EncodeToString(hash[:18])}
}

// TaskAddress identifies a task: by ID or, if that is 0, as the holder of Key. If ID and Key.Function are both set, the
// task must belong to that function.
type TaskAddress struct {
	ID  TaskID
	Key IdempotencyKey
}

// Validate returns an error unless a has an ID or a complete Key.
func (a TaskAddress) Validate() error {
	switch {
	case a.ID != 0:
		return nil
	case a.Key.IdempotentID == "":
		return NewFieldError("idempotentId", "is required to address a task of function %.100q", a.Key.Function)
	}
	return cmp.Or(ValidateName("function", a.Key.Function), ValidateKey("idempotentId", a.Key.IdempotentID))
}

// GetDedupKey returns the [Signal.GetDedupKey] of signal for the target a.
func (a TaskAddress) GetDedupKey(signal *Signal) IdempotencyKey {
	if a.ID != 0 {
		return signal.GetDedupKey("task", a.ID.String())
	}
	return signal.GetDedupKey("function", a.Key.Function, a.Key.IdempotentID)
}

// ValidateSignalNames rejects an invalid list of signals for any one of which a step waits.
func ValidateSignalNames(names []string) error {
	if len(names) == 0 {
		return Invalid.Errorf("a wait requires the name of a signal")
	}
	err := ValidateSize("list of signal names", len(strings.Join(names, " ")), MaxNameBytes)
	for _, name := range names {
		err = cmp.Or(err, ValidateName("signal", name))
	}
	return err
}
