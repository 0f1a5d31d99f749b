package console

import (
	"bytes"
	"io"
	"maps"
	"net/http"
)

// inProcessTransport is an [http.RoundTripper] that calls its Handler directly.
type inProcessTransport struct{ http.Handler }

// RoundTrip implements [http.RoundTripper].
func (t inProcessTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	w, serverRequest := newResponseRecorder(), r.Clone(r.Context())
	if serverRequest.Body == nil {
		serverRequest.Body = http.NoBody
	}
	t.ServeHTTP(w, serverRequest)
	return &http.Response{StatusCode: w.status, Header: w.header, Body: io.NopCloser(&w.Buffer), Request: r}, nil
}

// responseRecorder is an [http.ResponseWriter] that stores the response in memory.
type responseRecorder struct {
	bytes.Buffer
	header http.Header
	status int
}

func newResponseRecorder() *responseRecorder {
	return &responseRecorder{header: http.Header{}, status: http.StatusOK}
}

func (w *responseRecorder) Header() http.Header { return w.header }

func (w *responseRecorder) WriteHeader(status int) { w.status = status }

// copyTo writes the recorded response to target. It does not modify w, so concurrent calls are safe.
func (w *responseRecorder) copyTo(target http.ResponseWriter) {
	maps.Copy(target.Header(), w.header.Clone())
	target.WriteHeader(w.status)
	_, _ = target.Write(w.Bytes()) // an error means that the browser has disconnected
}
