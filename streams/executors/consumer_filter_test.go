package executors

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/proptest"
	"github.com/rondo/rondo/streams"
)

func TestParseFiltersInvertsSubjects(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		function := rapid.StringMatching(`[aö字_](\.?[aö字0:-]){0,8}`).Draw(t, "function")
		expected := model.Endpoint{Executor: model.ExecutorJetStream, Function: function}
		partitions := rapid.SliceOf(rapid.IntRange(0, model.MaxShards-1)).Draw(t, "partitions")
		var filters []string
		for _, partition := range partitions {
			filters = append(filters, streams.FormatTaskSubject("g", function, partition))
		}
		if len(filters) > 0 {
			expected.Partitions = slices.Compact(slices.Sorted(slices.Values(partitions)))
		} else if expected.IsBroadcast = rapid.Bool().Draw(t, "isBroadcast"); expected.IsBroadcast {
			filters = []string{streams.FormatBroadcastSubject("g", function)}
		} else {
			filters = []string{streams.FormatTaskSubject("g", function, streams.AnyPartition)}
		}
		endpoint, err := parseFilters("g", filters)
		require.NoError(t, err)
		require.Equal(t, expected, endpoint)
	})
}

func TestParseFiltersRejectsOtherSubjects(t *testing.T) {
	for _, filters := range [][]string{
		{"rondo.other.tasks.f.*"}, {"rondo.g.tasks.*.0"}, {"rondo.g.tasks.f"}, {"rondo.g.tasks.a.b.0"},
		{"rondo.g.tasks.f.-1"}, {"rondo.g.tasks.f.10000"}, {"rondo.g.broadcast.f.0"}, {"rondo.g.tasks.f%0D%0A.0"},
		{"rondo.g.tasks.f.0", "rondo.g.tasks.h.1"}, {"rondo.g.tasks.f.0", "rondo.g.tasks.f.*"},
		{"rondo.g.tasks.f.0", "rondo.g.broadcast.f"}, {"rondo.g.invoke.f.0"},
	} {
		_, err := parseFilters("g", filters)
		assert.ErrorIs(t, err, model.Invalid, "%q", filters)
	}
}
