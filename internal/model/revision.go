package model

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
)

// A revision is a hash of the operator's layer of a definition: its overrides and its paused flag. It excludes the
// declared layer, so a restarting worker causes no conflict.
const (
	// NoRevision is the revision of a definition that does not exist.
	NoRevision = "none"
	// AnyRevision matches every definition that exists.
	AnyRevision = "*"
)

// Revision returns the revision of the function or scene.
func (f *Function) Revision() string { return hashLayer(f.ToEntry()) }

// Revision returns the revision of the job or workflow.
func (j *Job) Revision() string { return hashLayer(j.ToEntry(false)) }

// Revision returns the revision of the alert.
func (r AlertRule) Revision() string { return hashLayer(r) }

// hashLayer returns the same hash for a layer in the engine and for its copy read from the ledger, because json.Marshal
// sorts map keys, and compacts and escapes embedded documents.
func hashLayer[T any](layer T) string {
	encoded, _ := json.Marshal(layer) // a stored layer always encodes
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:8])
}
