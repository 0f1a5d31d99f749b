package callbacks_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/rondo/rondo/callbacks"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/schedulers/cycle"
	"github.com/rondo/rondo/schedulers/cycle/cycletest"
	"github.com/rondo/rondo/streams/wire"
)

func newPublisherDriver(t *testing.T, definitions cycletest.Definitions) *cycletest.Driver {
	return cycletest.NewDriver(t, func(state *cycle.State, _ *ledger.Snapshot, tasks *cycletest.Tasks) []cycle.Component {
		return []cycle.Component{callbacks.NewPublisher(state, tasks, definitions)}
	})
}

// listOutboxEvents returns the events that result has written, each as kind.name.state.
func listOutboxEvents(t *testing.T, result *cycletest.Cycle) (subjects []string) {
	for _, row := range result.Changes.Events.Created {
		var page wire.EventPage
		require.NoError(t, proto.Unmarshal(row.Data, &page))
		for _, event := range page.Events {
			subjects = append(subjects, event.Kind+"."+event.Name+"."+event.State)
		}
	}
	return subjects
}

// describeTasks returns the kind and the function of each task that was created.
func describeTasks(driver *cycletest.Driver) string {
	var descriptions []string
	for _, task := range driver.Tasks.ListTasks() {
		descriptions = append(descriptions, task.Kind.String()+" "+task.Function)
	}
	return strings.Join(descriptions, ", ")
}

func decodePayload[T any](t *testing.T, task *model.Task) (document T) {
	require.NoError(t, json.Unmarshal(task.Payload, &document))
	return document
}

func TestPublisherSelectsEventsAndNotificationsForTask(t *testing.T) {
	definitions := cycletest.ParseDefinitions(t, `{name: f, callback: done}, {name: verbose, events: true},
		{name: all, subscribe: ["*.*.*", "*.f.*"]}, {name: deaths, subscribe: [task.f.dead]}`)
	for _, c := range []struct {
		function                     string
		kind                         model.TaskKind
		state                        model.State
		expectedEvent, expectedTasks string
	}{
		{"other", model.PlainTask, model.Succeeded, "", ""},
		{"verbose", model.PlainTask, model.Expired, "task.verbose.expired", "subscription all"},
		{"f", model.PlainTask, model.Succeeded, "", "callback done"},
		{"f", model.PlainTask, model.Cancelled, "", ""},
		{"f", model.PlainTask, model.Dead, "task.f.dead", "callback done, subscription all, subscription deaths"},
		{"f", model.RetryTask, model.Succeeded, "retry.f.succeeded", "callback done, subscription all"},
		{"f", model.CallbackTask, model.Dead, "callback.f.dead", "subscription all"},
		{"f", model.SubscriptionTask, model.Dead, "task.f.dead", ""},
	} {
		t.Run(fmt.Sprint(c.kind, " ", c.function, " ", c.state), func(t *testing.T) {
			driver := newPublisherDriver(t, definitions)
			task := &model.Task{Function: c.function, Kind: c.kind, State: c.state}
			result := driver.PublishEvents(cycle.TaskEnded{Task: task})
			assert.Equal(t, c.expectedEvent, strings.Join(listOutboxEvents(t, result), " "))
			assert.Equal(t, c.expectedTasks, describeTasks(driver))
		})
	}
}

func TestPublisherPassesCompletionWithoutChannelMessage(t *testing.T) {
	driver := newPublisherDriver(t, cycletest.ParseDefinitions(t, `{name: all, subscribe: ["*.*.*"]}`))
	task := model.Task{
		ID: 7, Function: "f", State: model.Dead, EndedAt: driver.Clock, Payload: []byte("1"), BizNo: "order-1",
		Trace: "trace", LastAttempt: model.Attempt{Number: 3},
	}
	channelTask := task
	channelTask.Function = model.ChannelPrefix + "ops"

	driver.PublishEvents(cycle.TaskEnded{Task: &task, LastError: "timeout"}, cycle.TaskEnded{Task: &channelTask})

	notifications := driver.Tasks.ListTasks()
	require.Len(t, notifications, 2)
	assert.Equal(t, model.Completion{
		Kind: "task", Name: "f", Outcome: "dead", Time: driver.Clock.ToTime(), TaskID: "7", BizNo: "order-1",
		Attempts: 3, Error: "timeout", Args: []byte("1"),
	}, decodePayload[model.Completion](t, notifications[0]))
	assert.Equal(t, "trace", notifications[0].Trace)
	assert.Nil(t, decodePayload[model.Completion](t, notifications[1]).Args)
}

func TestPublisherAnnouncesBatchesAndRuns(t *testing.T) {
	driver := newPublisherDriver(t, cycletest.ParseDefinitions(t, "{name: runs, subscribe: [workflow.w.*]}"))
	spec := &model.JobSpec{Callback: new("done")}
	batch := model.Batch{ID: 1, Job: model.JobRef{Name: "j"}, State: model.BatchFailed, Tasks: 2, Succeeded: 1, Dead: 1}
	run := model.Batch{ID: 2, Job: model.JobRef{Workflow: true, Name: "w"}, State: model.BatchCancelled}

	result := driver.PublishEvents(
		cycle.BatchStarted{Batch: batch}, cycle.BatchEnded{Batch: &batch, Spec: spec},
		cycle.BatchEnded{Batch: &run, Spec: spec})

	assert.Equal(t, []string{"batch.j.started", "batch.j.failed", "workflow.w.cancelled"}, listOutboxEvents(t, result))
	require.Equal(t, "callback done, subscription runs", describeTasks(driver))
	assert.Equal(t, batch.Counts(), decodePayload[model.Completion](t, driver.Tasks.GetTask(1)).Tasks)
	assert.Equal(t, "2", decodePayload[model.Completion](t, driver.Tasks.GetTask(2)).RunID)
}

func TestPublisherNumbersEventsConsecutivelyAcrossRestart(t *testing.T) {
	driver := newPublisherDriver(t, cycletest.Definitions{})
	driver.PublishEvents(cycle.BatchStarted{}, cycle.BatchStarted{})
	assert.True(t, driver.RunCycle().Changes.IsEmpty())

	driver.Restart()
	pages := driver.PublishEvents(cycle.BatchStarted{}, cycle.BatchStarted{}).Changes.Events.Created

	require.Len(t, pages, 1)
	assert.Equal(t, []model.EventID{3, 4}, []model.EventID{pages[0].First, pages[0].Last})
	assert.Equal(t, model.Never, driver.NextWakeTime())
}

func TestPublisherReloadsChangedSubscriptions(t *testing.T) {
	definitions := cycletest.Definitions{}
	driver := newPublisherDriver(t, definitions)
	taskEnded := cycle.TaskEnded{Task: &model.Task{Function: "f", State: model.Dead}}
	driver.PublishEvents(taskEnded)

	definitions.ResolveDefinition("new").Declared.Subscribe = []string{"task.f.dead"}
	driver.PublishEvents(cycle.FunctionChanged{Name: "new", SubscriptionsChanged: true}, taskEnded)

	assert.Equal(t, "subscription new", describeTasks(driver))
}
