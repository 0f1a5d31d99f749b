package console

import (
	"crypto/rand"
	"net/http"
	"strings"
	"time"

	"github.com/rondo/rondo/controlplane/internal/service"
	"github.com/rondo/rondo/internal/model"
)

// showSignInPage shows the token form, or starts a session if the URL has the code of a sign-in link.
func (c *console) showSignInPage(w http.ResponseWriter, r *http.Request) {
	r.Body = http.NoBody
	code := r.FormValue("code")
	if code == "" {
		c.renderSignInForm(w, r, http.StatusOK, "")
	} else if token, ok := c.RedeemSignInCode(code); ok {
		c.startSession(w, r, token)
	} else if c.cookies.getValue(r, sessionCookie) != "" {
		http.Redirect(w, r, "/", http.StatusSeeOther)
	} else {
		c.renderSignInForm(w, r, http.StatusUnauthorized, "This sign-in link has already been used or has expired.")
	}
}

func (c *console) signIn(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, model.MaxHeaderBytes) // the request is not authenticated
	c.startSession(w, r, strings.TrimSpace(r.PostFormValue("token")))
}

// startSession validates token, sets a new session cookie and redirects to the form value "next", if that is a
// console path.
func (c *console) startSession(w http.ResponseWriter, r *http.Request, token string) {
	caller, err := c.newAPIClient("", token).GetCaller(r.Context())
	if err != nil {
		c.renderSignInForm(w, r, http.StatusUnauthorized, "The token is not valid.")
		return
	}
	if err := caller.CheckPermission(model.PermissionRead); err != nil {
		c.renderSignInForm(w, r, http.StatusForbidden, formatSentence(err.Error()))
		return
	}
	// The new cookie replaces the previous one, after which the user could not sign out of the previous session.
	if err := c.endSession(r); err != nil {
		message := formatSentence("the previous session could not be ended: " + err.Error())
		c.renderSignInForm(w, r, http.StatusServiceUnavailable, message)
		return
	}
	c.Logger.Info("user signed in to the console", "user", caller.AuditName(), "address", r.RemoteAddr)
	c.cookies.setValue(w, r, sessionCookie, rand.Text()+" "+token, sessionLifetime)
	next := r.FormValue("next")
	if !isConsolePath(next) {
		next = "/"
	}
	http.Redirect(w, r, next, http.StatusSeeOther)
}

func (c *console) signOut(w http.ResponseWriter, r *http.Request) {
	if err := c.endSession(r); err != nil {
		http.Error(w, "You are still signed in, because the ledger could not record the sign-out: "+err.Error()+
			". Reload this page to try again.", http.StatusServiceUnavailable)
		return
	}
	c.cookies.setValue(w, r, sessionCookie, "", -time.Second)
	http.Redirect(w, r, service.SignInPath, http.StatusSeeOther)
}

func (c *console) renderSignInForm(w http.ResponseWriter, r *http.Request, status int, errorText string) {
	c.renderTemplate(w, utcZone, status, "sign-in", struct{ Error, Next string }{errorText, r.FormValue("next")})
}
