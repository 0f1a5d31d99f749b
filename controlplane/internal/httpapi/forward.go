package httpapi

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"

	"github.com/rondo/rondo/controlplane/internal/service"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

const (
	// headerForwarded marks a request that a node has forwarded, so that it is not forwarded again. Its value is the
	// transport through which the request first arrived.
	headerForwarded = "Rondo-Forwarded"
	// ownerLookupTimeout is long enough for another node to acquire a group after its owner is killed.
	ownerLookupTimeout = 10 * time.Second
	ownerPollInterval  = 50 * time.Millisecond
	// statusCommitted is the interim response with which the owner signals that the forwarding node can release its copy
	// of the request body.
	statusCommitted = http.StatusProcessing
)

var errNotOwner = errors.New("the node does not own the group")

// routeToOwner returns a handler that calls localHandler if this node owns the request's group, and otherwise forwards
// the request to the owner. If the group has no owner, the request waits for up to ownerLookupTimeout. An isolated
// node forwards nothing.
func (s *server) routeToOwner(localHandler http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		group, needsOwner := parseGroupPath(r)
		if isLocal, _ := s.service.LocateGroup(group); isLocal || !needsOwner {
			localHandler.ServeHTTP(w, r)
			return
		}
		if err := s.service.AuthorizeGroup(r.Context(), group); err != nil {
			writeProblem(w, err)
			return
		}
		if r.Header.Get(headerForwarded) != "" {
			w.WriteHeader(http.StatusMisdirectedRequest)
			return
		}
		body := getBufferedBody(r.Context())
		isActive := func() bool { return cmp.Or(r.Context().Err(), s.service.Context().Err()) == nil }
		for startedAt := time.Now(); time.Since(startedAt) < ownerLookupTimeout && isActive(); time.Sleep(ownerPollInterval) {
			body.attachTo(r)
			isLocal, ownerURL := s.service.LocateGroup(group)
			if isLocal {
				localHandler.ServeHTTP(w, r)
				return
			}
			if err := s.service.CheckConnected(); err != nil {
				w.Header().Set(api.HeaderIsolated, "true")
				writeProblem(w, err)
				return
			}
			if ownerURL != "" && s.forwardRequest(w, r, group, ownerURL) {
				return
			}
		}
		writeProblem(w, model.Unavailable.Errorf("group %q has no reachable owner node within %s; "+
			"the request was not applied: check the ledger and `rondo node list`", group, ownerLookupTimeout))
	}
}

// parseGroupPath returns the group in the path of r, and whether only the group's owner can handle r. Any node can
// create or delete a group, or return its connection parameters.
func parseGroupPath(r *http.Request) (group string, needsOwner bool) {
	path, isGroupPath := strings.CutPrefix(r.URL.Path, "/v1/groups/")
	group, rest, _ := strings.Cut(path, "/")
	isCreateOrDelete := rest == "" && (r.Method == http.MethodPost || r.Method == http.MethodDelete)
	return group, isGroupPath && !isCreateOrDelete && rest != "connection"
}

// forwardRequest proxies r to the node at ownerURL. It returns false, without writing to w, if r is safe to send again:
// the owner has not applied it, or it is a GET.
func (s *server) forwardRequest(w http.ResponseWriter, r *http.Request, group, ownerURL string) (hasResponded bool) {
	target, err := url.Parse(ownerURL)
	if err != nil {
		return false
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(s.service.Context(), cancel)()
	go s.watchOwner(ctx, group, ownerURL, cancel)
	hasResponded = true
	proxy := httputil.ReverseProxy{
		Transport: s.peerTransport,
		Rewrite: func(proxyRequest *httputil.ProxyRequest) {
			proxyRequest.SetURL(target)
			proxyRequest.Out.Header.Set(headerForwarded, service.GetVia(r.Context()))
		},
		ModifyResponse: func(response *http.Response) error {
			if response.StatusCode == http.StatusMisdirectedRequest {
				return errNotOwner
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			hasResponded = !errors.Is(err, errNotOwner) && !api.IsDialError(err) && r.Method != http.MethodGet
			if hasResponded {
				writeProblem(w, model.Unavailable.Errorf("the node that owns group %s did not respond", group))
			}
		},
	}
	proxy.ServeHTTP(commitObserver{w, getBufferedBody(ctx)}, r.WithContext(ctx))
	return hasResponded
}

// commitObserver intercepts statusCommitted from the owner: it releases body, and does not send that status to the
// client.
type commitObserver struct {
	http.ResponseWriter
	body *bufferedBody
}

func (o commitObserver) WriteHeader(status int) {
	if status == statusCommitted {
		o.body.release()
	} else {
		o.ResponseWriter.WriteHeader(status)
	}
}

// Unwrap lets [http.ResponseController] flush a proxied stream.
func (o commitObserver) Unwrap() http.ResponseWriter { return o.ResponseWriter }

// watchOwner calls cancel when the node at ownerURL no longer owns group, because a suspended node would never respond.
// It returns when ctx ends.
func (s *server) watchOwner(ctx context.Context, group, ownerURL string, cancel func()) {
	const gracePeriod = time.Second // lets the previous owner finish its last responses
	for hasOwnerChanged := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(gracePeriod):
		}
		if hasOwnerChanged {
			cancel()
		}
		_, currentOwnerURL := s.service.LocateGroup(group)
		hasOwnerChanged = currentOwnerURL != ownerURL
	}
}
