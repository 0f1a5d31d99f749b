package postgres

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/testkit/testenv"
	"github.com/rondo/rondo/ledger/dialect"
)

// createSamples creates a table whose rows record the settings under which they were inserted.
const createSamples = `
CREATE TABLE sample (case_no bigint, number bigint, words text COLLATE "C", bytes bytea, instant timestamptz,
  settings text DEFAULT current_setting('transaction_isolation') || ' ' || current_setting('synchronous_commit'));
ALTER TABLE sample ENABLE ROW LEVEL SECURITY;
CREATE POLICY all_rows ON sample USING (true);
CREATE VIEW sample_rows AS SELECT * FROM sample;
GRANT ALL ON sample, sample_rows TO PUBLIC;`

// defaultsCase is a set of defaults that must not change what is stored or read.
type defaultsCase struct {
	// setting has the form name=value.
	setting, urlOptions string
	// isTimeout marks a timeout of 800 ms, which the test exceeds.
	isTimeout    bool
	isDirectOnly bool
}

var defaultsCases = []defaultsCase{
	{urlOptions: "default_query_exec_mode=cache_statement"},
	{urlOptions: "default_query_exec_mode=cache_describe"},
	{urlOptions: "default_query_exec_mode=describe_exec"},
	{urlOptions: "default_query_exec_mode=exec"},
	{urlOptions: "default_query_exec_mode=simple_protocol"},
	{urlOptions: "statement_cache_capacity=0&description_cache_capacity=0"},
	{urlOptions: "statement_cache_capacity=1"},
	{urlOptions: "target_session_attrs=read-only"},
	{urlOptions: "client_encoding=LATIN1&timezone=Asia/Tokyo&DateStyle=German&synchronous_commit=off"},
	{urlOptions: "options=-c%20synchronous_commit%3Doff%20-c%20default_transaction_read_only%3Don", isDirectOnly: true},
	{setting: "client_encoding=LATIN1"},
	{setting: "client_encoding=SJIS"},
	{setting: "bytea_output=escape"},
	{setting: "standard_conforming_strings=off"},
	{setting: "transform_null_equals=on"},
	{setting: "array_nulls=off"},
	{setting: "DateStyle=SQL,DMY"},
	{setting: "TimeZone=Asia/Kathmandu"},
	{setting: "default_transaction_isolation=serializable"},
	{setting: "default_transaction_read_only=on"},
	{setting: "default_transaction_deferrable=on"},
	{setting: "synchronous_commit=off"},
	{setting: "synchronous_commit=local"},
	{setting: "synchronous_commit=remote_write"},
	{setting: "synchronous_commit=remote_apply"},
	{setting: "row_security=off"},
	{setting: "restrict_nonsystem_relation_kind=view"},
	{setting: "cursor_tuple_fraction=1"},
	{setting: "exit_on_error=on"},
	{setting: "statement_timeout=800", isTimeout: true},
	{setting: "transaction_timeout=800", isTimeout: true},
	{setting: "idle_in_transaction_session_timeout=800", isTimeout: true},
	{setting: "idle_session_timeout=800", isTimeout: true},
}

func TestDefaultsDoNotChangeWhatIsStoredOrRead(t *testing.T) {
	t.Parallel()
	runOnEachRoute(t, func(t *testing.T, route route) {
		server := testenv.StartPostgres(t, "fsync=off")
		dba := connectDatabase(t, server.URL)
		execScript(t, dba, "CREATE USER node;"+createSamples)
		for caseNumber, c := range defaultsCases {
			t.Run(c.setting+c.urlOptions, func(t *testing.T) {
				address := route(t, server.Address()) // a new pooler has new sessions, which get the user's defaults
				if c.isDirectOnly && address != server.Address() {
					t.Skip("PgBouncer rejects this startup parameter")
				}
				execScript(t, dba, "ALTER USER node RESET ALL")
				if name, value, found := strings.Cut(c.setting, "="); found {
					if len(queryStrings(t, dba, "SELECT name FROM pg_settings WHERE name = '"+name+"'")) == 0 {
						t.Skip("this version of PostgreSQL lacks the parameter")
					}
					execScript(t, dba, "ALTER USER node SET "+name+" = '"+value+"'")
				}
				db := openWithoutSchema(t, strings.TrimSuffix(formatURL("node", address)+"&"+c.urlOptions, "&"))
				checkSamplesRoundTrip(t, db, dba, caseNumber, c)
			})
		}
	})
}

func checkSamplesRoundTrip(t *testing.T, db *Database, dba *pgx.Conn, caseNumber int, c defaultsCase) {
	const words, bytes = `É\n'表`, "\x00\\x41\xff"
	insert := dialect.Write{Operation: dialect.Insert, Table: "sample", RowCount: 2, Columns: []dialect.Column{
		{Name: "case_no", Values: []dialect.Value{dialect.Int(caseNumber)}},
		{Name: "number", Values: []dialect.Value{dialect.Int(-2), dialect.Int(1 << 62)}},
		{Name: "words", Values: []dialect.Value{dialect.Text(words), {}}},
		{Name: "bytes", Values: []dialect.Value{dialect.Blob([]byte(bytes))}},
		{Name: "instant", Values: []dialect.Value{dialect.Text("2027-03-04T05:06:07Z")}, IsTimestamp: true},
	}}
	require.NoError(t, db.Commit(t.Context(), []dialect.Write{insert}))
	deleteByNull := dialect.Write{Operation: dialect.Delete, Table: "sample", RowCount: 1, MustMatch: true, Keys: []dialect.Column{
		insert.Columns[0], {Name: "words", Values: []dialect.Value{{}}},
	}}
	require.Equal(t, dialect.ErrNoMatch, db.Commit(t.Context(), []dialect.Write{deleteByNull}))

	commitLevel := "on"
	if c.setting == "synchronous_commit=remote_apply" {
		commitLevel = "remote_apply"
	}
	const format = "%d %s %x 2027-03-04 05:06:07+00 \\n read committed %s"
	expected := []string{fmt.Sprintf(format, -2, words, bytes, commitLevel), fmt.Sprintf(format, 1<<62, "", bytes, commitLevel)}
	assert.Equal(t, expected, queryStrings(t, dba, fmt.Sprint(`SELECT concat_ws(' ', number, COALESCE(words, ''),
		encode(bytes, 'hex'), (instant AT TIME ZONE 'UTC') || '+00', '\n', settings) FROM sample WHERE case_no = `, caseNumber,
		" ORDER BY number")), "stored rows")

	if c.isTimeout {
		time.Sleep(900 * time.Millisecond) // too short to cause a ping
	}
	if strings.HasPrefix(c.setting, "idle_session_timeout") {
		// This timeout ends a pooler's idle sessions, so the next read must not reach one that is about to end.
		waitForRow(t, dba, "SELECT 1 WHERE NOT EXISTS (SELECT FROM pg_stat_activity WHERE usename = 'node' "+
			"AND application_name <> '"+applicationName+"')")
	}
	for i, read := range []readMethod{db.Load, db.View} {
		var actual []string
		query := dialect.Select{
			SQL:  `SELECT number, words, bytes, instant::text, '\n', settings FROM sample_rows WHERE case_no = ? ORDER BY number`,
			Args: insert.Columns[0].Values, Streaming: i == 1,
		}
		require.NoError(t, read(t.Context(), func(q dialect.Querier) error {
			if c.isTimeout && query.Streaming {
				require.NoError(t, q.Query(dialect.Select{SQL: "SELECT pg_sleep(0.9)"}, nil))
				time.Sleep(900 * time.Millisecond)
			}
			return q.Query(query, func(row dialect.Row) bool {
				actual = append(actual, fmt.Sprintf("%d %s %x %s %s %s", row.Int(0), row.Text(1), row.Blob(2), row.Text(3), row.Text(4), row.Text(5)))
				return true
			})
		}))
		assert.Equal(t, expected, actual, "rows read")
	}
	assert.Equal(t, []string{"0.1"}, querySession(t, db, "SHOW cursor_tuple_fraction"))
}

func TestOpenRejectsUnknownParameterInURL(t *testing.T) {
	t.Parallel()
	_, err := Open(t.Context(), testenv.StartPostgres(t).URL+"&serch_path=jobs")
	assert.ErrorContains(t, err, "serch_path")
}

func TestSettingsExistOnServer(t *testing.T) {
	t.Parallel()
	existing := queryStrings(t, connectDatabase(t, testenv.StartPostgres(t).URL), "SELECT name FROM pg_settings")
	newerThanVersion13 := []string{"idle_session_timeout", "restrict_nonsystem_relation_kind", "transaction_timeout"}
	for _, settings := range []map[string]string{transactionSettings, sessionSettings, plannerSettings} {
		assert.Subset(t, append(existing, newerThanVersion13...), slices.Collect(maps.Keys(settings)))
	}
}
