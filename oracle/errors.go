package oracle

import (
	"context"
	"errors"
	"time"
)

// The ORA- error numbers that the dialect handles.
const (
	duplicateKey           = 1
	resourceBusy           = 54
	deadlockDetected       = 60
	noSuchColumn           = 904
	noSuchTable            = 942
	nameInUse              = 955
	duplicateColumn        = 957
	insufficientPrivileges = 1031
	alreadyIndexed         = 1408
	noSuchIndex            = 1418
	columnExists           = 1430
	definitionChanged      = 1466
	noQuota                = 1950
	consistentReadFailure  = 8176
	lockWaitTimeout        = 30006
)

// serverError is an error of the server or of the client library.
type serverError interface {
	error
	Code() int
}

// getErrorCode returns the ORA- number of err, or 0 if it has none.
func getErrorCode(err error) int {
	if serverErr, found := errors.AsType[serverError](err); found {
		return serverErr.Code()
	}
	return 0
}

// isConnectionReusable reports whether err, the result of a call, is known to affect only that statement. Other errors
// include timeouts, commits whose outcome is unknown, and writes to a database that has become a standby.
func isConnectionReusable(err error) bool {
	switch getErrorCode(err) {
	case duplicateKey, resourceBusy, deadlockDetected, lockWaitTimeout, definitionChanged, consistentReadFailure,
		noSuchColumn, noSuchTable, noSuchIndex, nameInUse, duplicateColumn, alreadyIndexed, columnExists,
		insufficientPrivileges:
		return true
	}
	return err == nil
}

// isSnapshotTooEarly reports whether a read-only transaction failed because a table is newer than its snapshot. That
// happens for a few seconds after DDL, and when the first insert creates the table's segment.
func isSnapshotTooEarly(err error) bool {
	code := getErrorCode(err)
	return code == definitionChanged || code == consistentReadFailure
}

// retryWhile calls operation until isTransient is false for its result, for at most about 5 seconds.
func retryWhile(ctx context.Context, isTransient func(error) bool, operation func() error) error {
	const maxAttempts, retryDelay = 50, 100 * time.Millisecond
	for attempt := 1; ; attempt++ {
		if err := operation(); !isTransient(err) || attempt == maxAttempts || ctx.Err() != nil {
			return err
		}
		time.Sleep(retryDelay)
	}
}
