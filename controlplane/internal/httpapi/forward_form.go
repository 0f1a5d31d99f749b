package httpapi

import (
	"net/http"

	"github.com/rondo/rondo/controlplane/internal/service"
)

// headerFormForwarded marks a console form that a node has forwarded, so that it is not forwarded again.
const headerFormForwarded = "Rondo-Form-Forwarded"

// NewFormForwarder returns a function that forwards a console form to the owner of group. The caller must first check
// the form's origin and buffer its body with [BodyLoader.BufferBody]. The function returns false, and leaves the body
// unread, if this node must handle the form because it is the owner or cannot reach the owner.
func NewFormForwarder(
	svc *service.Service, peerTransport http.RoundTripper,
) func(w http.ResponseWriter, r *http.Request, group string) (hasResponded bool) {
	s := &server{service: svc, peerTransport: peerTransport}
	return func(w http.ResponseWriter, r *http.Request, group string) bool {
		_, ownerURL := svc.LocateGroup(group)
		if ownerURL == "" || r.Header.Get(headerFormForwarded) != "" {
			return false
		}
		forwarded := r.Clone(r.Context())
		if reader, hasBody := r.Body.(*bodyReader); hasBody {
			reader.body.attachTo(forwarded)
		}
		forwarded.Header.Set(headerFormForwarded, "1")
		forwarded.Header.Del("Origin") // the origin would not match the owner's host
		return s.forwardRequest(w, forwarded, group, ownerURL)
	}
}
