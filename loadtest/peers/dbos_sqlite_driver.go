//go:build dbos_sqlite

package main

// The driver is slow to compile, so only `make compare` sets the build tag.
import _ "github.com/dbos-inc/dbos-transact-golang/dbos/driver/sqlite"
