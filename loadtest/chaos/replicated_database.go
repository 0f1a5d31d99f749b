package chaos

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/rondo/rondo/internal/testkit/pgserver"
	"github.com/rondo/rondo/loadtest/chaos/internal/testnet"
)

// replicatedDatabase is a PostgreSQL primary and its streaming standby, behind an address that moves between their
// hosts.
type replicatedDatabase struct {
	network        *testnet.Network
	address        netip.Addr
	isAsynchronous bool

	// mu is locked for the whole duration of a fault on the servers or on the address. It guards the fields below.
	mu                       sync.Mutex
	primary, standby         *pgserver.Server
	primaryHost, standbyHost *testnet.Host
}

// getURL returns a plain URL: it has one host, and does not ask for a writable server.
func (d *replicatedDatabase) getURL() string {
	return fmt.Sprintf("postgres://postgres@%s:%d/postgres?sslmode=disable", d.address, databasePort)
}

func (d *replicatedDatabase) buildServerConfig(host *testnet.Host) pgserver.Config {
	// A standby must find the WAL that was written during its base backup, or while it was unreachable.
	settings := []string{"listen_addresses=0.0.0.0", "wal_keep_size=1GB"}
	if !d.isAsynchronous {
		settings = append(settings, "synchronous_standby_names=*")
	}
	return pgserver.Config{
		Host: host.Address.String(), Port: databasePort, Settings: settings, PrepareCommand: host.PrepareCommand,
	}
}

func (d *replicatedDatabase) start(ctx context.Context) (err error) {
	if d.primary, err = pgserver.NewWithConfig(ctx, d.buildServerConfig(d.primaryHost)); err != nil {
		return err
	}
	if err := d.network.MoveAddress(ctx, d.address, nil, d.primaryHost); err != nil {
		return err
	}
	return d.buildStandby(ctx)
}

// buildStandby starts a standby from a base backup of the primary.
func (d *replicatedDatabase) buildStandby(ctx context.Context) (err error) {
	if d.standby, err = d.primary.NewStandby(ctx, d.buildServerConfig(d.standbyHost)); err != nil {
		return fmt.Errorf("build a standby: %w", err)
	}
	return d.waitForReplication(ctx)
}

// waitForReplication waits until the standby has caught up. Before that, even a synchronous standby may lack commits
// that clients have read, because a primary that restarts shows all commits in its own WAL.
func (d *replicatedDatabase) waitForReplication(ctx context.Context) error {
	expectedState := "streaming sync"
	if d.isAsynchronous {
		expectedState = "streaming async"
	}
	const query = "SELECT state || ' ' || sync_state FROM pg_stat_replication WHERE application_name = 'walreceiver'"
	return waitForValue(ctx, d.primary.URL, query, expectedState)
}

// moveAddress moves the address, and verifies that it leads to a server that is a standby if isStandby is true.
func (d *replicatedDatabase) moveAddress(ctx context.Context, from, to *testnet.Host, isStandby bool) error {
	if err := d.network.MoveAddress(ctx, d.address, from, to); err != nil {
		return err
	}
	return waitForValue(ctx, d.getURL(), "SELECT pg_is_in_recovery()", isStandby)
}

// failOver kills and deletes the primary, promotes the standby after downtime, and moves the address to it. With
// synchronous replication, no commit then returns until buildStandby has been called.
func (d *replicatedDatabase) failOver(ctx context.Context, downtime time.Duration) error {
	if err := d.primary.Crash(ctx); err != nil {
		return err
	}
	sleepContext(ctx, downtime)
	if err := errors.Join(d.primary.Close(), d.standby.Promote(ctx)); err != nil {
		return err
	}
	d.primary, d.standby = d.standby, nil
	d.primaryHost, d.standbyHost = d.standbyHost, d.primaryHost
	return d.moveAddress(ctx, d.standbyHost, d.primaryHost, false)
}

// waitForValue waits until query returns expected on a new connection to url.
func waitForValue[T comparable](ctx context.Context, url, query string, expected T) error {
	return retryUntilTimeout(ctx, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		conn, err := pgx.Connect(ctx, url)
		if err != nil {
			return err
		}
		defer conn.Close(ctx) //nolint:errcheck // the connection is only read from
		var value T
		if err := conn.QueryRow(ctx, query).Scan(&value); err != nil {
			return fmt.Errorf("%s: %w", query, err)
		}
		if value != expected {
			return fmt.Errorf("%s returned %v, expected %v", query, value, expected)
		}
		return nil
	})
}
