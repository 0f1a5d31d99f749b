package profiling_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/functions/functionstest"
	"github.com/rondo/rondo/functions/profiling"
	"github.com/rondo/rondo/internal/testkit/must"
)

// readProfile returns the decompressed profile in a Pyroscope upload request.
func readProfile(request *http.Request) ([]byte, error) {
	file, _, err := request.FormFile("profile")
	if err != nil {
		return nil, err
	}
	reader, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}

func TestStartUploadsProfilesLabelledByFunction(t *testing.T) {
	var hasFunctionLabel atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		assert.Equal(t, "ada:secret", user+":"+password)
		assert.Regexp(t, `^billing\{.*region=eu`, r.URL.Query().Get("name"))
		profile, err := readProfile(r)
		assert.NoError(t, err)
		// The function's name can appear in the profile's string table only as a label value.
		if bytes.Contains(profile, []byte("burn-cycles")) {
			hasFunctionLabel.Store(true)
		}
	}))
	defer server.Close()

	client := functionstest.Connect(t)
	function := functions.DefineNoInput[uint64]("burn-cycles")
	worker := functions.NewWorker(client, functions.Use(profiling.ByFunction))
	function.Handle(worker, func(context.Context) (sum uint64, _ error) {
		for i := range uint64(100_000_000) {
			sum = sum*31 + i
		}
		return sum, nil
	})
	functionstest.Run(t, worker)

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	serverURL := strings.Replace(server.URL, "://", "://ada:secret@", 1)
	for range 20 { // the sampling profiler can miss a single task
		stop := must.For(t).Get(profiling.Start(serverURL, "billing", map[string]string{"region": "eu"}))
		task := must.For(t).Get(function.Submit(ctx, client))
		_, err := task.Wait(ctx)
		require.NoError(t, stop())
		require.NoError(t, err, "expected the task to succeed")
		if hasFunctionLabel.Load() {
			return
		}
	}
	t.Error("no profile had the function's label")
}

func TestStartRejectsURLWithoutScheme(t *testing.T) {
	_, err := profiling.Start("localhost:4040", "billing", nil)
	assert.Error(t, err)
}
