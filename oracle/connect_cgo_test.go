//go:build cgo

package oracle

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/internal/testkit/must"
)

func TestBuildConnectionParams(t *testing.T) {
	t.Parallel()
	params := buildConnectionParams(must.For(t).Get(parseURL("oracle://u:p@app?schema=owner&tns_admin=/etc/tns")))
	assert.Equal(t, []string{"u", "p", "app", "/etc/tns"},
		[]string{params.Username, params.Password.Secret(), params.ConnectString, params.ConfigDir})
	assert.Subset(t, params.OnInitStmts, []string{
		requirePrimary, "ALTER SESSION SET COMMIT_WAIT = FORCE_WAIT", `ALTER SESSION SET CURRENT_SCHEMA = "OWNER"`,
	})

	params = buildConnectionParams(must.For(t).Get(parseURL("oracle://app")))
	assert.True(t, params.IsStandalone() && params.Username == "" && params.Password.IsZero(),
		"the driver's condition for external authentication")
}
