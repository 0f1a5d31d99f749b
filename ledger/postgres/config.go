package postgres

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	defaultMaxConnections = 16
	// minConnections is one connection for commit cycles and listings, and one for heartbeats.
	minConnections        = 2
	defaultConnectTimeout = 5 * time.Second
)

// config is a parsed connection URL.
type config struct {
	// hosts has one element for each host of the URL.
	hosts []*pgconn.Config
	// urlSettings are the server parameters in the URL, such as search_path. They are not sent as startup parameters,
	// because PgBouncer rejects those.
	urlSettings map[string]string
	// maxPreparedStatements is the limit for each connection. If it is 0, no statement is prepared.
	maxPreparedStatements    int
	maxConnections           int
	maxLifetime, maxIdleTime time.Duration
}

func parseConfig(url string) (*config, error) {
	basic, err := pgconn.ParseConfig(url)
	// err is not returned, because it would quote the password. An unescaped @ in a password moves the rest of the
	// password into the host or database name, which later errors would quote.
	if err != nil || strings.Contains(basic.Host+basic.Database, "@") {
		return nil, errors.New("the ledger's URL is not valid: write postgres://user:password@host:5432/database, " +
			"with special characters percent-encoded")
	}
	parsed, err := pgxpool.ParseConfig(url)
	if err != nil {
		if parseErr, found := errors.AsType[*pgconn.ParseConfigError](err); found {
			parseErr.ConnString = "the ledger's URL" // the rest of the message quotes only an option of pgx
		}
		return nil, err
	}
	c := &config{
		urlSettings: map[string]string{}, maxConnections: defaultMaxConnections,
		maxLifetime: parsed.MaxConnLifetime, maxIdleTime: parsed.MaxConnIdleTime,
	}
	if _, found := basic.RuntimeParams["pool_max_conns"]; found {
		c.maxConnections = int(parsed.MaxConns)
	}
	if c.maxConnections < minConnections {
		return nil, fmt.Errorf("pool_max_conns is %d: it must be at least %d", c.maxConnections, minConnections)
	}
	if parsed.ConnConfig.DefaultQueryExecMode == pgx.QueryExecModeCacheStatement {
		c.maxPreparedStatements = max(0, parsed.ConnConfig.StatementCacheCapacity)
	}
	base := &parsed.ConnConfig.Config
	// application_name is set later, because PgBouncer would leave this value in the sessions of other clients.
	startupParameters := map[string]string{"client_encoding": "UTF8"}
	for name, value := range base.RuntimeParams {
		if name == "options" {
			startupParameters[name] = value
		} else {
			c.urlSettings[name] = value
		}
	}
	base.RuntimeParams, base.ConnectTimeout = startupParameters, cmp.Or(base.ConnectTimeout, defaultConnectTimeout)
	c.hosts = splitByHost(base)
	return c, nil
}

// splitByHost returns a copy of base for each of its hosts. A copy's Fallbacks are its host's other TLS modes.
func splitByHost(base *pgconn.Config) (hosts []*pgconn.Config) {
	first := &pgconn.FallbackConfig{Host: base.Host, Port: base.Port, TLSConfig: base.TLSConfig}
	for _, target := range slices.Concat([]*pgconn.FallbackConfig{first}, base.Fallbacks) {
		i := slices.IndexFunc(hosts, func(h *pgconn.Config) bool { return h.Host == target.Host && h.Port == target.Port })
		if i >= 0 {
			hosts[i].Fallbacks = append(hosts[i].Fallbacks, target)
			continue
		}
		host := base.Copy()
		host.Host, host.Port, host.TLSConfig, host.Fallbacks = target.Host, target.Port, target.TLSConfig, nil
		hosts = append(hosts, host)
	}
	return hosts
}
