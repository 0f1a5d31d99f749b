//go:build !cgo

package oracle

import (
	"database/sql/driver"
	"errors"
)

func newConnector(config) (driver.Connector, error) {
	return nil, errors.New("this build has no Oracle driver: use the Linux release without _static in its name, " +
		"the image target `oracle`, or a build with CGO_ENABLED=1 (`make build-oracle`), and Oracle Instant Client")
}

func buildFetchOptions(int) []any { return nil }
