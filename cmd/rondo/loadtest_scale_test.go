package main

import (
	"encoding/json"
	"os/exec"
	"runtime"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/testenv"
	"github.com/rondo/rondo/loadtest/scale"
)

func TestScaleRejectsSoakFlagsInOtherCases(t *testing.T) {
	assert.ErrorContains(t, validateCommandLine("loadtest", "scale", "ready", "--rate", "1000"), "--rate has no effect")
}

func TestSoakOnPostgresReportsBloatAndDropsItsSchema(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("scale tests require Linux")
	}
	t.Parallel()
	ctx, url := newWaitContext(t), testenv.StartPostgres(t, "fsync=off").URL
	cmd := exec.CommandContext(ctx, "rondo", "loadtest", "scale", "soak", "--json", "--dir", t.TempDir(),
		"--size", "2", "--rate", "1000", "--backlog", "1500", "--ledger", url)
	cmd.Stderr = t.Output()
	var result scale.Result
	require.NoError(t, json.Unmarshal(must.For(t).Get(cmd.Output()), &result))

	require.NotEmpty(t, result.Tables)
	tasks := result.Tables[0]
	assert.Equal(t, "rondo_task", tasks.Name)
	assert.GreaterOrEqual(t, tasks.LiveRows, int64(1500))
	assert.Positive(t, min(tasks.TableMiB, tasks.IndexMiB, tasks.RebuiltTableMiB, tasks.RebuiltIndexMiB))

	conn := must.For(t).Get(pgx.Connect(ctx, url))
	var tableCount int
	require.NoError(t, conn.QueryRow(ctx, "SELECT COUNT(*) FROM pg_stat_user_tables").Scan(&tableCount))
	assert.Zero(t, tableCount)
	require.NoError(t, conn.Close(ctx))
}
