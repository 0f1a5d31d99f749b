package console

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// cookieCodec stores encrypted, authenticated values in cookies. The session cookie contains the user's token, so any
// node can read a session, and revoking the token ends the session.
type cookieCodec struct {
	cipher cipher.AEAD
	// nameSuffix separates the cookies of different ledgers on one host, because browsers do not scope cookies by port.
	nameSuffix string
}

func newCookieCodec(secret string) cookieCodec {
	key, name := sha256.Sum256([]byte("console key "+secret)), sha256.Sum256([]byte("console name "+secret))
	block, _ := aes.NewCipher(key[:]) // neither call fails with a 32-byte key
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return cookieCodec{aead, "-" + hex.EncodeToString(name[:4])}
}

// setValue stores value in the cookie name for lifetime. A negative lifetime deletes the cookie.
func (c cookieCodec) setValue(w http.ResponseWriter, r *http.Request, name, value string, lifetime time.Duration) {
	plaintext := strconv.FormatInt(time.Now().Add(lifetime).Unix(), 10) + " " + value
	http.SetCookie(w, &http.Cookie{
		Name:     name + c.nameSuffix,
		Value:    base64.RawURLEncoding.EncodeToString(c.cipher.Seal(nil, nil, []byte(plaintext), []byte(name))),
		Path:     "/",
		MaxAge:   int(lifetime / time.Second),
		HttpOnly: true,
		SameSite: http.SameSiteLaxMode,
		Secure:   r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	})
}

// getValue returns the value of the cookie name, or "" if the cookie is missing, invalid or expired.
func (c cookieCodec) getValue(r *http.Request, name string) string {
	cookie, err := r.Cookie(name + c.nameSuffix)
	if err != nil {
		return ""
	}
	ciphertext, _ := base64.RawURLEncoding.DecodeString(cookie.Value)
	plaintext, err := c.cipher.Open(nil, nil, ciphertext, []byte(name))
	expiryText, value, _ := strings.Cut(string(plaintext), " ")
	if expires, _ := strconv.ParseInt(expiryText, 10, 64); err != nil || time.Now().Unix() > expires {
		return ""
	}
	return value
}

// readSession returns the session id and token in the session cookie of r. token is empty if there is no valid cookie.
func (c cookieCodec) readSession(r *http.Request) (sessionID, token string) {
	sessionID, token, _ = strings.Cut(c.getValue(r, sessionCookie), " ")
	return sessionID, token
}
