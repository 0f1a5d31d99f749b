package dispatch

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/internal/model"
)

func TestDurationEstimatorChargesWholeSlotUnlessTaskIsQuick(t *testing.T) {
	var estimator durationEstimator
	task := new(model.Task)
	assert.Equal(t, slotCapacity, estimator.estimateCost(task), "before any attempt")

	for range 200 {
		estimator.observeDuration(time.Microsecond)
	}
	assert.LessOrEqual(t, estimator.estimateCost(task), slotCapacity/100, "after quick attempts")
	assert.Equal(t, slotCapacity, estimator.estimateCost(&model.Task{Payload: make([]byte, 256<<10)}), "a large task")

	estimator.observeDuration(time.Second)
	assert.Equal(t, slotCapacity, estimator.estimateCost(task), "after one slow attempt")
}
