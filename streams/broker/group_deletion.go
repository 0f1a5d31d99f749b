package broker

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"
)

// GetAccountName returns the name of the account of the group that currently has the name group, or "" if none has.
func (b *Broker) GetAccountName(group string) string {
	accountName, _ := b.accounts.resolveAccountName(group)
	return accountName
}

// DeleteStreams deletes the streams and consumers in the account of a deleted group, on all brokers.
func (b *Broker) DeleteStreams(ctx context.Context, accountName string) error {
	conn, err := b.connectToAccount(accountName)
	if err != nil {
		return err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	var names []string
	lister := js.StreamNames(ctx)
	for name := range lister.Name() {
		names = append(names, name)
	}
	errs := []error{lister.Err()}
	for _, name := range names {
		if err := js.DeleteStream(ctx, name); !errors.Is(err, jetstream.ErrStreamNotFound) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
