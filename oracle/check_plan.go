package oracle

import (
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/rondo/rondo/ledger/dialect"
)

// UpdateStatistics implements [dialect.Inspector].
func (db *Database) UpdateStatistics(ctx context.Context) error {
	for _, table := range Schema.Layout.Tables {
		block := "BEGIN DBMS_STATS.GATHER_TABLE_STATS(SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA'), '" + table.Name + "'); END;"
		if err := db.execDDL(ctx, block, db.sessions.limits.getViewTimeout()); err != nil {
			return fmt.Errorf("%s: %w", table.Name, err)
		}
	}
	return nil
}

// ExplainQuery implements [dialect.Inspector].
func (db *Database) ExplainQuery(ctx context.Context, query dialect.Select) (dialect.Plan, error) {
	return db.explainStatement(ctx, inlineBinds(buildQuery(query)))
}

// ExplainWrite implements [dialect.Inspector].
func (db *Database) ExplainWrite(ctx context.Context, write *dialect.Write) (dialect.Plan, error) {
	return db.explainStatement(ctx, inlineBinds(buildStatement(write)))
}

var bindOrLiteralPattern = regexp.MustCompile(`:\d+|'[^']*'`)

// inlineBinds replaces each placeholder with its value or, for an array, the first element. Oracle plans a statement
// for the values of its first execution, whereas EXPLAIN PLAN ignores bind values and assumes that they are text.
func inlineBinds(statement string, args []any) string {
	return bindOrLiteralPattern.ReplaceAllStringFunc(statement, func(match string) string {
		if number, err := strconv.Atoi(strings.TrimPrefix(match, ":")); err == nil {
			return formatLiteral(args[number-1])
		}
		return match
	})
}

func formatLiteral(arg any) string {
	switch value := arg.(type) {
	case int64:
		return strconv.FormatInt(value, 10)
	case string:
		return "'" + strings.ReplaceAll(value, "'", "''") + "'"
	case []string:
		return formatLiteral(value[0])
	case []sql.NullInt64:
		if value[0].Valid {
			return formatLiteral(value[0].Int64)
		}
	}
	return "NULL" // a blob is never part of a condition
}

// planStep is a row of PLAN_TABLE.
type planStep struct {
	depth                                      int
	operation, options, object                 string
	rowCount, accessPredicate, filterPredicate string
}

const (
	explainPrefix   = "EXPLAIN PLAN SET STATEMENT_ID = 'rondo' FOR "
	selectPlanSteps = "SELECT depth, operation, options, object_name, cardinality, access_predicates, " +
		"filter_predicates FROM plan_table WHERE statement_id = 'rondo' ORDER BY id"
)

func (db *Database) explainStatement(ctx context.Context, statement string) (dialect.Plan, error) {
	var steps []planStep
	err := db.withSession(ctx, func(s *session) error {
		// The transaction is rolled back, which deletes the rows of PLAN_TABLE.
		if err := s.begin(ctx); err != nil {
			return err
		}
		if _, err := s.exec(ctx, explainPrefix+db.prefix.Apply(statement)); err != nil {
			return err
		}
		q := &querier{ctx: ctx, session: s}
		return q.Query(dialect.Select{SQL: selectPlanSteps}, func(row dialect.Row) bool {
			steps = append(steps,
				planStep{int(row.Int(0)), row.Text(1), row.Text(2), row.Text(3), row.Text(4), row.Text(5), row.Text(6)})
			return true
		})
	})
	return dialect.Plan{Statement: statement, Text: formatPlan(steps), Problems: findPlanProblems(steps)}, err
}

func (s planStep) String() string {
	return strings.Join(strings.Fields(s.operation+" "+s.options+" "+s.object), " ")
}

func formatPlan(steps []planStep) string {
	lines := make([]string, len(steps))
	for i, step := range steps {
		lines[i] = strings.Repeat("  ", step.depth) + step.String()
		for _, detail := range [][2]string{
			{"rows", step.rowCount}, {"access", step.accessPredicate}, {"filter", step.filterPredicate},
		} {
			if detail[1] != "" {
				lines[i] += " " + detail[0] + "(" + detail[1] + ")"
			}
		}
	}
	return strings.Join(lines, "\n")
}

// findPlanProblems returns the steps whose cost grows with the size of a table instead of the size of the result.
func findPlanProblems(steps []planStep) (problems []string) {
	for _, step := range steps {
		var isProblem bool
		switch step.operation {
		case "TABLE ACCESS": // options is FULL, and on Exadata also STORAGE FULL or STORAGE FULL FIRST ROWS
			isProblem = strings.Contains(step.options, "FULL")
		case "INDEX": // FULL SCAN (MIN/MAX) reads only one end of the index
			isProblem = strings.Contains(step.options, "SKIP SCAN") ||
				strings.Contains(step.options, "FULL SCAN") && !strings.Contains(step.options, "MIN/MAX")
		case "SORT":
			isProblem = strings.Contains(step.options, "ORDER BY") && !strings.Contains(step.options, "NOSORT")
		case "WINDOW":
			isProblem = strings.HasPrefix(step.options, "SORT")
		}
		if isProblem {
			problems = append(problems, step.String())
		}
	}
	return problems
}
