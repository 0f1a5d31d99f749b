package httpapi

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/rondo/rondo/internal/model"
)

// NormalizePath returns a handler that applies [model.NormalizeName] to the request's path and then calls next.
func NormalizePath(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if path := model.NormalizeName(r.URL.Path); path != r.URL.Path {
			r = r.Clone(r.Context())
			r.URL.Path, r.URL.RawPath = path, normalizeEscapedPath(r.URL.EscapedPath())
		}
		next.ServeHTTP(w, r)
	}
}

// normalizeEscapedPath normalizes each segment separately, so that an escaped slash does not become a separator.
func normalizeEscapedPath(path string) string {
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		name, _ := url.PathUnescape(segment) // URL.EscapedPath returns a valid encoding
		segments[i] = url.PathEscape(model.NormalizeName(name))
	}
	return strings.Join(segments, "/")
}
