package controlplane

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/rondo/rondo/internal/api"
)

// certificateLoader serves the node's TLS certificate. It reloads the files periodically, so that a renewal needs no
// restart.
type certificateLoader struct {
	certFile, keyFile string
	logger            *slog.Logger

	mu       sync.Mutex
	current  *tls.Certificate
	loadedAt time.Time
}

func (c *certificateLoader) getCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	const reloadInterval = 10 * time.Second
	if time.Since(c.loadedAt) < reloadInterval {
		return c.current, nil
	}
	switch pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile); {
	case err == nil:
		c.current = &pair
	case c.current == nil:
		return nil, fmt.Errorf("read the TLS certificate: %w", err)
	default:
		c.logger.Warn("reloading the TLS certificate failed; the previous certificate stays in use", "error", err)
	}
	c.loadedAt = time.Now()
	return c.current, nil
}

// tlsConfigs holds a node's TLS configurations. All are nil if the node has no certificate.
type tlsConfigs struct {
	// server is for the listeners, loopback for the node's connections to itself, and peers for connections to other
	// nodes.
	server, loopback, peers *tls.Config
}

func (c *Config) loadTLSConfigs() (configs tlsConfigs, err error) {
	if c.TLSCert == "" && c.TLSKey == "" {
		return configs, c.validatePlaintext()
	}
	if c.TLSCert == "" || c.TLSKey == "" {
		return configs, errors.New("TLS needs both a certificate and its key: set --tls-cert and --tls-key")
	}
	cert := &certificateLoader{certFile: c.TLSCert, keyFile: c.TLSKey, logger: c.Logger}
	if _, err := cert.getCertificate(nil); err != nil {
		return configs, err
	}
	configs.server = &tls.Config{GetCertificate: cert.getCertificate}
	// The certificate need not be valid for the loopback address, so the loopback client pins the certificate instead of
	// verifying its name.
	configs.loopback = &tls.Config{InsecureSkipVerify: true, VerifyConnection: func(state tls.ConnectionState) error {
		if current, _ := cert.getCertificate(nil); !bytes.Equal(state.PeerCertificates[0].Raw, current.Certificate[0]) {
			return errors.New("the peer's certificate is not this node's certificate")
		}
		return nil
	}}
	configs.peers, err = api.LoadTLSConfig(c.TLSCA)
	return configs, err
}

// validatePlaintext rejects a non-loopback listen address without TLS, unless AllowPlaintext is set.
func (c *Config) validatePlaintext() error {
	for _, address := range []string{c.HTTP, c.NATS} {
		if resolved, err := net.ResolveTCPAddr("tcp", address); err == nil && !resolved.IP.IsLoopback() && !c.AllowPlaintext {
			return fmt.Errorf("%s is not a loopback address, and tokens would cross the network unencrypted: "+
				"set --tls-cert and --tls-key, or --allow-plaintext if the network is otherwise protected", address)
		}
	}
	return nil
}

func (s tlsConfigs) selectScheme(plain, secure string) string {
	if s.server != nil {
		return secure + "://"
	}
	return plain + "://"
}
