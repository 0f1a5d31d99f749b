package controlplane_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/testenv"
)

func TestNodeServesEveryRequestOnLimitedOrPooledConnections(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, userOptions, poolMode string }{
		{name: "connection limit", userOptions: "CONNECTION LIMIT 5"},
		{name: "PgBouncer in session mode", poolMode: "session"},
		{name: "PgBouncer in transaction mode", poolMode: "transaction"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			ctx, server := newTestContext(t), testenv.StartPostgres(t, "fsync=off")
			dba := must.For(t).Get(pgx.Connect(ctx, server.URL))
			must.For(t).Get(dba.Exec(ctx, "CREATE USER node "+c.userOptions+"; GRANT CREATE ON SCHEMA public TO node"))
			require.NoError(t, dba.Close(ctx))
			url := server.URL
			if c.poolMode != "" {
				url = testenv.StartPgBouncer(t, server.Address(), "pool_mode="+c.poolMode).URL
			}
			f := must.For(t).Get(startPostgresNode(t, strings.Replace(url, "postgres@", "node@", 1), t.TempDir(), ""))
			client := f.newSDKClient()
			startHandler(t, client, echo, returnInput)

			var callers errgroup.Group
			for range 40 {
				callers.Go(func() error {
					_, submitErr := f.api.SubmitTasks(ctx, "function", "other", make([]api.Submission, 1))
					_, listErr := f.api.ListTasks(ctx, api.TaskFilter{}, "", 10)
					return errors.Join(submitErr, listErr)
				})
			}
			assert.Equal(t, "text", f.submitAndWait(client, echo, "text"))
			require.NoError(t, callers.Wait())
			assert.Len(t, must.For(t).Get(f.api.ListTasks(ctx, api.TaskFilter{Function: "other"}, "", 100)).Items, 40)
		})
	}
}
