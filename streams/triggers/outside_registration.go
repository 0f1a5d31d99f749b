package triggers

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/streams/connections"
)

// registrationStream is the Stream of the ledger rows that hold registrations. No real stream has a dot in its name.
const registrationStream = "outside.triggers"

// registration records where a trigger may have consumers. It is stored before a consumer is created and outlives the
// trigger, so that no crash leaves a consumer behind.
type registration struct {
	Trigger   string           `json:"trigger"`
	Locations []streamLocation `json:"locations"`

	// id is random, so that the consumers of different triggers, groups and ledgers have different names.
	id     string
	config *OutsideConfig
	// usedDefinitions reach the consumers when a trigger and its connection are deleted together.
	usedDefinitions map[string]model.Connection
}

func newRegistration(config *OutsideConfig, trigger string) *registration {
	const idLength = 16
	return &registration{
		Trigger: trigger, id: rand.Text()[:idLength], config: config, usedDefinitions: map[string]model.Connection{},
	}
}

func loadRegistrations(ctx context.Context, config *OutsideConfig) (registrations []*registration, err error) {
	rows, err := config.Store.ListConsumers(ctx, config.Group, registrationStream)
	for _, row := range rows {
		r := newRegistration(config, "")
		r.id = row.Name
		registrations, err = append(registrations, r), errors.Join(err, json.Unmarshal(row.Config, r))
	}
	return registrations, err
}

func (r *registration) getConsumerPrefix() string { return "rondo_" + r.id + "_" }

func (r *registration) describeConsumer() string {
	return fmt.Sprintf("Rondo trigger %s of group %s", r.Trigger, r.config.Group.Name)
}

// storeLocations replaces r.Locations. It fails unless this node owns the group.
func (r *registration) storeLocations(ctx context.Context, locations []streamLocation) error {
	encoded, err := json.Marshal(registration{Trigger: r.Trigger, Locations: locations})
	if err != nil {
		return err
	}
	rows := []*ledger.Consumer{{Stream: registrationStream, Name: r.id, Config: encoded}}
	changes := ledger.ConsumerChanges{Put: rows}
	if len(locations) == 0 {
		changes = ledger.ConsumerChanges{Deleted: rows}
	}
	if err := r.config.Store.WriteConsumers(ctx, r.config.Group, r.config.Node, changes); err != nil {
		return model.Unavailable.Errorf("record the trigger's consumer in the ledger: %v", err)
	}
	r.Locations = locations
	return nil
}

func (r *registration) storeLocation(ctx context.Context, location streamLocation, definition model.Connection) error {
	r.usedDefinitions[location.Connection] = definition
	return r.storeLocations(ctx, append(r.listOtherLocations(location), location))
}

func (r *registration) listOtherLocations(excluded streamLocation) []streamLocation {
	return slices.DeleteFunc(slices.Clone(r.Locations), func(l streamLocation) bool { return l == excluded })
}

func (r *registration) removeAllConsumers(ctx context.Context) error {
	return r.removeConsumers(ctx, streamLocation{}, "")
}

// removeConsumers removes the trigger's consumers from every location but current. It keeps the consumer keptName,
// because two connections can reach the same stream.
func (r *registration) removeConsumers(ctx context.Context, current streamLocation, keptName string) (err error) {
	for _, location := range r.listOtherLocations(current) {
		removeErr := r.removeConsumersAt(ctx, r.config.Connections, location, keptName)
		if errors.Is(removeErr, connections.ErrNotDefined) {
			r.removeWithDeletedConnection(ctx, location, keptName)
			removeErr = ctx.Err()
		}
		if removeErr == nil {
			removeErr = r.storeLocations(ctx, r.listOtherLocations(location))
		}
		if removeErr != nil {
			err = fmt.Errorf("remove the trigger's consumer from the stream %q: %w", location.Stream, removeErr)
		}
	}
	return err
}

// removeWithDeletedConnection makes one attempt, because deleted credentials must not stay in use.
func (r *registration) removeWithDeletedConnection(ctx context.Context, location streamLocation, keptName string) {
	pool := connections.NewPool(r.config.Group.Name, r.config.Logger, func() []model.Connection {
		return []model.Connection{r.usedDefinitions[location.Connection]}
	})
	defer pool.Close()
	if err := r.removeConsumersAt(ctx, pool, location, keptName); err != nil && ctx.Err() == nil {
		r.config.Logger.Warn("a trigger's consumer cannot be removed, because its connection was deleted; delete it manually",
			"trigger", r.Trigger, "stream", location.Stream, "consumer", r.getConsumerPrefix()+"*", "error", err)
	}
}

func (r *registration) removeConsumersAt(
	ctx context.Context, pool *connections.Pool, location streamLocation, keptName string,
) error {
	session, err := pool.GetSession(ctx, location.Connection)
	if err != nil {
		return err
	}
	err = r.useStream(ctx, session, location.Stream, func(ctx context.Context, stream *outsideStream) error {
		names, err := stream.listConsumers(ctx)
		if err == nil {
			err = r.storeLocations(ctx, r.Locations) // fails on a former owner, which may have listed a newer consumer
		}
		if err != nil {
			return err
		}
		return stream.deleteConsumers(ctx, slices.DeleteFunc(names, func(name string) bool { return name == keptName }))
	})
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil
	}
	return err
}

// useStream calls use with the stream name of session. A permission violation in use becomes its error.
func (r *registration) useStream(
	ctx context.Context, session *connections.Session, name string, use func(context.Context, *outsideStream) error,
) error {
	prefix := r.getConsumerPrefix()
	usesSubject := func(subject string) bool {
		return strings.HasPrefix(subject, "$JS.") && strings.HasSuffix(subject, "."+name) || strings.Contains(subject, prefix)
	}
	return session.RunOperation(ctx, usesSubject, func(ctx context.Context) error {
		stream, err := session.JetStream.Stream(ctx, name)
		if err != nil {
			return err
		}
		return use(ctx, &outsideStream{stream, session, prefix, r.describeConsumer()})
	})
}
