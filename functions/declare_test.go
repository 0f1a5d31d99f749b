package functions_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/schedulers/cron"
)

func TestCronDialectStartAndEndDetermineNextFiring(t *testing.T) {
	t.Parallel()
	d := newDeployment(t)
	client, admin := d.connectClient(), d.admin
	monday := time.Date(2100, time.January, 4, 9, 0, 0, 0, time.UTC)
	tuesday := monday.AddDate(0, 0, 1)
	for name, testCase := range map[string]struct {
		dialect       cron.Dialect
		end, expected time.Time
	}{
		"quartz": {cron.Quartz, tuesday, monday},
		"spring": {cron.Spring, tuesday, tuesday},
		"ended":  {cron.Spring, tuesday.Add(-time.Second), time.Time{}},
	} {
		require.NoError(t, client.Declare(t.Context(), functions.DefineBare("f").Job(name, functions.Cron("0 0 9 ? * 2"),
			functions.CronDialect(testCase.dialect), functions.Start(monday), functions.End(testCase.end))))
		actual := must.For(t).Get(admin.GetJob(t.Context(), name)).NextAt
		assert.WithinDuration(t, testCase.expected, actual, 0, "next firing of job %s", name)
	}
}

func TestPauseResumeAndDeleteDefinitions(t *testing.T) {
	t.Parallel()
	d := newDeployment(t)
	client, admin := d.connectClient(), d.admin
	ctx := newTestContext(t)
	function := functions.DefineBare("f")
	job, workflow := function.Job("j"), functions.DefineWorkflow[int]("w", []functions.Step{function.Step("only")})
	scene := functions.DefineScene("s", echoInput[int])
	require.NoError(t, client.Declare(ctx, job, workflow, scene))
	assertPaused := func(expected bool) {
		t.Helper()
		assert.Equal(t, expected, must.For(t).Get(admin.GetJob(ctx, "j")).Paused, "job")
		assert.Equal(t, expected, must.For(t).Get(admin.GetWorkflow(ctx, "w")).Paused, "workflow")
		assert.Equal(t, expected, must.For(t).Get(admin.PatchFunction(ctx, "s", api.FunctionPatch{})).Paused, "scene")
	}
	require.NoError(t, errors.Join(job.Pause(ctx, client), workflow.Pause(ctx, client), scene.Pause(ctx, client)))
	assertPaused(true)
	require.NoError(t, errors.Join(job.Resume(ctx, client), workflow.Resume(ctx, client), scene.Resume(ctx, client)))
	assertPaused(false)

	for range 2 { // Delete is idempotent
		require.NoError(t, job.Delete(ctx, client))
		require.NoError(t, workflow.Delete(ctx, client))
	}
	_, err := job.Trigger(ctx, client)
	assert.ErrorIs(t, err, functions.ErrNotFound, "the deleted job")
	_, err = workflow.Trigger(ctx, client, 0)
	assert.ErrorIs(t, err, functions.ErrNotFound, "the deleted workflow")
}
