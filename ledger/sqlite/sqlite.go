// Package sqlite stores a ledger in one SQLite file, without cgo.
package sqlite

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"

	"github.com/rondo/rondo/ledger/dialect"
)

const readerCount = 4

// Database is a [dialect.Database] in a SQLite file. It holds an exclusive lock while it is open.
type Database struct {
	lock        *flock.Flock
	directory   string
	commitQueue commitQueue

	// writerMutex guards writer. Load also uses writer, because a commit invalidates the page caches of all other
	// connections.
	writerMutex sync.Mutex
	writer      *connection
	// idleReaders contains the read-only connections that are not in use.
	idleReaders chan *connection
	connections []*connection

	checkpointer *checkpointer
	// scratchDirectory, if set, is removed by Close.
	scratchDirectory string
}

// Open opens the database at path, and creates it if it does not exist. It fails if the database is already open, in
// this process or in another.
func Open(path string) (*Database, error) {
	db := &Database{lock: flock.New(path + ".lock"), idleReaders: make(chan *connection, readerCount)}
	db.commitQueue.changed.L = &db.commitQueue.mu
	if locked, err := db.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock the ledger: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("the ledger %s is in use by another node: stop that node, or use another data directory", path)
	}
	if err := db.openConnections(path); err != nil {
		return nil, errors.Join(fmt.Errorf("open the ledger %s: %w", path, err), db.Close())
	}
	return db, nil
}

// OpenScratch opens an empty database in a temporary directory next to path. Close removes that directory.
func OpenScratch(path string) (*Database, error) {
	directory, err := os.MkdirTemp(filepath.Dir(path), "rondo-scratch-")
	if err != nil {
		return nil, err
	}
	db, err := Open(filepath.Join(directory, "ledger.db"))
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(directory))
	}
	db.scratchDirectory = directory
	return db, nil
}

func (db *Database) openConnections(path string) (err error) {
	// The file is created here with mode 0600, because payloads are private and SQLite would make it world-readable.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	// SQLite resolves symbolic links, and creates the WAL next to the target file.
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	db.directory = filepath.Dir(path)
	connect := func(pragmas string) (*connection, error) {
		c, err := openConnection(path, defaultVFS, pragmas)
		if err == nil {
			db.connections = append(db.connections, c)
		}
		return c, err
	}

	// With synchronous=FULL every commit syncs the WAL, which makes an acknowledged commit durable.
	db.writer, err = connect(`PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
		PRAGMA cache_size = -16384; PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 67108864`)
	if err != nil {
		return err
	}
	if err := prepareFile(db.writer); err != nil {
		return err
	}
	if err := preallocateWAL(path); err != nil {
		return err
	}
	for range readerCount {
		reader, err := connect("PRAGMA query_only = ON")
		if err != nil {
			return err
		}
		db.idleReaders <- reader
	}
	db.checkpointer, err = startCheckpointer(path, db.writer, &db.writerMutex)
	return err
}

// IsShared implements [dialect.Database].
func (db *Database) IsShared() bool { return false }

// Load implements [dialect.Database].
func (db *Database) Load(_ context.Context, read func(dialect.Querier) error) error {
	db.writerMutex.Lock()
	defer db.writerMutex.Unlock()
	return read(db.writer)
}

// View implements [dialect.Database].
func (db *Database) View(ctx context.Context, read func(dialect.Querier) error) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case c, isOpen := <-db.idleReaders:
		if !isOpen {
			return errors.New("the ledger is closed")
		}
		defer func() { db.idleReaders <- c }()
		return c.runTransaction("BEGIN", func() error {
			defer c.conn.SetInterrupt(c.conn.SetInterrupt(ctx))
			return read(c)
		})
	}
}

// Close implements [dialect.Database]. It waits for running View calls; no Load or Commit may be in progress.
func (db *Database) Close() (err error) {
	if db.checkpointer != nil {
		err = db.checkpointer.stop()
		for range readerCount {
			<-db.idleReaders
		}
	}
	close(db.idleReaders)
	for _, c := range db.connections {
		err = errors.Join(err, c.close())
	}
	return errors.Join(err, db.lock.Unlock(), os.RemoveAll(db.scratchDirectory))
}
