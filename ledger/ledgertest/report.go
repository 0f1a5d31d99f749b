package ledgertest

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rondo/rondo/ledger/dialect"
)

// checkTimeout limits each check, so that a call that hangs does not prevent the report.
const checkTimeout = 10 * time.Minute

// Target is the database that [CheckDatabase] examines.
type Target struct {
	OpenScratch Open
	// Connect connects without creating or migrating the schema. It is nil for SQLite, which has no server.
	// Otherwise the results of Connect and OpenScratch implement [dialect.Inspector].
	Connect Open
}

// Result is the outcome of one check.
type Result struct {
	Check    string
	Duration time.Duration
	// Err is nil if the check passed, and a [SkipReason] if it did not run.
	Err error
	// Settings describe the server. Only the first result has them.
	Settings []dialect.Setting
}

// SkipReason explains why a check did not run. It is empty if the reason is the last failed check.
type SkipReason string

func (r SkipReason) Error() string { return string(r) }

// CheckDatabase checks the user's privileges, runs the conformance suite, and checks the query plans. It continues
// after a failure, skips the checks that depend on a failed one, and stops when ctx ends.
func CheckDatabase(ctx context.Context, target Target) iter.Seq[Result] {
	// If an interruption cancelled the creation of scratch tables, they might exist without being dropped.
	openScratch := func(ctx context.Context) (dialect.Database, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), checkTimeout)
		defer cancel()
		return target.OpenScratch(ctx)
	}
	return func(yield func(Result) bool) {
		r := &reporter{ctx: ctx, yield: yield}
		var server dialect.Inspector
		if target.Connect != nil {
			r.runPrerequisite("the database accepts connections", func(ctx context.Context) error {
				db, err := target.Connect(ctx)
				if err == nil {
					server = db.(dialect.Inspector)
					r.settings = server.DescribeServer(ctx)
				}
				return err
			})
			r.runCheck("a node has its privileges on the ledger's tables", func(ctx context.Context) error {
				return checkLedgerAccess(ctx, server)
			})
		}
		r.runPrerequisite("scratch tables can be created", func(ctx context.Context) error {
			return checkScratchTables(ctx, openScratch, server)
		})
		if server != nil {
			_ = server.Close() // it has written nothing, and the user's connection limit may require its connection
		}
		for _, name := range slices.Sorted(maps.Keys(checks)) {
			r.runCheck(name, func(ctx context.Context) error { return runCheck(ctx, openScratch, checks[name]) })
		}
		if target.Connect != nil {
			r.runCheck("frequent statements use their indexes", func(ctx context.Context) error {
				return CheckPlans(ctx, openScratch)
			})
		}
	}
}

// reporter runs checks and yields their results.
type reporter struct {
	ctx   context.Context
	yield func(Result) bool
	// settings are added to the next result.
	settings []dialect.Setting
	// skipReason is set once a prerequisite has failed.
	skipReason error
	isStopped  bool
}

func (r *reporter) runCheck(name string, check func(context.Context) error) (hasFailed bool) {
	if r.isStopped || r.ctx.Err() != nil {
		return false
	}
	result := Result{Check: name, Err: r.skipReason}
	if result.Err == nil {
		ctx, cancel := context.WithTimeout(r.ctx, checkTimeout)
		defer cancel()
		startedAt := time.Now()
		result.Err = check(ctx)
		result.Duration = time.Since(startedAt)
	}
	result.Settings, r.settings = r.settings, nil
	r.isStopped = r.ctx.Err() != nil || !r.yield(result) // an interrupted check has no outcome
	return result.Err != nil
}

// runPrerequisite runs a check whose failure skips all later ones.
func (r *reporter) runPrerequisite(name string, check func(context.Context) error) {
	if hasFailed := r.runCheck(name, check); hasFailed && r.skipReason == nil {
		r.skipReason = SkipReason("")
	}
}

func checkLedgerAccess(ctx context.Context, server dialect.Inspector) error {
	access, err := server.InspectLedger(ctx)
	switch {
	case err != nil:
		return err
	case !access.Exists:
		return SkipReason("the database has no ledger yet")
	case access.Format > dialect.SchemaVersion:
		return fmt.Errorf("the ledger has format %d, and this program supports formats up to %d: upgrade Rondo",
			access.Format, dialect.SchemaVersion)
	case 0 < access.Format && access.Format < dialect.SchemaVersion:
		return SkipReason(fmt.Sprintf("the ledger has format %d, and the privileges are those of format %d: "+
			"run the check again after the migration", access.Format, dialect.SchemaVersion))
	}
	if len(access.MissingTables) > 0 {
		err = fmt.Errorf("these tables or views do not exist: %s", strings.Join(access.MissingTables, ", "))
	}
	return errors.Join(err, describeGrants(access.Grants))
}

// checkScratchTables creates and drops scratch tables. If that fails, it asks server, which may be nil, for the cause.
func checkScratchTables(ctx context.Context, open Open, server dialect.Inspector) error {
	db, err := open(ctx)
	if err == nil {
		return db.Close()
	} else if server == nil {
		return err
	}
	grants, grantsErr := server.ListSchemaGrants(ctx)
	if len(grants) > 0 {
		grantsErr = errors.New("alternatively, run the check as the owner of the tables: " +
			"a node needs these privileges only to create or migrate the schema")
	}
	return errors.Join(err, describeGrants(grants), grantsErr)
}

// describeGrants returns an error that lists grants, or nil if there are none.
func describeGrants(grants []string) error {
	if len(grants) == 0 {
		return nil
	}
	script := "  " + strings.Join(grants, ";\n  ") + ";"
	return fmt.Errorf("privileges are missing; a DBA can grant them with:\n%s", script)
}
