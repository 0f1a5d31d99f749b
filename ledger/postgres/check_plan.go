package postgres

import (
	"context"
	"crypto/rand"
	"regexp"
	"strings"

	"github.com/rondo/rondo/ledger/dialect"
)

// UpdateStatistics implements [dialect.Inspector].
func (db *Database) UpdateStatistics(ctx context.Context) error {
	var script []string
	for _, table := range Schema.Layout.Tables {
		script = append(script, "ANALYZE "+table.Name)
	}
	return db.pool.withConnection(ctx, cycleWorkload, func(conn *connection) error {
		conn.begin(readCommitted)
		return db.commitScript(ctx, conn, script)
	})
}

// ExplainQuery implements [dialect.Inspector].
func (db *Database) ExplainQuery(ctx context.Context, query dialect.Select) (dialect.Plan, error) {
	text, args := buildQuery(query)
	return db.explainStatement(ctx, text, len(args))
}

// ExplainWrite implements [dialect.Inspector].
func (db *Database) ExplainWrite(ctx context.Context, write *dialect.Write) (dialect.Plan, error) {
	text, args := buildStatement(write)
	return db.explainStatement(ctx, text, len(args))
}

// explainStatement returns the plan that a node uses for text, which is the generic plan under [plannerSettings].
func (db *Database) explainStatement(ctx context.Context, text string, parameterCount int) (dialect.Plan, error) {
	// A prepared statement outlives its transaction, in a session that a pooler may give to another client.
	name := "explained_" + rand.Text()
	explain := "EXPLAIN EXECUTE " + name
	if parameterCount > 0 {
		explain += "(NULL" + strings.Repeat(", NULL", parameterCount-1) + ")"
	}
	var lines []string
	addLine := func(row dialect.Row) bool {
		lines = append(lines, row.Text(0))
		return true
	}
	err := db.pool.withConnection(ctx, cycleWorkload, func(conn *connection) error {
		return conn.execute(ctx,
			statement{sql: "PREPARE " + name + " AS " + db.prefix.Apply(text), isSingleUse: true},
			statement{sql: explain, isSingleUse: true, visit: addLine},
			statement{sql: "DEALLOCATE " + name, isSingleUse: true})
	})
	plan := strings.Join(lines, "\n")
	return dialect.Plan{Statement: text, Text: plan, Problems: findPlanProblems(text, plan)}, err
}

// planNodePattern matches the first line of a node in the output of EXPLAIN, and captures the node's description.
var planNodePattern = regexp.MustCompile(`(?m)^[ >-]*(.+?)  \(cost=`)

// findPlanProblems returns the nodes of the plan of query whose cost grows with the size of a table instead of the size
// of the result.
func findPlanProblems(query, plan string) (problems []string) {
	matches := planNodePattern.FindAllStringSubmatchIndex(plan, -1)
	for i, match := range matches {
		node, details := plan[match[2]:match[3]], plan[match[1]:]
		if i+1 < len(matches) {
			details = plan[match[1]:matches[i+1][0]]
		}
		// Under enable_seqscan = off, the planner reads a whole index if it has no suitable one.
		isIndexScan := strings.Contains(node, "Index Scan") || strings.Contains(node, "Index Only Scan")
		isFullScan := strings.Contains(node, "Seq Scan") || isIndexScan && !strings.Contains(details, "Index Cond:")
		if isFullScan || strings.HasSuffix(node, "Sort") && strings.Contains(query, "ORDER BY") {
			problems = append(problems, node)
		}
	}
	return problems
}
