// Package ledgertest is the conformance suite that every dialect must pass. It is not a public API: users run it with
// `rondo ledger check`.
package ledgertest

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"runtime/debug"
	"slices"

	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/ledger/dialect"
)

// Open returns an empty database, which the suite closes.
type Open func(context.Context) (dialect.Database, error)

// Run runs each check on a new database from open, and yields the name and the error of the check. It does not depend
// on package testing, so that the rondo binary can run it against a user's server.
func Run(ctx context.Context, open Open) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for _, name := range slices.Sorted(maps.Keys(checks)) {
			if !yield(name, runCheck(ctx, open, checks[name])) {
				return
			}
		}
	}
}

var checks = map[string]func(*fixture){
	"all fields round-trip":                                checkFieldsRoundTrip,
	"a large payload has one row while its task has it":    checkLargePayloadRows,
	"values of mixed sizes round-trip":                     checkMixedValueSizes,
	"a former owner cannot commit":                         checkFormerOwnerIsFenced,
	"a failed commit writes nothing":                       checkFailedCommitRollsBack,
	"an idempotency key moves between tasks in one commit": checkKeyMovesInOneCommit,
	"groups are isolated":                                  checkGroupIsolation,
	"deleting a task deletes its attempts and logs":        checkTaskDeletionCascades,
	"a queue lists its tasks in order":                     checkQueueMatchesReferenceModel,
	"a page of a queue ends at its time or size limit":     checkQueuePageBounds,
	"listings show the current state of each task":         checkListingsShowCurrentState,
	"jobs, batches and events round-trip":                  checkJobsAndBatchesRoundTrip,
	"a job has one batch per scheduled time":               checkScheduledTimeIsUnique,
	"batches are listed across buckets":                    checkBatchListingAcrossBuckets,
	"tokens, channels and alerts round-trip":               checkAdminDataRoundTrips,
	"tasks are listed by function across id gaps":          checkListingByFunction,
	"tasks are listed by time although the clock steps":    checkListingByTime,
	"a listing omits the tasks that match only later":      checkListingAsOf,
	"an empty function range is deleted":                   checkEmptyFunctionRangeIsDeleted,
	"task filters select the matching tasks":               checkTaskFilters,
	"node writes match the name and the run id":            checkNodeWritesMatchRunID,
	"acquiring a group requires its current owner's name":  checkAcquireRequiresCurrentOwner,
	"inbox rows are consumed once or keep their error":     checkInboxRowsAreConsumedOnce,
	"an inbox row that has changed is skipped":             checkChangedInboxRowsAreSkipped,
	"a deleted group leaves no rows":                       checkGroupDeletionLeavesNoRows,
	"the number of a deleted group is not reused":          checkGroupNumberIsNeverReused,
	"keyed queues, rate limits and debounces round-trip":   checkFlowControlRoundTrips,
	"child chunks are read only after acceptance":          checkChildChunksRequireAcceptance,
	"the tasks of a batch are read in pages":               checkBatchTaskPaging,
	"runs and their steps round-trip":                      checkRunsRoundTrip,
	"batches and runs are searched in both directions":     checkBatchSearch,
	"audit entries are searched in both directions":        checkAuditSearch,
	"parked runs are loaded on demand":                     checkParkedRunsAreLoadedOnDemand,
	"parked runs wake in order":                            checkParkedRunsWakeInOrder,
	"the signals of runs round-trip":                       checkRunSignalsRoundTrip,
	"signed-out sessions are kept until they expire":       checkSignedOutSessions,
	"dead tasks are filtered and scanned in pages":         checkDeadTaskScan,
	"aliases are read and deleted with their targets":      checkAliasLifecycle,
	"a restore advances the ids once":                      checkRestoreAdvancesIDsOnce,
	"queued tasks are found for rekeying":                  checkQueuedTasksAreFoundForRekeying,
	"the longest names fit":                                checkLongestNamesFit,
	"names sort by their bytes":                            checkNamesSortByBytes,
	"only the owner of a group writes its consumers":       checkConsumersAreFenced,
	"the messages and positions of triggers round-trip":    checkTriggerMessagesRoundTrip,
	"journals round-trip and are deleted with their tasks": checkJournalsRoundTrip,
	"children and addressed tasks are found":               checkChildrenAndAddressedTasksAreFound,
	"backlog details span all queues of a function":        checkBacklogDetailsSpanAllQueues,
	"held tasks block the later tasks of their key":        checkHeldTasksBlockLaterTasksOfTheirKey,
	"a snapshot has the sizes of child chunks":             checkSnapshotHasSizesOfChildChunks,
	"history is read by shard and by compaction time":      checkHistoryIsReadByShardAndCompactionTime,
	"the outcomes of jobs are summarized":                  checkJobOutcomesAreSummarized,
	"rejected inbox rows are summarized":                   checkRejectedInboxRowsAreSummarized,
	"a copy contains all rows":                             checkCopyPreservesRows,
}

// checkFailure is the panic value with which failf aborts a check. runCheck recovers it, so that only that check fails.
type checkFailure struct{ error }

func runCheck(ctx context.Context, open Open, check func(*fixture)) (err error) {
	db, err := open(ctx)
	if err != nil {
		return err
	}
	defer func() {
		switch recovered := recover().(type) {
		case nil:
		case checkFailure:
			err = recovered.error
		default:
			err = fmt.Errorf("%v\n%s", recovered, debug.Stack())
		}
		err = errors.Join(err, db.Close())
	}()
	check((&fixture{ctx: ctx, open: open, db: db, ledger: ledger.New(db)}).acquireGroup("first"))
	return nil
}
