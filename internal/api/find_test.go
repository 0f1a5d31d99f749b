package api

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNeedsScanWarningIsFalseIfOnlyNamesMatch(t *testing.T) {
	for _, c := range []struct {
		matches  []Match
		expected bool
	}{
		{nil, true},
		{[]Match{{Field: MatchByIdempotentID}}, true},
		{[]Match{{Field: MatchByID}, {Field: MatchByText}}, true},
		{[]Match{{Field: MatchByName}, {Field: MatchByText}}, false},
	} {
		assert.Equal(t, c.expected, (&FindResult{Matches: c.matches, Unscanned: new(TaskScanEnd)}).NeedsScanWarning(), c.matches)
		assert.False(t, (&FindResult{Matches: c.matches}).NeedsScanWarning(), "the scan was complete")
	}
}
