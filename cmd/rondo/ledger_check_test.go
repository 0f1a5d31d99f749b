package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/testenv"
	"github.com/rondo/rondo/ledger/postgres"
)

func TestLedgerCheckReportsMissingPrivileges(t *testing.T) {
	t.Parallel()
	ctx, adminURL := t.Context(), testenv.StartPostgres(t).URL
	require.NoError(t, must.For(t).Get(postgres.Open(ctx, adminURL)).Close())
	admin := must.For(t).Get(pgx.Connect(ctx, adminURL))
	defer admin.Close(ctx) //nolint:errcheck // the server is deleted next
	must.For(t).Get(admin.Exec(ctx, `CREATE ROLE node LOGIN PASSWORD 'hunter2';
		REVOKE CREATE ON SCHEMA public FROM PUBLIC;
		GRANT ALL ON ALL TABLES IN SCHEMA public TO node; REVOKE DELETE ON rondo_task FROM node`))
	url := strings.Replace(adminURL, "postgres@", "node:hunter2@", 1)

	report, err := runRondo(t, "ledger", "check", url)
	require.Error(t, err, report)
	for _, expected := range []string{
		`(?m)^rondo +\S+ \(go`, `(?m)^driver +github.com/jackc/pgx/v5 `, `(?m)^server +PostgreSQL \d+`, `(?m)^fsync +on$`,
		`ok      the database accepts connections \(\d+\.\d\ds\)`,
		`FAILED  a node has its privileges .*\n.*\n +GRANT DELETE ON public.rondo_task TO node;\n`,
		`FAILED  scratch tables can be created .*\n.*permission denied.*\n.*\n +GRANT CREATE ON SCHEMA public TO node;\n`,
		`skipped frequent statements use their indexes\n`, `1 passed, 2 failed, \d+ skipped`,
	} {
		assert.Regexp(t, expected, report)
	}
	assert.NotContains(t, report, "hunter2")

	report, err = runRondo(t, "ledger", "check", "--json", strings.Replace(url, "/postgres?", "/missing?", 1))
	require.Error(t, err, report)
	var first checkResult
	require.NoError(t, json.NewDecoder(strings.NewReader(report)).Decode(&first), report)
	assert.Equal(t, checkFailed, first.Outcome)
	assert.Contains(t, first.Error, `database "missing" does not exist`)
	assert.Contains(t, first.Settings, "rondo")
	assert.NotContains(t, report, "hunter2")
}
