package console

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/rondo/rondo/controlplane/internal/service"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/wallclock"
)

const (
	sessionLifetime = 12 * time.Hour
	sessionCookie   = "rondo-session"
	// flashCookie passes the success message of an action to the target page of its redirect.
	// failureCookie does the same for a failure message.
	flashCookie, failureCookie = "rondo-flash", "rondo-failure"
)

// authenticateSession returns the caller of token. The error has the class [model.Unauthorized] if the session has been
// signed out or token has been revoked, and another class if the check itself fails.
func (c *console) authenticateSession(ctx context.Context, sessionID, token string) (model.Caller, error) {
	caller, err := c.newAPIClient("", token).GetCaller(ctx)
	if err != nil {
		return caller, err
	}
	isSignedOut, err := c.SignOuts.IsSignedOut(ctx, sessionID)
	if isSignedOut {
		err = model.Unauthorized.Errorf("the session has been signed out")
	}
	return caller, err
}

// endSession records the session of r as signed out, which invalidates every copy of its cookie. It does nothing if r
// has no session.
func (c *console) endSession(r *http.Request) error {
	sessionID, token := c.cookies.readSession(r)
	if token == "" {
		return nil
	}
	const maxClockSkew = time.Hour // between the node that checks the cookie and the node that prunes its record
	now := wallclock.Now()
	return c.SignOuts.SignOut(context.WithoutCancel(r.Context()), sessionID, now.Add(sessionLifetime+maxClockSkew), now)
}

func (c *console) newAPIClient(group, token string) *api.Client {
	return api.NewLocalClient(group, token, inProcessTransport{c.API})
}

// requireSession returns a handler that calls handle for a signed-in user, and redirects other requests to the sign-in
// page.
func (c *console) requireSession(handle pageHandler) http.HandlerFunc {
	return func(w http.ResponseWriter, httpRequest *http.Request) {
		sessionID, token := c.cookies.readSession(httpRequest)
		caller, err := c.authenticateSession(httpRequest.Context(), sessionID, token)
		if errors.Is(err, model.Unauthorized) {
			next := url.Values{}
			if httpRequest.Method == http.MethodGet && httpRequest.URL.Path != "/" {
				next.Set("next", httpRequest.URL.RequestURI())
			}
			http.Redirect(w, httpRequest, appendQuery(service.SignInPath, next), http.StatusSeeOther)
			return
		}
		homeGroup := cmp.Or(caller.Group, model.DefaultGroup)
		r := &request{
			Request: httpRequest,
			ctx:     httpRequest.Context(),
			caller:  caller,
			zone:    findViewerZone(httpRequest),
			group:   cmp.Or(httpRequest.PathValue("group"), homeGroup),
		}
		release, readErr := c.BufferForm(httpRequest)
		if readErr == nil {
			defer release()
			if err == nil && httpRequest.Method == http.MethodPost && c.ForwardForm(w, httpRequest, r.group) {
				return
			}
			if err := httpRequest.ParseForm(); err != nil {
				readErr = model.Invalid.Errorf("cannot parse the URL query or the form: %v", err)
			}
		}
		if err = cmp.Or(err, model.ValidateIdentifier("group", r.group), readErr); err != nil {
			r.group = homeGroup
		}
		if r.api = c.newAPIClient(r.group, token); err == nil {
			err = c.serveRequest(w, r, sessionID, handle)
		}
		if err != nil {
			c.writeResponse(w, r, newErrorPage(r, err))
		}
	}
}

// serveRequest writes the page that handle returns. For a repeated submission of a form, it writes the first response
// again. If it returns an error, it has written nothing to w.
func (c *console) serveRequest(w http.ResponseWriter, r *request, sessionID string, handle pageHandler) error {
	writePage := func(w http.ResponseWriter) {
		p, err := handle(r)
		if err != nil {
			p = newErrorPage(r, err)
		}
		c.writeResponse(w, r, p)
	}
	// A viewer's forms change nothing. They bypass the cache so that they cannot evict other users' submissions.
	if !r.PostForm.Has(nonceField) || !r.caller.HasPermission(model.PermissionSubmit) {
		writePage(w)
		return nil
	}
	// On a double click the browser aborts the first request. It must still complete, because the second request reuses
	// its response.
	r.ctx = context.WithoutCancel(r.ctx)
	r.submissionKey = newSubmissionKey(sessionID, r.Request)
	return c.submissions.serveOnce(r.Context(), w, r.submissionKey, writePage)
}
