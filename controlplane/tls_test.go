package controlplane_test

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/controlplane"
	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/testkit/certificates"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/testenv"
)

// writeCertificate writes a self-signed certificate for host and its key to one PEM file, and returns the path.
func writeCertificate(t *testing.T, host string) string {
	certificate, key := certificates.CreatePEM(t, host)
	file := filepath.Join(t.TempDir(), "node.pem")
	require.NoError(t, os.WriteFile(file, []byte(certificate+key), 0o600))
	return file
}

func TestCertificateEnablesTLSForHTTPAndNATS(t *testing.T) {
	t.Parallel()
	ctx, file := newTestContext(t), writeCertificate(t, "127.0.0.1")
	config := newConfig(t)
	config.TLSCert, config.TLSKey = file, file
	node := must.For(t).Get(controlplane.Start(ctx, config))
	t.Cleanup(func() { require.NoError(t, node.Close()) })
	connect := func(url string, tlsConfig *tls.Config) (*functions.Client, error) {
		return functions.Connect(ctx, functions.URL(url), functions.Token(node.Token()), functions.TLS(tlsConfig))
	}
	trustedConfig := must.For(t).Get(api.LoadTLSConfig(file))
	remote, local := must.For(t).Get(connect(node.URL(), trustedConfig)), must.For(t).Get(node.Client(ctx))
	t.Cleanup(remote.Close)
	t.Cleanup(local.Close)
	startHandler(t, local, echo, returnInput)
	task := must.For(t).Get(echo.Submit(ctx, remote, "encrypted"))
	assert.Equal(t, "encrypted", must.For(t).Get(task.Wait(ctx)))
	assert.Regexp(t, "^https://", node.URL())

	assert.ErrorContains(t, getError(connect(node.URL(), new(tls.Config))), "RONDO_CA")
	assert.ErrorContains(t, getError(connect(strings.Replace(node.URL(), "https", "http", 1), nil)), "https")
	assert.ErrorContains(t, getError(nats.Connect(node.NATSURL(), nats.Token(node.Token()))), "certificate")
	must.For(t).Get(nats.Connect(node.NATSURL(), nats.Token(node.Token()), nats.RootCAs(file))).Close()
}

func TestStartRejectsPlaintextOnNonLoopbackAddress(t *testing.T) {
	for _, config := range []controlplane.Config{{HTTP: ":0", NATS: "127.0.0.1:0"}, {HTTP: "127.0.0.1:0", NATS: "0.0.0.0:0"}} {
		config.Data = t.TempDir()
		assert.ErrorContains(t, getError(controlplane.Start(newTestContext(t), config)), "--allow-plaintext")
	}
}

func TestEveryClusterNodeServesConsoleOverTLS(t *testing.T) {
	t.Parallel()
	url, file := testenv.StartPostgres(t).URL, writeCertificate(t, "127.0.0.1")
	client := &http.Client{Jar: must.For(t).Get(cookiejar.New(nil)), Transport: &http.Transport{TLSClientConfig: must.For(t).Get(api.LoadTLSConfig(file)), DisableKeepAlives: true}}
	var nodes []*fixture
	for range 2 {
		nodes = append(nodes, startClusterNode(t, url, func(c *controlplane.Config) { c.TLSCert, c.TLSKey, c.TLSCA = file, file, file }))
	}
	getPage := func(url string) string {
		request := must.For(t).Get(http.NewRequestWithContext(newTestContext(t), http.MethodGet, url, nil))
		response, err := client.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		return string(must.For(t).Get(io.ReadAll(response.Body)))
	}
	id := must.For(t).Get(echo.Submit(newTestContext(t), nodes[1].newSDKClient(), "encrypted")).ID
	getPage(must.For(t).Get(nodes[0].SignInLink(newTestContext(t))))
	for i, node := range nodes {
		if page := getPage(node.URL() + "/console/default/tasks/" + id); !strings.Contains(page, "encrypted") {
			t.Errorf("node %d: %s", i, page)
		}
	}
}

func TestSDKVerifiesCertificateOfNodeThatItReconnectsTo(t *testing.T) {
	t.Parallel()
	firstFile, secondFile := writeCertificate(t, "127.0.0.1"), writeCertificate(t, "localhost")
	trusted := &tls.Config{RootCAs: x509.NewCertPool()}
	for _, file := range []string{firstFile, secondFile} {
		trusted.RootCAs.AppendCertsFromPEM(must.For(t).Get(os.ReadFile(file)))
	}
	config := newConfig(t)
	config.TLSCert, config.TLSKey = firstFile, firstFile
	f := startNode(t, config)
	var brokerAddress atomic.Value
	brokerAddress.Store(strings.TrimPrefix(f.NATSURL(), "tls://"))
	discoveryURL := startDiscoveryServer(t, true, func() string { return brokerAddress.Load().(string) })
	client := f.newSDKClient(functions.URL(discoveryURL), functions.TLS(trusted))

	f.config.TLSCert, f.config.TLSKey = secondFile, secondFile
	f.restartNode()
	brokerAddress.Store(strings.Replace(f.NATSURL(), "tls://127.0.0.1", "localhost", 1))
	must.For(t).Get(echo.Submit(f.ctx, client, ""))
}
