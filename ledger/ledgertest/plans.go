package ledgertest

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/rondo/rondo/ledger/dialect"
)

// CheckPlans returns an error with the plan of each statement of [RecordHotStatements] that reads a whole table or
// index, or that sorts. The result of open must implement [dialect.Inspector].
//
// The tables are filled and analyzed first, because a scan is the best plan for an empty table.
func CheckPlans(ctx context.Context, open Open) (err error) {
	db, err := open(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	queries, writes, err := RecordHotStatements(ctx, db)
	if err != nil {
		return fmt.Errorf("fill the tables: %w", err)
	}
	server := db.(dialect.Inspector)
	if err := server.UpdateStatistics(ctx); err != nil {
		return fmt.Errorf("update the statistics: %w", err)
	}
	for _, query := range queries {
		err = errors.Join(err, describePlanFailure(server.ExplainQuery(ctx, query)))
	}
	for i := range writes {
		err = errors.Join(err, describePlanFailure(server.ExplainWrite(ctx, &writes[i])))
	}
	return err
}

func describePlanFailure(plan dialect.Plan, err error) error {
	switch {
	case err != nil:
		return fmt.Errorf("explain %s: %w", plan.Statement, err)
	case plan.Text == "":
		return fmt.Errorf("explain %s: the server returned no plan", plan.Statement)
	case len(plan.Problems) > 0:
		return fmt.Errorf("%s in the plan of:\n  %s\n    %s",
			strings.Join(plan.Problems, ", "), plan.Statement, strings.ReplaceAll(plan.Text, "\n", "\n    "))
	}
	return nil
}
