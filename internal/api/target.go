package api

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/rondo/rondo/internal/model"
)

// The default listen addresses of a node, and the name of the admin token's file in its data directory.
const (
	DefaultHTTPAddress = "127.0.0.1:7420"
	DefaultNATSAddress = "127.0.0.1:7422"
	TokenFileName      = "admin.token"
)

// GetDefaultDataDirectory returns $RONDO_DATA, or .rondo in the user's home directory if that variable is empty.
func GetDefaultDataDirectory() string {
	home, _ := os.UserHomeDir() // on error, the path is relative to the working directory
	return cmp.Or(os.Getenv("RONDO_DATA"), filepath.Join(home, ".rondo"))
}

// Target identifies the nodes, the group and the token that a [Client] uses.
type Target struct {
	// URL is one node's address, or a comma-separated list of nodes of a cluster.
	URL, Token, Group string
	// TLS configures https connections. If it is nil, the client trusts the system's certificate authorities and those in
	// the file $RONDO_CA.
	TLS *tls.Config
}

// LoadTLSConfig returns a configuration that trusts the system's certificate authorities, and those in the PEM file
// caFile unless caFile is empty.
func LoadTLSConfig(caFile string) (*tls.Config, error) {
	if caFile == "" {
		return new(tls.Config), nil
	}
	certificatesPEM, err := os.ReadFile(caFile)
	if err != nil {
		return nil, model.Invalid.Errorf("read the certificate authority: %v", err)
	}
	pool, err := x509.SystemCertPool()
	if err == nil && !pool.AppendCertsFromPEM(certificatesPEM) {
		err = model.Invalid.Errorf("%s contains no PEM certificate", caFile)
	}
	return &tls.Config{RootCAs: pool}, err
}

// applyDefaults returns t with its empty fields read from the environment or set to their defaults, and the parsed node
// URLs.
func (t Target) applyDefaults() (_ Target, nodes []*url.URL, err error) {
	if t.TLS == nil {
		if t.TLS, err = LoadTLSConfig(os.Getenv("RONDO_CA")); err != nil {
			return t, nil, err
		}
	}
	t.Group = cmp.Or(t.Group, os.Getenv("RONDO_GROUP"), model.DefaultGroup)
	if err := model.ValidateIdentifier("group", t.Group); err != nil {
		return t, nil, err
	}
	t.URL, t.Token = cmp.Or(t.URL, os.Getenv("RONDO_URL"), DefaultHTTPAddress), cmp.Or(t.Token, os.Getenv("RONDO_TOKEN"))
	isLoopback := true
	for text := range strings.SplitSeq(t.URL, ",") {
		if text = strings.TrimRight(strings.TrimSpace(text), "/"); !strings.Contains(text, "://") {
			text = "http://" + text
		}
		node, err := url.Parse(text)
		if err != nil || node.Host == "" || node.Scheme != "http" && node.Scheme != "https" {
			return t, nil, model.Invalid.Errorf("the URL must be a node's HTTP address, such as http://%s", DefaultHTTPAddress)
		}
		nodes = append(nodes, node)
		isLoopback = isLoopback && (node.Hostname() == "localhost" || net.ParseIP(node.Hostname()).IsLoopback())
	}
	// The token file is read only if every URL is a loopback address, so that it is never sent to another host.
	if t.Token == "" && isLoopback {
		// on error, the node's 401 response has the remedy
		storedToken, _ := os.ReadFile(filepath.Join(GetDefaultDataDirectory(), TokenFileName))
		t.Token = string(storedToken)
	}
	t.Token = strings.TrimSpace(t.Token)
	return t, nodes, nil
}
