package oracle

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rondo/rondo/internal/testkit/proptest"
)

const (
	defaultOptions = "?expire_time=1&transport_connect_timeout=3"
	descriptor     = "(DESCRIPTION=(ADDRESS=(PROTOCOL=tcps)(HOST=db)(PORT=2484))(CONNECT_DATA=(SERVICE_NAME=app))" +
		`(SECURITY=(MY_WALLET_DIRECTORY=/etc/wallet)(SSL_SERVER_CERT_DN="CN=db, O=Example")))`
)

func TestParseURLBuildsConnectString(t *testing.T) {
	t.Parallel()
	for address, expected := range map[string]string{
		"db:1521/app":                           "db:1521/app" + defaultOptions,
		"db/app.example.com:dedicated/node1":    "db/app.example.com:dedicated/node1" + defaultOptions,
		"db:1521":                               "db:1521" + defaultOptions,
		"[2001:db8::1]:1521/app":                "[2001:db8::1]:1521/app" + defaultOptions,
		"a,b:1521;c:1522/app":                   "a,b:1521;c:1522/app" + defaultOptions,
		"db/app?schema=x&pool_max_conns=4":      "db/app" + defaultOptions,
		"db/app?EXPIRE_TIME=5&sdu=8192":         "db/app?expire_time=5&sdu=8192&transport_connect_timeout=3",
		"db?sdu=8192":                           "db?expire_time=1&sdu=8192&transport_connect_timeout=3",
		"db/app?protocol=TCPS":                  "tcps://db/app" + defaultOptions,
		"db/a?protocol=tcps&wallet_location=/w": "tcps://db/a" + defaultOptions + "&wallet_location=/w",
		"db/a?ssl_server_cert_dn=CN=db,E=a@b":   `db/a?expire_time=1&ssl_server_cert_dn="CN=db,E=a@b"&transport_connect_timeout=3`,
		"db/a?ssl_server_cert_dn=%22CN=db%22":   `db/a?expire_time=1&ssl_server_cert_dn="CN=db"&transport_connect_timeout=3`,
		"app_high":                              "app_high",
		"APP.WORLD?schema=x&TNS_ADMIN=/etc/tns": "APP.WORLD",
		descriptor:                              descriptor,
		descriptor + "?schema=x":                descriptor,
		"%28DESCRIPTION=%28HOST=a%40b%29%29":    "(DESCRIPTION=(HOST=a@b))",
	} {
		for _, userInfo := range []string{"u:p@", "@", ""} {
			c, err := parseURL("oracle://" + userInfo + address)
			if userInfo != "u:p@" && address == "db/a?ssl_server_cert_dn=CN=db,E=a@b" {
				assert.ErrorIs(t, err, errInvalidURL, "the @ may end a password")
				continue
			}
			assert.NoError(t, err, userInfo+address)
			assert.Equal(t, expected, c.connectString, userInfo+address)
		}
	}
}

func TestParseURLReadsCredentialsAndOptions(t *testing.T) {
	t.Parallel()
	for url, expected := range map[string]config{
		"oracle://app":                      {connectString: "app", limits: defaultLimits},
		"oracle://u%5Bv%5D:p@s:+%2F%3F@app": {username: "u[v]", password: "p@s:+/?", connectString: "app", limits: defaultLimits},
		"oracle://app?schema=own%22er&tns_admin=/etc/tns&pool_max_conns=4&call_timeout=30s": {
			connectString: "app", schema: "OWNER", configDirectory: "/etc/tns",
			limits: poolLimits{maxConnections: 4, callTimeout: 30 * time.Second},
		},
	} {
		c, err := parseURL(url)
		assert.NoError(t, err, url)
		assert.Equal(t, expected, c, url)
	}
}

func TestParseURLNamesCauseOfError(t *testing.T) {
	t.Parallel()
	for url, expected := range map[string]string{
		"oracle":                                    "write oracle://",
		"oracle://":                                 "write oracle://",
		"oracle://u:secret":                         "write oracle://",
		"oracle://u:secret@":                        "write oracle://",
		"oracle://u:secret%zz@db/app":               "write oracle://",
		"oracle://u:secret#x@db/app":                "write oracle://",
		"oracle://u:1?secret=x@db/app":              "write oracle://",
		"oracle://u:p@db:port/app":                  "write oracle://",
		"oracle://u:p@tcps://db/app":                "?protocol=tcps",
		"oracle://u:p@(DESCRIPTION=":                "write oracle://",
		"oracle://u:p@db/app?sdu=1&SDU=2":           "write oracle://",
		"oracle://u@db/app":                         "only one of user and password",
		"oracle://:secret@db/app":                   "only one of user and password",
		"oracle://db/app?protocol=ipc":              `protocol is "ipc"`,
		"oracle://db/app?pool_max_conns=1":          `pool_max_conns is "1"`,
		"oracle://db/app?call_timeout=10":           `call_timeout is "10"`,
		"oracle://" + descriptor + "?expire_time=1": "expire_time cannot follow a connect descriptor",
	} {
		if _, err := parseURL(url); assert.ErrorContains(t, err, expected, url) {
			assert.NotContains(t, err.Error(), "secret", url)
		}
	}
}

// The client library quotes the connect string in its errors.
func TestParseURLKeepsUnescapedPasswordOutOfErrorsAndConnectString(t *testing.T) {
	t.Parallel()
	proptest.Check(t, func(t *rapid.T) {
		noise := rapid.StringMatching(`[a1:/?#%&=(),;]{0,4}`)
		password := noise.Draw(t, "prefix") + "secret" + noise.Draw(t, "suffix")
		c, err := parseURL("oracle://u:" + password + "@db:1521/app")
		if err != nil {
			require.NotContains(t, err.Error(), "secret")
		} else {
			require.Equal(t, "db:1521/app"+defaultOptions, c.connectString)
		}
	})
}
