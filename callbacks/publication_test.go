package callbacks_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers/cycle"
	"github.com/rondo/rondo/schedulers/cycle/cycletest"
)

func TestPublisherCreatesPublications(t *testing.T) {
	definitions := cycletest.ParseDefinitions(t, `{name: both, publish: {subject: ok, failureSubject: failed}},
		{name: results, publish: {subject: ok, connection: production}}, {name: "publish:-", publish: {subject: ok}}`)
	for _, c := range []struct {
		function string
		state    model.State
		expected string
	}{
		{"both", model.Succeeded, "publish:- ok"},
		{"both", model.Dead, "publish:- failed"},
		{"both", model.Cancelled, "publish:- failed"},
		{"both", model.Expired, "publish:- failed"},
		{"results", model.Succeeded, "publish:production ok"},
		{"results", model.Dead, ""},
		{"other", model.Succeeded, ""},
		{"publish:-", model.Succeeded, ""},
	} {
		driver := newPublisherDriver(t, definitions)
		driver.PublishEvents(cycle.TaskEnded{Task: &model.Task{Function: c.function, State: c.state, Depth: 3}})
		var actual string
		for _, task := range driver.Tasks.ListTasks() {
			publication := decodePayload[model.Publication](t, task)
			actual += task.Function + " " + publication.Subject
			assert.Equal(t, 4, publication.Depth)
			assert.Equal(t, c.state == model.Succeeded, string(publication.Body) == "null")
		}
		assert.Equal(t, c.expected, actual, "%s %s", c.function, c.state)
	}
}

func TestPublisherBoundsLoopsThroughNotifications(t *testing.T) {
	driver := newPublisherDriver(t, cycletest.ParseDefinitions(t, `{name: all, subscribe: ["*.*.dead"]}`))
	for _, depth := range []int{model.MaxMessageDepth, model.MaxMessageDepth + 1} {
		driver.PublishEvents(cycle.TaskEnded{Task: &model.Task{
			Function: "publish:-", Kind: model.PublicationTask, State: model.Dead, Depth: depth, Payload: []byte("1"),
		}})
	}
	if notifications := driver.Tasks.ListTasks(); assert.Len(t, notifications, 1) {
		assert.Equal(t, model.MaxMessageDepth, notifications[0].Depth)
		assert.Nil(t, decodePayload[model.Completion](t, notifications[0]).Args)
	}
}
