package functions_test

import (
	"os/exec"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/testkit/must"
)

func TestSDKLinksNoServerDatabaseCELOrCgo(t *testing.T) {
	format := `{{.ImportPath}}{{if and .CgoFiles (not .Standard)}} uses cgo{{end}}`
	dependencies := string(must.For(t).Get(exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", format, ".").Output()))
	require.Contains(t, dependencies, "github.com/nats-io/nats.go", "expected the list of the SDK's dependencies")

	forbidden := regexp.MustCompile(`(?m)^.*(nats-server|sqlite|database/sql$|pgx|godror|cel-go|huma|yaml|rondo/ledger|rondo/controlplane|uses cgo).*$`)
	assert.Empty(t, forbidden.FindAllString(dependencies, -1), "forbidden dependencies of the SDK")
}
