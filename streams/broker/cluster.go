package broker

import (
	"context"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"fmt"
	"math/big"
	"net"
	"net/url"
	"slices"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo/rondo/streams"
)

// ClusterConfig configures a broker's membership in a NATS cluster.
type ClusterConfig struct {
	// Name identifies this broker. It must not change across restarts.
	Name string
	// ListenAddress is the local address for routes, and AdvertiseAddress is the address that other brokers dial.
	ListenAddress    *net.TCPAddr
	AdvertiseAddress string
	// ClientAddress is the address that clients dial. The other brokers announce it to their clients.
	ClientAddress string
	// PeerAddresses holds the advertised addresses of the known brokers. A broker that joins later dials this one.
	PeerAddresses []string
	// HasRunningMajority is true if a majority of the cluster's brokers are running without this one. The broker then
	// discards its JetStream state and copies theirs. With its own state, it would first serve the streams that they have
	// replaced, and then end the consume loops of those streams with the status "Consumer Deleted".
	HasRunningMajority bool
	// IsRunning reports whether the broker with the given name is running, whether or not this broker can reach it.
	IsRunning func(name string) bool
}

// formatPingSubject returns the subject in the system account on which the broker with the given name replies.
func formatPingSubject(brokerName string) string {
	return "rondo.ping." + hex.EncodeToString([]byte(brokerName))
}

// PingBroker returns an error unless the broker with the given name replies, and all route connections to it are open.
// The ping uses the system account's own connection. Groups use the others, which a firewall can block separately,
// because either broker may have opened each of them.
func (b *Broker) PingBroker(ctx context.Context, name string) error {
	if _, err := b.systemConn.RequestWithContext(ctx, formatPingSubject(name), nil); err != nil {
		return err
	}
	routes, err := b.server.Routez(nil)
	if err != nil {
		return err
	}
	const expectedCount = server.DEFAULT_ROUTE_POOL_SIZE + 1
	open := slices.DeleteFunc(routes.Routes, func(route *server.RouteInfo) bool { return route.RemoteName != name })
	if len(open) < expectedCount {
		return fmt.Errorf("%d of %d route connections are open", len(open), expectedCount)
	}
	return nil
}

// waitUntilCurrent waits briefly until the broker has copied the cluster's JetStream state. Until then, it does not count
// toward the majority in an election.
func (b *Broker) waitUntilCurrent() {
	const timeout, pollInterval = 5 * time.Second, 10 * time.Millisecond
	for deadline := time.Now().Add(timeout); !b.server.JetStreamIsCurrent() && time.Now().Before(deadline); {
		time.Sleep(pollInterval)
	}
}

// deriveKey returns a 32-byte key that depends only on secret and purpose.
func deriveKey(secret, purpose string) []byte {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(purpose))
	return mac.Sum(nil)
}

// routePasswordPurpose must change whenever the account layout changes, so that brokers with different layouts cannot
// form a route. An older broker would put a token's clients into the group's account, where they have admin rights.
const routePasswordPurpose = "route password, with token accounts and application subjects"

func (c *ClusterConfig) applyToOptions(options *server.Options, secret string) error {
	config, err := newRouteTLSConfig(secret)
	options.ServerName, options.ClientAdvertise = c.Name, c.ClientAddress
	options.Tags.Add(formatPlacementTag(c.Name))
	options.Cluster = server.ClusterOpts{
		Name: "rondo", Port: c.ListenAddress.Port, Advertise: c.AdvertiseAddress,
		Username: "route", Password: hex.EncodeToString(deriveKey(secret, routePasswordPurpose)),
		TLSConfig: config, TLSTimeout: 5, AuthTimeout: 6,
		// These values detect an unresponsive node before its lease expires.
		PingInterval: time.Second, MaxPingsOut: 4,
		// An owner pulls only from the task stream on its own broker. After a partition, the former owner's broker still has
		// the replaced stream for a moment. It would end the pulls that reach it with the status "Consumer Deleted", which
		// stops the consume loops of subscribers.
		Permissions: &server.RoutePermissions{
			Import: &server.SubjectPermission{Deny: []string{streams.TaskPullPrefix + ">"}},
		},
	}
	if c.ListenAddress.IP != nil {
		options.Cluster.Host = c.ListenAddress.IP.String()
	}
	// JetStream requires at least one route. The first node has only a route to itself, which NATS ignores.
	for _, peer := range c.PeerAddresses {
		options.Routes = append(options.Routes, &url.URL{
			Scheme: "nats-route", Host: peer, User: url.UserPassword(options.Cluster.Username, options.Cluster.Password),
		})
	}
	return err
}

// newRouteTLSConfig returns a mutual TLS configuration for routes. Both ends present the same certificate, which is
// derived from secret, so no certificate has to be distributed or renewed.
func newRouteTLSConfig(secret string) (*tls.Config, error) {
	const name = "route.rondo"
	key := ed25519.NewKeyFromSeed(deriveKey(secret, "route key"))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), DNSNames: []string{name}, Subject: pkix.Name{CommonName: name},
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC),
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		IsCA:        true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
	}
	certificateDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(certificateDER)
	if err != nil {
		return nil, err
	}
	trustedPool := x509.NewCertPool()
	trustedPool.AddCert(certificate)
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		ServerName:   name,
		RootCAs:      trustedPool,
		ClientCAs:    trustedPool,
		ClientAuth:   tls.RequireAndVerifyClientCert,
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificateDER}, PrivateKey: key}},
	}, nil
}

func formatPlacementTag(brokerName string) string {
	return "node:" + hex.EncodeToString([]byte(brokerName))
}

// GetLocalPlacement returns the placement of a stream on this broker, or nil if it has no cluster.
func (b *Broker) GetLocalPlacement() *jetstream.Placement {
	if !b.server.JetStreamIsClustered() {
		return nil
	}
	return &jetstream.Placement{Tags: []string{formatPlacementTag(b.server.Name())}}
}
