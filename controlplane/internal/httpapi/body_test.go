package httpapi

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/controlplane/internal/fairshare"
	"github.com/rondo/rondo/internal/model"
)

func TestBufferBodyWaitsForCapacityOnlyForLargeBodies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		loader, large := NewBodyLoader(), strings.Repeat("1", model.MaxMessageBytes)
		newRequest := func(body io.Reader) *http.Request {
			return httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", body)
		}
		bufferBody := func(body io.Reader) (release func(), err error) { return loader.BufferBody(newRequest(body)) }
		withoutContentLength := func(text string) io.Reader { return io.MultiReader(strings.NewReader(text)) }

		// A rejected body must release its permit, or the loop below would run out of capacity.
		_, err := bufferBody(withoutContentLength(large + "1"))
		require.ErrorIs(t, err, model.TooLarge, "a body over the size limit")
		_, err = bufferBody(io.MultiReader(strings.NewReader(large), iotest.ErrReader(io.ErrUnexpectedEOF)))
		require.ErrorIs(t, err, model.Invalid, "a truncated body")

		var release func()
		for i := range fairshare.ComputeShare(maxBodyBytes, 0) / model.MaxMessageBytes {
			release, err = bufferBody([]io.Reader{withoutContentLength(large), strings.NewReader(large)}[i%2])
			require.NoError(t, err, "body %d within the group's share", i)
		}
		_, err = bufferBody(strings.NewReader(large[:maxSmallBodyBytes+1]))
		assert.ErrorIs(t, err, model.Overloaded, "a large body when the group's share is used")
		_, err = bufferBody(withoutContentLength(large[:maxSmallBodyBytes]))
		assert.NoError(t, err, "a small body when the group's share is used")
		otherBody, err := loader.loadBody(newRequest(strings.NewReader(large)), "other")
		assert.NoError(t, err, "a large body of another group")
		otherBody.release()

		result := make(chan error, 1)
		go func() {
			_, err := bufferBody(strings.NewReader(large))
			result <- err
		}()
		synctest.Wait()
		require.Empty(t, result, "a large body must wait for capacity")
		release()
		synctest.Wait()
		require.Len(t, result, 1, "the waiting body must acquire the released capacity")
		assert.NoError(t, <-result)
	})
}
