package postgres

import (
	"maps"
	"slices"
	"strconv"
)

// applicationName identifies the sessions of all nodes in pg_stat_activity.
const applicationName = "rondo"

// transactionSettings are in force for every statement, whatever the defaults of the server, the database, the role
// and the URL. A parameter that the server's version lacks is skipped.
var transactionSettings = map[string]string{
	// Only a frozen or disconnected node holds a lock for longer: see [watchdog.terminateFrozenSessions].
	"lock_timeout":                        "2s",
	"idle_in_transaction_session_timeout": "1min",
	// A statement may take any time while the server is executing it: see [watchdog].
	"statement_timeout":   "0",
	"transaction_timeout": "0",
	// A fenced commit is an error, which must not end the session.
	"exit_on_error": "off",
	// A commit that has not reached a synchronous standby is reported only by a warning.
	"client_min_messages": "warning",

	"standard_conforming_strings":      "on",
	"transform_null_equals":            "off",
	"DateStyle":                        "ISO, MDY",
	"TimeZone":                         "UTC",
	"row_security":                     "on",
	"restrict_nonsystem_relation_kind": "",
	"cursor_tuple_fraction":            "0.1",
}

// sessionSettings are the additional settings of a direct connection.
var sessionSettings = map[string]string{
	"default_transaction_isolation":  "read committed",
	"default_transaction_read_only":  "off",
	"default_transaction_deferrable": "off",
	"idle_session_timeout":           "0",
	// The server detects a dropped connection within 8 s, after which it no longer counts toward connection limits.
	"tcp_keepalives_idle":     "4",
	"tcp_keepalives_interval": "1",
	"tcp_keepalives_count":    "4",
}

const (
	// setURLSettings fails if a parameter does not exist. In both statements, $3 limits the effect to the transaction.
	setURLSettings = "SELECT COUNT(set_config(name, value, $3::boolean)) FROM unnest($1, $2) s(name, value)"
	// setOwnSettings also disables encoding conversions, and makes a commit wait until it is on disk locally and on
	// the synchronous standbys. Only remote_apply is stricter than that.
	setOwnSettings = `SELECT COUNT(set_config(name, value, $3::boolean)),
		set_config('client_encoding', getdatabaseencoding(), $3::boolean),
		set_config('synchronous_commit',
			CASE current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, $3::boolean)
		FROM unnest($1, $2) s(name, value) WHERE current_setting(name, true) IS NOT NULL`
)

// buildSettingStatements returns the statements that apply urlSettings, and then the dialect's own settings with the
// application name sessionName. If isLocal is true, they last until the end of the transaction.
func buildSettingStatements(urlSettings map[string]string, sessionName string, isLocal bool) (list []statement) {
	add := func(sql string, settings map[string]string) {
		var values []string
		names := slices.Sorted(maps.Keys(settings))
		for _, name := range names {
			values = append(values, settings[name])
		}
		list = append(list, statement{sql: sql, args: []any{names, values, strconv.FormatBool(isLocal)}})
	}
	if len(urlSettings) > 0 {
		add(setURLSettings, urlSettings)
	}
	own := map[string]string{"application_name": sessionName}
	maps.Copy(own, transactionSettings)
	maps.Copy(own, plannerSettings)
	if !isLocal {
		maps.Copy(own, sessionSettings)
	}
	add(setOwnSettings, own)
	return list
}
