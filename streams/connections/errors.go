package connections

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"regexp"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/rondo/rondo/internal/model"
)

var deniedPublishPattern = regexp.MustCompile(`Publish to "(\S+)"`)

// parseDeniedPublish returns the subject of the publish that err reports as denied.
func parseDeniedPublish(err error) (subject string, isDenied bool) {
	match := deniedPublishPattern.FindStringSubmatch(err.Error())
	if match == nil || !errors.Is(err, nats.ErrPermissionViolation) {
		return "", false
	}
	return match[1], true
}

// describeError returns an error that names the connection, says what to do about cause, and contains no secret.
func describeError(definition model.Connection, cause error) error {
	text := strings.TrimPrefix(cause.Error(), "nats: ")
	if _, isURLError := errors.AsType[*url.Error](cause); isURLError {
		text = "url is not a list of valid URLs" // the parser quotes parts of the URL, which may be parts of a password
	}
	return fmt.Errorf("connection %q: %s%s", definition.Name, text, suggestRemedy(cause))
}

func suggestRemedy(err error) string {
	_, isCertificateError := errors.AsType[*tls.CertificateVerificationError](err)
	_, isNetworkError := errors.AsType[net.Error](err)
	switch text := strings.ToLower(err.Error()); {
	case errors.Is(err, nats.ErrPermissionViolation):
		return "; grant this permission to the connection's user"
	case strings.Contains(text, "authorization"), strings.Contains(text, "authentication"):
		return "; check the connection's user and password, token or credentials"
	case isCertificateError:
		return "; check tlsCA and the host name in url"
	case errors.Is(err, nats.ErrSecureConnWanted):
		return "; enable TLS on the server, or remove it from the connection"
	case strings.Contains(text, "tls"):
		return "; if the server verifies its clients, check tlsCert and tlsKey"
	case isNetworkError, errors.Is(err, nats.ErrNoServers), errors.Is(err, io.EOF),
		errors.Is(err, nats.ErrStaleConnection):
		return "; check url, and that the server is running and reachable from this node"
	}
	return ""
}
