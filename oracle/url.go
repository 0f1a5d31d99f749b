package oracle

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// config is the content of a ledger URL.
type config struct {
	// username and password are both empty for external authentication, such as with a wallet.
	username, password string
	// connectString is an Easy Connect string, a TNS alias or a connect descriptor.
	connectString string
	// configDirectory replaces $TNS_ADMIN, unless it is empty.
	configDirectory string
	// schema is the owner of the tables, or empty if that is the user.
	schema string
	limits poolLimits
}

// errInvalidURL quotes no part of the URL, because any part of a malformed URL may belong to the password.
var errInvalidURL = errors.New("the URL is not valid: write oracle://user:password@host:1521/service, " +
	"oracle://user:password@TNS_ALIAS or oracle://user:password@(DESCRIPTION=…), with special characters percent-encoded")

const hostExpression = `([\pL\pN_.-]+|\[[\w:.%-]+\])(:\d+)?`

var (
	aliasPattern = regexp.MustCompile(`^[\w.-]+$`)
	// easyConnectPattern matches host[:port]{,host[:port]}[/service[:server][/instance]].
	easyConnectPattern = regexp.MustCompile(`^` + hostExpression + `([,;]` + hostExpression + `)*(/[^?]*)?$`)
	optionNamePattern  = regexp.MustCompile(`^\w+$`)
)

// defaultEasyConnectOptions make the client library end a call on a dead connection, and try the next host soon.
var defaultEasyConnectOptions = map[string]string{"expire_time": "1", "transport_connect_timeout": "3"}

// parseURL parses oracle://[user:password@]address[?options]. It does not use [url.Parse], which rejects descriptors
// and lists of hosts.
func parseURL(rawURL string) (config, error) {
	c := config{limits: defaultLimits}
	rest, hasScheme := strings.CutPrefix(rawURL, "oracle://")
	rest, query, _ := strings.Cut(rest, "?")
	var userInfo string
	if separatorIndex := strings.LastIndex(rest, "@"); separatorIndex >= 0 {
		userInfo, rest = rest[:separatorIndex], rest[separatorIndex+1:]
	}
	username, password, _ := strings.Cut(userInfo, ":")
	var usernameErr, passwordErr error
	c.username, usernameErr = url.PathUnescape(username)
	c.password, passwordErr = url.PathUnescape(password)
	address, addressErr := url.PathUnescape(rest)
	options, optionsErr := parseOptions(query)
	// An unescaped ? in a password moves the rest of the password, and the @, into the query.
	isPasswordSplit := strings.Contains(query, "@") && (userInfo == "" || !strings.Contains(rest, "/"))
	if !hasScheme || isPasswordSplit || strings.Contains(rawURL, "#") ||
		errors.Join(usernameErr, passwordErr, addressErr, optionsErr) != nil {
		return config{}, errInvalidURL
	}
	if (c.username == "") != (c.password == "") {
		return config{}, errors.New("the URL has only one of user and password: write oracle://user:password@…, " +
			"or omit both for external authentication, such as with a wallet")
	}
	err := c.consumeOptions(options)
	if err == nil {
		c.connectString, err = buildConnectString(strings.TrimSpace(address), options)
	}
	return c, err
}

// parseOptions returns the options in query by their lower-case names.
func parseOptions(query string) (map[string]string, error) {
	values, err := url.ParseQuery(query)
	options := map[string]string{}
	for name, list := range values {
		name = strings.ToLower(name)
		if _, isDuplicate := options[name]; isDuplicate || len(list) > 1 || !optionNamePattern.MatchString(name) {
			return nil, errInvalidURL
		}
		options[name] = list[0]
	}
	return options, err
}

// consumeOptions applies the options that Rondo defines, and deletes them from options.
func (c *config) consumeOptions(options map[string]string) (err error) {
	for name, value := range options {
		switch name {
		case "schema":
			c.schema = strings.ToUpper(strings.ReplaceAll(value, `"`, ""))
		case "tns_admin":
			c.configDirectory = value
		case "pool_max_conns":
			if c.limits.maxConnections, err = strconv.Atoi(value); err != nil || c.limits.maxConnections < 2 {
				return fmt.Errorf("pool_max_conns is %q, expected an integer of at least 2", value)
			}
		case "call_timeout":
			if c.limits.callTimeout, err = time.ParseDuration(value); err != nil || c.limits.callTimeout < 3*time.Second {
				return fmt.Errorf("call_timeout is %q, expected a duration of at least 3s", value)
			}
		default:
			continue
		}
		delete(options, name)
	}
	return nil
}

// buildConnectString returns the connect string for address. Oracle accepts options only in an Easy Connect string, so
// an alias and a descriptor are passed on unchanged.
func buildConnectString(address string, options map[string]string) (string, error) {
	isDescriptor := strings.HasPrefix(address, "(") && strings.HasSuffix(address, ")")
	switch {
	case len(options) == 0 && (isDescriptor || aliasPattern.MatchString(address)):
		return address, nil
	case isDescriptor:
		return "", fmt.Errorf("the option %s cannot follow a connect descriptor: set it inside the descriptor",
			slices.Sorted(maps.Keys(options))[0])
	case strings.HasPrefix(strings.ToLower(address), "tcps://"):
		return "", errors.New("the address starts with tcps://: write oracle://…@host:2484/service?protocol=tcps")
	case !easyConnectPattern.MatchString(address):
		return "", errInvalidURL
	}
	parameters := maps.Clone(defaultEasyConnectOptions)
	maps.Copy(parameters, options)
	if protocol, isSet := parameters["protocol"]; isSet {
		if protocol = strings.ToLower(protocol); protocol != "tcp" && protocol != "tcps" {
			return "", fmt.Errorf("protocol is %q, expected tcp or tcps", protocol)
		}
		address = protocol + "://" + address
		delete(parameters, "protocol")
	}
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		value := parameters[name]
		if strings.ContainsAny(value, " ,=&()") && !strings.HasPrefix(value, `"`) {
			value = `"` + value + `"`
		}
		pairs = append(pairs, name+"="+value)
	}
	return address + "?" + strings.Join(pairs, "&"), nil
}
