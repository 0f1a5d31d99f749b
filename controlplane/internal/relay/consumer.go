package relay

import (
	"encoding/json"
	"errors"
	"maps"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/streams"
)

// durableConsumer is the relay's record of one durable consumer. The exported fields are the state column of its row.
type durableConsumer struct {
	progress
	// CreatedAt distinguishes the consumer from an earlier one with the same name. Restoring a consumer changes its
	// creation time, so CreatedAt is zero from a restore until JetStream has listed the consumer.
	CreatedAt time.Time `json:"createdAt,omitzero"`
	// OwnerCreatedAt distinguishes the owning token from a later one with the same name.
	OwnerCreatedAt model.Time `json:"ownerCreatedAt,omitempty"`
	// LostCount is the number of event ids that were deleted before the consumer had passed them.
	LostCount int64 `json:"lostCount,omitempty"`

	config *server.ConsumerConfig
	// undeliveredCount and unacknowledgedCount are as JetStream last reported them.
	undeliveredCount, unacknowledgedCount int64
	// isLosing is true while consecutive checks delete events that the consumer needs, which is logged once.
	isLosing bool
}

func decodeConsumer(row *ledger.Consumer) (*durableConsumer, error) {
	c := &durableConsumer{Position: model.EventID(row.Position)}
	return c, errors.Join(json.Unmarshal(row.Config, &c.config), json.Unmarshal(row.State, c))
}

func (c *durableConsumer) encodeRow() (*ledger.Consumer, error) {
	config, configErr := json.Marshal(c.config)
	state, stateErr := json.Marshal(c)
	return &ledger.Consumer{
		Stream: streams.EventStreamName, Name: c.config.Durable, Owner: getOwner(c.config),
		Config: config, Position: int64(c.Position), State: state,
	}, errors.Join(configErr, stateErr)
}

// getOwner returns the name of the token that created a consumer, or "" for the node's admin.
func getOwner(config *server.ConsumerConfig) string { return config.Metadata[streams.ConsumerOwnerKey] }

// applyInfo records the configuration and the counts in info. If info describes a consumer that has been replaced or
// reset, it discards the progress and returns true.
func (c *durableConsumer) applyInfo(info *server.ConsumerInfo) (wasReset bool) {
	isReplaced := !c.CreatedAt.IsZero() && !c.CreatedAt.Equal(info.Created)
	if wasReset = isReplaced || info.Delivered.Consumer < c.DeliveryCount; wasReset {
		c.progress = progress{}
	}
	config := *info.Config
	// The server adds these keys to each reply. If they were stored, it would reject the original create request.
	config.Metadata = maps.Clone(config.Metadata)
	delete(config.Metadata, server.JSServerVersionMetadataKey)
	delete(config.Metadata, server.JSServerLevelMetadataKey)
	c.config, c.CreatedAt = &config, info.Created
	c.undeliveredCount, c.unacknowledgedCount = int64(info.NumPending), int64(info.NumAckPending)
	return wasReset
}
