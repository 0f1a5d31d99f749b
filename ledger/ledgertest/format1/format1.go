// Package format1 provides a ledger of format 1 with rows in every table, for testing migrations. It is not a public
// API.
//
// rows.jsonl was written by a node of commit 9a980e4 that was killed while an attempt was running. The rows of
// rondo_brood, rondo_client and rondo_inbox, the secrets, and the pause of the channel were then edited in. The file
// must not change.
package format1

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/ledger/dialect"
)

// Token is the secret of the token "app", which has the roles submitter and worker in the group "default".
const Token = "format-1-token"

//go:embed rows.jsonl
var rowsFile []byte

// row is one line of rows.jsonl. Columns omits the columns that are NULL.
type row struct {
	Table   string          `json:"table"`
	Columns map[string]cell `json:"row"`
}

// cell is a column value. Its JSON form is an integer, a string, or {"hex": "…"} for bytes.
type cell struct{ dialect.Value }

func (c *cell) UnmarshalJSON(data []byte) (err error) {
	switch data[0] {
	case '"':
		c.Kind = dialect.Characters
		return json.Unmarshal(data, &c.Text)
	case '{':
		var blob struct{ Hex string }
		if err = json.Unmarshal(data, &blob); err == nil {
			c.Kind = dialect.Bytes
			c.Blob, err = hex.DecodeString(blob.Hex)
		}
		return err
	}
	c.Kind = dialect.Integer
	return json.Unmarshal(data, &c.Int)
}

func readRows() (rows []row) {
	for line := range bytes.Lines(rowsFile) {
		var r row
		if err := json.Unmarshal(line, &r); err != nil {
			panic(err) // the embedded file is valid
		}
		rows = append(rows, r)
	}
	return rows
}

// formatLiteral returns c as a SQL literal. blobFormat must contain one %x.
func (c cell) formatLiteral(blobFormat string) string {
	switch c.Kind {
	case dialect.Integer:
		return strconv.FormatInt(c.Int, 10)
	case dialect.Bytes:
		return fmt.Sprintf(blobFormat, c.Blob)
	default:
		return "'" + strings.ReplaceAll(c.Text, "'", "''") + "'"
	}
}

// ListStatements returns the statements that create the ledger in an empty database: the format 1 script of schema,
// followed by the rows. blobFormat is the dialect's literal for bytes, with %x for the hexadecimal digits.
func ListStatements(schema *dialect.Schema, blobFormat string) []string {
	statements := dialect.SplitScript(schema.Format1Script)
	for _, r := range readRows() {
		names := slices.Sorted(maps.Keys(r.Columns))
		var literals []string
		for _, name := range names {
			literals = append(literals, r.Columns[name].formatLiteral(blobFormat))
		}
		statements = append(statements,
			fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)", r.Table, strings.Join(names, ", "), strings.Join(literals, ", ")))
	}
	return statements
}

// rewrittenColumns are the columns whose values a migration changes. [Check] verifies them through the ledger.
var rewrittenColumns = []string{"rondo_group.schema_version", "rondo_task.span"}

// buildSelect returns the query for the current equivalents of columns of table, which are named as in format 1.
func buildSelect(table string, columns []string) dialect.Select {
	columns = slices.Clone(columns)
	for _, definition := range ledger.DescribeLayout().Tables {
		if cmp.Or(definition.FormerName, definition.Name) != table {
			continue
		}
		for _, column := range definition.Columns {
			if i := slices.Index(columns, column.FormerName); i >= 0 {
				columns[i] = column.Name
			}
		}
		table = definition.Name
		break
	}
	return dialect.Select{SQL: "SELECT t." + strings.Join(columns, ", t.") + " FROM " + table + " t"}
}

// checkRow returns an error unless the database has a row with the values of expected.
func checkRow(ctx context.Context, db dialect.Database, expected row) error {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(expected.Columns)), func(name string) bool {
		return slices.Contains(rewrittenColumns, expected.Table+"."+name)
	})
	found := false
	err := db.View(ctx, func(q dialect.Querier) error {
		return q.Query(buildSelect(expected.Table, names), func(actual dialect.Row) bool {
			found = true
			for i, name := range names {
				value := dialect.ReadValue(actual, i, expected.Columns[name].Kind)
				found = found && value.Equal(new(expected.Columns[name].Value))
			}
			return !found
		})
	})
	if err == nil && !found {
		err = fmt.Errorf("%s has no row with the values %+v", expected.Table, expected.Columns)
	}
	return err
}
