package executors

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/streams"
)

// consumerUsage is the last state of a consumer that the loop has recorded.
type consumerUsage struct {
	pullCount, inFlightCount int
	lastUsedAt               time.Time
}

// consumerRegistry holds the consumers of the task stream. It is safe for concurrent use.
type consumerRegistry struct {
	config *Config
	// writeMu serializes changes, and is held during their commit. mu guards the maps.
	writeMu, mu sync.Mutex
	stored      map[string]*consumer
	usage       map[string]consumerUsage
	// unstored caches the shared consumers that no subscriber has configured.
	unstored map[string]*consumer
}

func newConsumerRegistry(config *Config) *consumerRegistry {
	r := &consumerRegistry{
		config: config, stored: map[string]*consumer{}, usage: map[string]consumerUsage{}, unstored: map[string]*consumer{},
	}
	for _, row := range config.StoredConsumers {
		var stored server.ConsumerConfig
		decodeErr := json.Unmarshal(row.Config, &stored)
		c, err := newConsumer(config.Group, row.Name, cmp.Or(row.Owner, model.NodeOwner), stored)
		if err = cmp.Or(decodeErr, err); err != nil {
			config.Logger.Error("a stored consumer is invalid, and is ignored", "consumer", row.Name, "error", err)
			continue
		}
		r.stored[c.name], r.usage[c.name] = c, consumerUsage{lastUsedAt: time.Now()}
	}
	return r
}

func (r *consumerRegistry) hasJetStreamExecutor(function string) bool {
	return r.config.Engine.GetBindings()[function].Executor == model.ExecutorJetStream
}

// findConsumer returns the consumer with name, or nil. Each function with the executor jetstream has a shared one.
func (r *consumerRegistry) findConsumer(name string) *consumer {
	r.mu.Lock()
	defer r.mu.Unlock()
	if c := r.stored[name]; c != nil {
		return c
	}
	if function := model.DecodeSubjectName(name); !r.hasJetStreamExecutor(function) ||
		name != model.EncodeSubjectName(function) {
		delete(r.unstored, name)
		return nil
	}
	if r.unstored[name] == nil {
		// It cannot fail: a function's name is valid in a filter.
		r.unstored[name], _ = newConsumer(r.config.Group, name, "", server.ConsumerConfig{AckPolicy: server.AckExplicit})
	}
	return r.unstored[name]
}

// authorizeUse returns the caller of token if it may use c.
func (r *consumerRegistry) authorizeUse(ctx context.Context, token string, c *consumer) (model.Caller, error) {
	caller, err := r.config.Engine.AuthorizeSubscriber(ctx, token, c.endpoint.Function)
	if err == nil && !c.isShared && token != c.owner && token != model.NodeOwner {
		err = model.Forbidden.Errorf("consumer %.100q belongs to another token: use another name", c.name)
	}
	return caller, err
}

// listConsumers returns the consumers that token may use, in order of name.
func (r *consumerRegistry) listConsumers(ctx context.Context, token string) (consumers []*consumer) {
	r.mu.Lock()
	names := slices.Collect(maps.Keys(r.stored))
	r.mu.Unlock()
	for function := range r.config.Engine.GetBindings() {
		names = append(names, model.EncodeSubjectName(function))
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if c := r.findConsumer(name); c != nil {
			if _, err := r.authorizeUse(ctx, token, c); err == nil {
				consumers = append(consumers, c)
			}
		}
	}
	return consumers
}

// saveConsumer creates or replaces c, and returns once that is durable.
func (r *consumerRegistry) saveConsumer(ctx context.Context, c *consumer) error {
	r.writeMu.Lock()
	defer r.writeMu.Unlock()
	if _, err := r.authorizeUse(ctx, c.owner, c); err != nil {
		return err
	}
	existing := r.findConsumer(c.name)
	if err := r.checkReplacement(ctx, existing, c); err != nil {
		return err
	}
	row := &ledger.Consumer{Stream: streams.TaskStreamName, Name: c.name}
	row.Config, _ = json.Marshal(c.config) // cannot fail: it has been decoded from JSON
	if c.owner != model.NodeOwner && !c.isShared {
		row.Owner = c.owner
	}
	if existing == nil || !reflect.DeepEqual(existing.config, c.config) {
		if err := r.writeChanges(ctx, ledger.ConsumerChanges{Put: []*ledger.Consumer{row}}); err != nil {
			return err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stored[c.name], r.usage[c.name] = c, consumerUsage{lastUsedAt: time.Now()}
	return nil
}

// checkReplacement rejects c as a replacement of existing, which is nil if c is new.
func (r *consumerRegistry) checkReplacement(ctx context.Context, existing, c *consumer) error {
	function := c.endpoint.Function
	switch {
	case !r.hasJetStreamExecutor(function):
		return newExecutorError(function)
	case existing == nil:
		r.mu.Lock()
		defer r.mu.Unlock()
		return model.ValidateCount("consumers of "+streams.TaskStreamName, len(r.stored)+1, maxConsumers)
	case existing.isShared && (!c.isShared || function != existing.endpoint.Function):
		return model.Conflict.Errorf("%.100q is the shared consumer of the function with that name: "+
			"give a consumer with another filter another name", c.name)
	case function != existing.endpoint.Function || c.endpoint.IsBroadcast != existing.endpoint.IsBroadcast:
		return model.Conflict.Errorf("consumer %.100q exists with a filter for other tasks: delete it, or use another name",
			c.name)
	}
	_, err := r.authorizeUse(ctx, c.owner, existing)
	if err == nil && c.config.DeliverSubject != existing.config.DeliverSubject && r.isBound(existing) {
		return errPushConsumerInUse
	}
	return err
}

func newExecutorError(function string) error {
	return model.NotFound.Errorf("function %.100q does not have the executor jetstream: "+
		"an operator applies a manifest with `functions: [{name: %.100[1]s, executor: jetstream}]`", function)
}

// deleteConsumers deletes consumers, except any that has been replaced since.
func (r *consumerRegistry) deleteConsumers(ctx context.Context, consumers ...*consumer) error {
	r.writeMu.Lock()
	defer r.writeMu.Unlock()
	var changes ledger.ConsumerChanges
	for _, c := range consumers {
		if r.findConsumer(c.name) == c {
			changes.Deleted = append(changes.Deleted, &ledger.Consumer{Stream: streams.TaskStreamName, Name: c.name})
		}
	}
	if len(changes.Deleted) == 0 {
		return nil
	}
	if err := r.writeChanges(ctx, changes); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, row := range changes.Deleted {
		delete(r.stored, row.Name)
		delete(r.usage, row.Name)
	}
	return nil
}

func (r *consumerRegistry) writeChanges(ctx context.Context, changes ledger.ConsumerChanges) error {
	if err := r.config.WriteConsumers(ctx, changes); err != nil {
		return model.Unavailable.Errorf("the ledger has not confirmed the change of the consumer: %v", err)
	}
	return nil
}

// deleteUnusedConsumers deletes the consumers that are past their inactive threshold, or whose token has been revoked.
func (r *consumerRegistry) deleteUnusedConsumers(ctx context.Context) error {
	r.mu.Lock()
	stored, usage := slices.Collect(maps.Values(r.stored)), maps.Clone(r.usage)
	r.mu.Unlock()
	return r.deleteConsumers(ctx, slices.DeleteFunc(stored, func(c *consumer) bool {
		threshold := c.config.InactiveThreshold
		if threshold > 0 && time.Since(usage[c.name].lastUsedAt) > max(threshold, subscriberTimeout) {
			return false
		}
		_, err := r.config.Engine.AuthorizeSubscriber(ctx, c.owner, c.endpoint.Function)
		return c.isShared || !errors.Is(err, model.Unauthorized)
	})...)
}

func (r *consumerRegistry) recordUsage(name string, usage consumerUsage) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.usage[name] = usage
}

func (r *consumerRegistry) describeConsumer(c *consumer) *server.ConsumerInfo {
	r.mu.Lock()
	defer r.mu.Unlock()
	return c.describe(r.config.Engine.GetBindings()[c.endpoint.Function], r.usage[c.name])
}
