package httpcall

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// minSecretBytes excludes values such as the 1 of ?version=1, which would match all over an error message.
const minSecretBytes = 4

// secretPlaceholder replaces each secret.
const secretPlaceholder = "…"

// Redactor removes the credentials of requests from their responses, because an error page often echoes its request.
type Redactor struct{ secretPatterns []*regexp.Regexp }

// NewRedactor returns a redactor for the user information and the query of address, for the values of secretHeaders
// and, if hasSecretPath is set, for the path segments of address.
func NewRedactor(address *url.URL, hasSecretPath bool, secretHeaders map[string]string) Redactor {
	return Redactor{compileSecretPatterns(listSecrets(address, hasSecretPath, secretHeaders))}
}

// Redact returns text without the secrets.
func (r Redactor) Redact(text []byte) []byte {
	for _, pattern := range r.secretPatterns {
		text = pattern.ReplaceAllLiteral(text, []byte(secretPlaceholder))
	}
	return text
}

// listSecrets returns the secrets of [NewRedactor], longest first.
func listSecrets(address *url.URL, hasSecretPath bool, secretHeaders map[string]string) []string {
	password, _ := address.User.Password()
	basicAuth := base64.StdEncoding.EncodeToString([]byte(address.User.Username() + ":" + password))
	secrets := []string{cmp.Or(password, address.User.Username()), address.RawQuery}
	if address.User != nil {
		secrets = append(secrets, basicAuth)
	}
	for _, values := range address.Query() {
		for _, value := range values {
			secrets = append(secrets, value, url.QueryEscape(value))
		}
	}
	if hasSecretPath {
		secrets = slices.Concat(secrets, strings.Split(address.Path, "/"), strings.Split(address.EscapedPath(), "/"))
	}
	for _, value := range secretHeaders {
		_, credentials, _ := strings.Cut(value, " ") // what follows a scheme such as Bearer
		secrets = append(secrets, value, credentials)
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return slices.DeleteFunc(secrets, func(secret string) bool { return len(secret) < minSecretBytes })
}

// htmlEntityNames has the named character references that HTML and XML encoders write.
var htmlEntityNames = map[rune]string{'&': "amp", '<': "lt", '>': "gt", '"': "quot", '\'': "apos"}

// compileSecretPatterns returns a pattern for each secret. It also matches if the secret's punctuation is escaped as in
// JSON, HTML or a URL: common encoders escape the /, + and = of base64, and the cause of a failure is decoded again.
func compileSecretPatterns(secrets []string) (patterns []*regexp.Regexp) {
	for _, secret := range secrets {
		var pattern strings.Builder
		for _, r := range secret {
			literal := regexp.QuoteMeta(string(r))
			if unicode.IsLetter(r) || unicode.IsDigit(r) {
				pattern.WriteString(literal)
				continue
			}
			fmt.Fprintf(&pattern, `(?i:\\u%04[1]x|%%%02[1]x|&#x0*%[1]x;|&#0*%[1]d;|`, r)
			if name, hasName := htmlEntityNames[r]; hasName {
				pattern.WriteString("&" + name + ";|")
			}
			pattern.WriteString(`\\?` + literal + ")")
		}
		patterns = append(patterns, regexp.MustCompile(pattern.String()))
	}
	return patterns
}
