package must_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/testkit/must"
)

type failureRecorder struct{ failures []string }

func (*failureRecorder) Helper() {}

func (r *failureRecorder) Fatalf(format string, args ...any) {
	r.failures = append(r.failures, fmt.Sprintf(format, args...))
}

func TestGetFailsTheTestOnlyOnError(t *testing.T) {
	var recorder failureRecorder
	assert.Equal(t, 7, must.For(&recorder).Get(strconv.Atoi("7")))
	require.Empty(t, recorder.failures)

	must.For(&recorder).Get(strconv.Atoi("seven"))
	require.Len(t, recorder.failures, 1)
	assert.Contains(t, recorder.failures[0], `parsing "seven"`)
}
