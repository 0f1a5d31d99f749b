package console

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rondo/rondo/internal/model"
)

func TestSubmissionCacheRejectsRepeatAfterResponseEviction(t *testing.T) {
	for name, row := range map[string]struct {
		responseBytes int
		delay         time.Duration
	}{"expired": {1, responseLifetime + time.Second}, "too large": {maxResponseBytes + 1, 0}} {
		synctest.Test(t, func(t *testing.T) {
			cache, runCount := submissionCache{byKey: map[submissionKey]*submission{}}, 0
			submit := func() error {
				return cache.serveOnce(context.Background(), httptest.NewRecorder(), submissionKey{}, func(w http.ResponseWriter) {
					runCount++
					_, _ = w.Write(make([]byte, row.responseBytes))
				})
			}
			if err := submit(); err != nil {
				t.Fatal(err)
			}
			time.Sleep(row.delay)
			if err := submit(); !errors.Is(err, model.Conflict) || runCount != 1 || cache.responseBytes != 0 {
				t.Errorf("%s: error %v after %d runs, with %d bytes retained", name, err, runCount, cache.responseBytes)
			}
		})
	}
}
