package relay

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/streams"
)

// restoreGracePeriod is how long a cluster may take to list the consumers of a restored stream.
const restoreGracePeriod = 30 * time.Second

// consumerRegistry copies the durable consumers of the event stream to the ledger. It polls JetStream, because the
// requests of the node's admin do not pass through the node.
type consumerRegistry struct {
	config Config
	js     jetstream.JetStream
	outbox outbox
	acks   ackLog
	// consumers has the current records and storedRows the ledger's rows, both by name.
	consumers  map[string]*durableConsumer
	storedRows map[string]*ledger.Consumer
}

func (r *consumerRegistry) load(ctx context.Context) error {
	rows, err := r.config.Ledger.ListConsumers(ctx, r.config.Group, streams.EventStreamName)
	r.consumers, r.storedRows = map[string]*durableConsumer{}, map[string]*ledger.Consumer{}
	for _, row := range rows {
		consumer, err := decodeConsumer(row)
		if err != nil {
			return fmt.Errorf("decode consumer %q: %w", row.Name, err)
		}
		r.consumers[row.Name], r.storedRows[row.Name] = consumer, row
	}
	return err
}

func (r *consumerRegistry) isEmpty() bool { return len(r.consumers) == 0 }

// sync updates the records from JetStream, and deletes the consumers of revoked tokens.
func (r *consumerRegistry) sync(ctx context.Context, stream jetstream.Stream) error {
	acks := r.acks.takeAcks(ctx)
	if r.isEmpty() && stream.CachedInfo().State.Consumers == 0 {
		return nil
	}
	infos, err := fetchConsumers(ctx, r.config.Conn)
	if err != nil {
		return err
	}
	// The tokens are read after the consumers, so that they include the creator of each consumer.
	tokens, err := r.config.Ledger.ListTokens(ctx, r.config.Group)
	if err != nil {
		return err
	}
	tokenCreationTimes := map[string]model.Time{}
	for _, token := range tokens {
		tokenCreationTimes[token.Name] = token.CreatedAt
	}
	r.announceRestore(infos)
	unlisted := maps.Clone(r.consumers)
	for _, info := range infos {
		delete(unlisted, info.Name)
		if r.isOwnerRevoked(info, tokenCreationTimes) {
			err = r.deleteConsumer(ctx, stream, info.Name)
		} else if info.Config.Durable != "" {
			err = r.updateConsumer(ctx, stream, info, acks[info.Name], tokenCreationTimes[getOwner(info.Config)])
		}
		if err != nil {
			return err
		}
	}
	return r.removeDeleted(ctx, stream, unlisted)
}

// announceRestore makes clients pull again if infos lists a restored consumer for the first time.
func (r *consumerRegistry) announceRestore(infos []*server.ConsumerInfo) {
	isRestored := func(info *server.ConsumerInfo) bool {
		return r.consumers[info.Name] != nil && r.consumers[info.Name].CreatedAt.IsZero()
	}
	if slices.ContainsFunc(infos, isRestored) {
		// After a failure, the clients pull again when they have missed two heartbeats.
		_ = r.config.Conn.Publish(streams.FormatConsumerRestoreSubject(r.config.Group.Name), nil)
	}
}

func (r *consumerRegistry) isOwnerRevoked(info *server.ConsumerInfo, tokenCreationTimes map[string]model.Time) bool {
	owner, known := getOwner(info.Config), r.consumers[info.Name]
	createdAt, exists := tokenCreationTimes[owner]
	isReplaced := known != nil && getOwner(known.config) == owner && known.OwnerCreatedAt != createdAt
	return owner != "" && (!exists || isReplaced)
}

func (r *consumerRegistry) deleteConsumer(ctx context.Context, stream jetstream.Stream, name string) error {
	ctx, cancel := context.WithTimeout(ctx, jetStreamTimeout)
	defer cancel()
	if err := stream.DeleteConsumer(ctx, name); err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
		return err
	}
	r.config.Logger.Info("deleted an event consumer whose token has been revoked", "consumer", name)
	delete(r.consumers, name)
	return nil
}

func (r *consumerRegistry) updateConsumer(
	ctx context.Context, stream jetstream.Stream, info *server.ConsumerInfo, acks map[model.EventID]bool,
	ownerCreatedAt model.Time,
) error {
	consumer := r.consumers[info.Name]
	if consumer == nil {
		consumer = new(durableConsumer)
		r.consumers[info.Name] = consumer
	}
	if consumer.applyInfo(info) {
		acks = nil
	}
	consumer.OwnerCreatedAt = ownerCreatedAt
	consumer.skipTo(model.EventID(stream.CachedInfo().State.FirstSeq) - 1)
	if err := consumer.update(ctx, r.outbox, info, acks); err != nil {
		return err
	}
	return consumer.skipFilteredEvents(ctx, stream, info)
}

// removeDeleted removes the records of those unlisted consumers that were deleted from stream. A consumer that
// disappears together with its stream is kept, and restored.
func (r *consumerRegistry) removeDeleted(
	ctx context.Context, stream jetstream.Stream, unlisted map[string]*durableConsumer,
) error {
	streamCreatedAt := stream.CachedInfo().Created
	for name, consumer := range unlisted {
		if consumer.CreatedAt.Before(streamCreatedAt) && time.Since(streamCreatedAt) < restoreGracePeriod {
			continue
		}
		subject := fmt.Sprintf(server.JSApiConsumerInfoT, streams.EventStreamName, name)
		_, err := sendRequest(ctx, r.config.Conn, subject, nil, jetStreamTimeout)
		if err == nil {
			continue // the listing has several pages, and was changed between two of them
		}
		if !server.IsNatsErr(err, server.JSConsumerNotFoundErr) {
			return err
		}
		current, err := fetchStream(ctx, r.js)
		if err != nil || !current.CachedInfo().Created.Equal(streamCreatedAt) {
			return err
		}
		r.config.Logger.Info("a durable event consumer has been deleted", "consumer", name)
		delete(r.consumers, name)
	}
	return nil
}

// save writes the records that differ from the ledger's rows, in one transaction.
func (r *consumerRegistry) save(ctx context.Context) error {
	var changes ledger.ConsumerChanges
	rows := map[string]*ledger.Consumer{}
	for name, consumer := range r.consumers {
		row, err := consumer.encodeRow()
		if err != nil {
			return err
		}
		if rows[name] = row; !reflect.DeepEqual(row, r.storedRows[name]) {
			changes.Put = append(changes.Put, row)
		}
	}
	for name, row := range r.storedRows {
		if rows[name] == nil {
			changes.Deleted = append(changes.Deleted, row)
		}
	}
	if len(changes.Put)+len(changes.Deleted) == 0 {
		return nil
	}
	err := r.config.Ledger.WriteConsumers(ctx, r.config.Group, r.config.Node, changes)
	if err == nil {
		r.storedRows = rows
		return nil
	}
	// The transaction may have been committed, so each of these rows must be written or deleted again.
	for _, row := range slices.Concat(changes.Put, changes.Deleted) {
		r.storedRows[row.Name] = &ledger.Consumer{Stream: row.Stream, Name: row.Name}
	}
	return err
}

// findMinPosition returns the lowest position of a durable consumer, or limit if that is lower.
func (r *consumerRegistry) findMinPosition(limit model.EventID) model.EventID {
	for _, consumer := range r.consumers {
		limit = min(limit, consumer.Position)
	}
	return limit
}

// recordLoss reports each consumer that has not passed the events up to lastDeletedID, and advances it over them.
func (r *consumerRegistry) recordLoss(lastDeletedID model.EventID) {
	for name, consumer := range r.consumers {
		wasLosing := consumer.isLosing
		if consumer.isLosing = consumer.Position < lastDeletedID; !consumer.isLosing {
			continue
		}
		if !wasLosing {
			r.config.Logger.Error("a durable consumer has lost events that it had not acknowledged",
				"consumer", name, "firstEvent", consumer.Position+1, "lastEvent", lastDeletedID,
				"maxBacklog", r.config.MaxBacklog, "maxAge", model.MaxEventBacklogAge)
		}
		consumer.LostCount += int64(lastDeletedID - consumer.Position)
		consumer.skipTo(lastDeletedID)
	}
}

// beginRestore returns the consumers in the form that a snapshot contains.
func (r *consumerRegistry) beginRestore() (states []server.SnapshotConsumerState) {
	for _, consumer := range r.consumers {
		consumer.CreatedAt = time.Time{}
		states = append(states, server.SnapshotConsumerState{
			ConsumerConfig: consumer.config, ConsumerState: consumer.toConsumerState(),
		})
	}
	return states
}

func (r *consumerRegistry) listStatuses() []api.EventConsumer {
	statuses := []api.EventConsumer{}
	for _, name := range slices.Sorted(maps.Keys(r.consumers)) {
		c := r.consumers[name]
		statuses = append(statuses, api.EventConsumer{
			Name: name, Owner: getOwner(c.config), Position: api.FormatID(c.Position),
			Undelivered: c.undeliveredCount, Unacknowledged: c.unacknowledgedCount, Lost: c.LostCount,
		})
	}
	return statuses
}
