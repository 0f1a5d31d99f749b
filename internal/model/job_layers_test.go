package model_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/internal/model"
)

func TestEffectiveSpecUsesMisfireOfHighestLayer(t *testing.T) {
	catchUp, skip := &model.JobSpec{CatchUp: new(5)}, &model.JobSpec{Misfire: model.MisfireSkip}
	for _, c := range []struct {
		declared, override *model.JobSpec
		expected           model.Misfire
	}{
		{catchUp, nil, model.MisfireCatchUp},
		{catchUp, new(model.JobSpec), model.MisfireCatchUp},
		{skip, catchUp, model.MisfireCatchUp},
		{catchUp, skip, model.MisfireSkip},
	} {
		job := model.Job{Declared: c.declared, Override: c.override}
		if actual := job.EffectiveSpec().Misfire; actual != c.expected {
			t.Errorf("%+v over %+v has misfire %s, expected %s", c.override, c.declared, actual, c.expected)
		}
	}
}

func TestEffectiveSpecLetsUnscheduledWaitingRunsOverlap(t *testing.T) {
	task, wait := []model.Step{{Name: "a", Function: "f"}}, []model.Step{{Name: "a", Signal: "s"}}
	for _, c := range []struct {
		spec             model.JobSpec
		expectedBlocking model.Blocking
		expectedMaxRuns  int
	}{
		{model.JobSpec{Steps: task}, model.BlockingDiscard, 100},
		{model.JobSpec{Steps: task, Blocking: model.BlockingParallel}, model.BlockingParallel, model.MaxRuns},
		{model.JobSpec{Steps: wait}, model.BlockingParallel, model.MaxRuns},
		{model.JobSpec{Steps: wait, Blocking: model.BlockingSerial}, model.BlockingSerial, 100},
		{model.JobSpec{Steps: wait, Cron: "@daily"}, model.BlockingDiscard, 100},
		{model.JobSpec{Function: "f", Blocking: model.BlockingParallel}, model.BlockingParallel, 100},
	} {
		effective := (&model.Job{Declared: &c.spec}).EffectiveSpec()
		assert.Equal(t, c.expectedBlocking, effective.Blocking, "%+v", c.spec)
		assert.Equal(t, c.expectedMaxRuns, *effective.MaxBatches, "%+v", c.spec)
	}
}
