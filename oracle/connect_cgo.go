//go:build cgo

package oracle

import (
	"database/sql/driver"
	"time"

	"github.com/godror/godror"
)

// statementCacheSize is below 50, the default of the server's OPEN_CURSORS. The client's default is 20.
const statementCacheSize = 40

func newConnector(c config) (driver.Connector, error) {
	return godror.NewConnector(buildConnectionParams(c)), nil
}

func buildConnectionParams(c config) (params godror.ConnectionParams) {
	// A standalone connection with neither a user nor a password uses external authentication.
	params.StandaloneConnection = godror.Bool(true)
	params.Username, params.Password = c.username, godror.NewPassword(c.password)
	params.ConnectString, params.ConfigDir = c.connectString, c.configDirectory
	params.OnInitStmts = listSessionStatements(c.schema)
	params.StmtCacheSize = statementCacheSize
	// Without a zone the driver queries the session's, and panics if it cannot load that. No time.Time is ever bound.
	params.Timezone = time.UTC
	// A session stops waiting for a cancelled call by itself. A break would add round trips on a dead connection.
	params.NoBreakOnContextCancel = true
	return params
}

// buildFetchOptions returns the query arguments that make the driver transfer rowCount rows per round trip.
func buildFetchOptions(rowCount int) []any {
	return []any{godror.FetchArraySize(rowCount), godror.PrefetchCount(rowCount)}
}
