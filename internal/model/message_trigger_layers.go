package model

import (
	"cmp"
	"time"
)

// The default limits of a [MessageBatch].
const (
	DefaultMessageBatchSize = 100
	DefaultMessageBatchWait = time.Second
)

// StoredTrigger is the stored definition of a [MessageTrigger]. Its layers are stored separately, so that a restarting
// program never reverts an operator's change. It is stored as JSON.
type StoredTrigger struct {
	Name string `json:"name"`
	// Declared is the layer that code declared most recently. Override is an operator's layer, which has precedence.
	// Either may be nil, and neither has Paused.
	Declared *MessageTrigger `json:"declared,omitempty"`
	Override *MessageTrigger `json:"override,omitempty"`
	// DeclaredBy lists the tokens that have declared the current value of Declared.
	DeclaredBy []string `json:"declaredBy,omitempty"`
	Paused     bool     `json:"paused,omitempty"`
	// PausedByDeclarer is true if a token of DeclaredBy, and not an operator, has paused the trigger.
	PausedByDeclarer bool `json:"pausedByDeclarer,omitempty"`
}

// ToEntry returns the declared layer or the operator's layer of t as a manifest entry.
func (t *StoredTrigger) ToEntry(declared bool) MessageTrigger {
	entry := OrZero(t.Override)
	if declared {
		entry = OrZero(t.Declared)
	} else if t.Paused {
		entry.Paused = new(true)
	}
	entry.Name = t.Name
	return entry
}

// Revision returns the revision of the trigger.
func (t *StoredTrigger) Revision() string { return hashLayer(t.ToEntry(false)) }

// ResolveDefinition returns the merged layers of t, with defaults. Its Paused is not nil.
func (t *StoredTrigger) ResolveDefinition() MessageTrigger {
	merged := OrZero(t.Override).mergeOver(OrZero(t.Declared))
	merged.Name, merged.Paused = t.Name, new(t.Paused)
	if merged.Stream != "" {
		merged.Start = cmp.Or(merged.Start, StartAll)
	}
	defaults := MessageBatch{Size: new(DefaultMessageBatchSize), Wait: new(Duration(DefaultMessageBatchWait))}
	merged.Batch = merged.Batch.mergeOver(&defaults)
	return merged
}

// mergeOver returns t with its unset fields taken from lower. A layer that names a stream has the whole source.
func (t MessageTrigger) mergeOver(lower MessageTrigger) MessageTrigger {
	if t.Stream == "" {
		t.Connection, t.Stream = lower.Connection, lower.Stream
		t.Subject, t.Start = cmp.Or(t.Subject, lower.Subject), cmp.Or(t.Start, lower.Start)
	}
	t.Metadata, t.Function = t.mergeMetadataOver(lower.Metadata), cmp.Or(t.Function, lower.Function)
	t.When, t.IdempotentID = cmp.Or(t.When, lower.When), cmp.Or(t.IdempotentID, lower.IdempotentID)
	t.Key, t.BizNo = cmp.Or(t.Key, lower.Key), cmp.Or(t.BizNo, lower.BizNo)
	t.Signal, t.Batch = cmp.Or(t.Signal, lower.Signal), cmp.Or(t.Batch.mergeOver(lower.Batch), lower.Batch)
	return t
}

// mergeOver returns b with its unset fields taken from lower, or nil if b is nil.
func (b *MessageBatch) mergeOver(lower *MessageBatch) *MessageBatch {
	if b == nil || lower == nil {
		return b
	}
	return &MessageBatch{Size: cmp.Or(b.Size, lower.Size), Wait: cmp.Or(b.Wait, lower.Wait)}
}

// NewTriggerNotFoundError returns the error for a trigger that does not exist.
func NewTriggerNotFoundError(name string) error {
	return NotFound.Errorf("there is no trigger %.100q in this group: `rondo trigger list` shows the existing ones", name)
}
