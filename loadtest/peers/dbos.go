package main

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"github.com/rondo/rondo/loadtest"
)

var dbosPool = flag.Int("dbos-pool", 16, "the size of DBOS's PostgreSQL connection pool")

// dbosSQLiteParameters are DBOS's defaults, except for synchronous. Its default, NORMAL, does not sync commits.
const dbosSQLiteParameters = "_pragma=synchronous(FULL)&_pragma=journal_mode(WAL)&_pragma=busy_timeout(5000)" +
	"&_pragma=foreign_keys(ON)&_txlock=immediate"

// dbosSystem starts each workflow directly in the caller's process, without a DBOS queue.
type dbosSystem struct {
	stepsOnlySystem
	runtime dbos.Context
	handle  func(loadtest.Payload)
}

func startDBOSOnPostgres(ctx context.Context, _ string) (*server, runner, error) {
	s, url, err := startPostgres(ctx)
	config := dbos.Config{DatabaseURL: fmt.Sprintf("%s&pool_max_conns=%d", url, *dbosPool)}
	return s, newInProcessRunner(newDBOSStarter(config)), err
}

func startDBOSOnSQLite(_ context.Context, directory string) (*server, runner, error) {
	db, err := sql.Open("sqlite", filepath.Join(directory, "dbos.db")+"?"+dbosSQLiteParameters)
	if err != nil {
		return nil, nil, fmt.Errorf("open SQLite (requires the build tag dbos_sqlite): %w", err)
	}
	db.SetMaxOpenConns(1) // further connections would sleep in SQLite's busy handler
	return &server{func() { _ = db.Close() }}, newInProcessRunner(newDBOSStarter(dbos.Config{SQLiteSystemDB: db})), nil
}

// newDBOSStarter returns the starter for the database in config.
func newDBOSStarter(config dbos.Config) loadtest.Starter {
	config.AppName, config.Logger = "loadtest", slog.New(slog.DiscardHandler)
	return func(ctx context.Context, _ loadtest.Config, handle func(loadtest.Payload)) (loadtest.System, error) {
		// DBOS connects to its cloud service only if this variable is set or config has a key.
		if err := os.Unsetenv("DBOS__CLOUD"); err != nil {
			return nil, err
		}
		runtime, err := dbos.NewContext(ctx, config)
		if err != nil {
			return nil, err
		}
		d := &dbosSystem{runtime: runtime, handle: handle}
		dbos.RegisterWorkflow(runtime, d.runWorkflow)
		if err := dbos.Launch(runtime); err != nil {
			return nil, errors.Join(err, d.shutDown())
		}
		return d, nil
	}
}

func (d *dbosSystem) runWorkflow(ctx dbos.Context, payload loadtest.Payload) (int, error) {
	return loadtest.RunSteps(payload, d.handle, func(name string, body func() int) (int, error) {
		return dbos.RunAsStep(ctx, func(context.Context) (int, error) { return body(), nil }, dbos.WithStepName(name))
	})
}

func (d *dbosSystem) CallSteps(_ context.Context, payload loadtest.Payload) (int, error) {
	workflow, err := dbos.RunWorkflow(d.runtime, d.runWorkflow, payload)
	if err != nil {
		return 0, err
	}
	return workflow.GetResult()
}

func (d *dbosSystem) Close(context.Context) error {
	failed, err := dbos.ListWorkflows(d.runtime,
		dbos.WithFilterStatus(dbos.WorkflowStatusPending, dbos.WorkflowStatusError), dbos.WithFilterLimit(1))
	if len(failed) > 0 {
		err = fmt.Errorf("workflow %s is %s after the run, expected SUCCESS", failed[0].ID, failed[0].Status)
	}
	return errors.Join(err, d.shutDown())
}

func (d *dbosSystem) shutDown() error { return dbos.Shutdown(d.runtime, 10*time.Second) }
