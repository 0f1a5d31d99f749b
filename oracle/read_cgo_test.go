//go:build cgo

package oracle

import (
	"reflect"
	"testing"
	"testing/synctest"

	"github.com/godror/godror"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/ledger/dialect"
)

// applyFetchOptions returns the fetch and prefetch sizes that godror derives from the arguments of call.
func applyFetchOptions(call fakeCall) []int {
	options := reflect.New(reflect.TypeFor[godror.Option]().In(0).Elem()) // the type is not exported
	for _, arg := range call.args {
		if option, isOption := arg.Value.(godror.Option); isOption {
			reflect.ValueOf(option).Call([]reflect.Value{options})
		}
	}
	sizes := options.Interface().(interface {
		FetchArraySize() int
		PrefetchCount() int
	})
	return []int{sizes.FetchArraySize(), sizes.PrefetchCount()}
}

func TestQueryThatStopsEarlyFetchesFewRows(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		query             dialect.Select
		expectedFetchRows int
	}{
		{dialect.Select{}, 100},
		{dialect.Select{Streaming: true}, 16},
		{dialect.Select{Streaming: true, Limit: 5000}, 16},
		{dialect.Select{Limit: 1}, 2},
	} {
		synctest.Test(t, func(t *testing.T) {
			db, server := openFakeDatabase(t, defaultLimits)
			server.resultRowCount, test.query.SQL = 1000, "SELECT n FROM a"
			require.NoError(t, db.Load(t.Context(), func(q dialect.Querier) error {
				return q.Query(test.query, func(dialect.Row) bool { return false })
			}))
			expected := []int{test.expectedFetchRows, test.expectedFetchRows}
			assert.Equal(t, expected, applyFetchOptions(server.listCalls("SELECT")[0]), test.query)
			assert.Len(t, server.listCalls("fetch"), test.expectedFetchRows, test.query)
		})
	}
}
