package httpapi

import (
	"context"
	"net/http"
	"strings"

	"github.com/rondo/rondo/controlplane/internal/service"
)

// RequireToken returns a handler that authenticates the request's bearer token and then calls next. via is the
// transport name that the audit log records.
func RequireToken(svc *service.Service, via string, next http.Handler) http.HandlerFunc {
	return authenticate(next, func(r *http.Request, token string) (context.Context, error) {
		r.Header.Set("Content-Type", "application/json") // curl -d sends a form content type for any body
		// A forwarding node sets the header to the request's original transport. A client can set it too, but that changes
		// only the transport in the client's own audit entries.
		if r.Header.Get(headerForwarded) == service.ViaConsole {
			return svc.Authenticate(r.Context(), token, service.ViaConsole)
		}
		return svc.Authenticate(r.Context(), token, via)
	})
}

// authenticate returns a handler that calls next with the context that validateToken returns for the bearer token.
func authenticate(
	next http.Handler, validateToken func(r *http.Request, token string) (context.Context, error),
) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := validateSingleHeader(r.Header, "Authorization"); err != nil {
			writeProblem(w, err)
			return
		}
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") {
			token = ""
		}
		ctx, err := validateToken(r, strings.TrimSpace(token))
		if err != nil {
			w.Header().Set("WWW-Authenticate", "Bearer")
			writeProblem(w, err)
			return
		}
		r = r.WithContext(ctx)
		if err := chargeConnection(ctx, getChargedGroup(r)); err != nil {
			w.Header().Set("Connection", "close")
			writeProblem(w, err)
			return
		}
		next.ServeHTTP(w, r)
	}
}
