package callbacks_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/callbacks"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/schedulers/cycle"
	"github.com/rondo/rondo/schedulers/cycle/cycletest"
)

type alerterFixture struct {
	*cycletest.Driver
	t       *testing.T
	alerter *callbacks.Alerter
}

// newAlerterFixture returns an alerter with one rule, named r, that has the YAML ruleKeys and the channel ops.
func newAlerterFixture(t *testing.T, ruleKeys string) *alerterFixture {
	f := &alerterFixture{t: t}
	f.Driver = cycletest.NewDriver(t,
		func(state *cycle.State, snapshot *ledger.Snapshot, tasks *cycletest.Tasks) []cycle.Component {
			f.alerter = callbacks.NewAlerter(state, snapshot.Alerts, tasks)
			return []cycle.Component{f.alerter}
		})
	f.setRule(ruleKeys)
	return f
}

func (f *alerterFixture) setRule(ruleKeys string) {
	rule := cycletest.ParseManifest(f.t, "alerts: [{name: r, channels: [ops, ops], "+ruleKeys+"}]").Alerts[0]
	f.RunCycle(func() { f.alerter.SetRule(rule) })
}

func (f *alerterFixture) publishDeadTasks(functions ...string) {
	for _, function := range functions {
		task := &model.Task{ID: 7, Function: function, State: model.Dead}
		f.PublishEvents(cycle.TaskEnded{Task: task, LastError: "timeout"})
	}
}

// receiveMessage runs a cycle at the wake time, and returns the one message that it must send.
func (f *alerterFixture) receiveMessage() model.AlertMessage {
	previousCount := len(f.Tasks.ListTasks())
	f.Clock = f.NextWakeTime()
	require.NotEqual(f.t, model.Never, f.Clock)
	f.RunCycle()
	require.Len(f.t, f.Tasks.ListTasks(), previousCount+1)
	return decodePayload[model.AlertMessage](f.t, f.Tasks.ListTasks()[previousCount])
}

func TestAlerterCoalescesAndThrottlesAcrossRestarts(t *testing.T) {
	f := newAlerterFixture(t, "on: task-dead, throttle: 1m")
	f.publishDeadTasks("a", "a", "b", "c", "d", "e", "f")

	f.Restart()
	first := f.receiveMessage()
	assert.Equal(t, "alert channel:ops", describeTasks(f.Driver))
	assert.Equal(t, cycletest.StartTime.Add(2*time.Second), first.Time)
	assert.Equal(t, 7, first.Count)
	require.Len(t, first.Subjects, 5)
	assert.Equal(t, model.AlertSubject{Name: "a", Count: 2, Detail: "task 7: timeout"}, first.Subjects[0])
	assert.Contains(t, first.Text, "7 tasks are dead")
	assert.Contains(t, first.Text, "and 1 more")

	f.Restart()
	assert.Equal(t, model.Never, f.NextWakeTime())
	f.publishDeadTasks("a")
	second := f.receiveMessage()
	assert.Equal(t, first.Time.Add(time.Minute), second.Time)
	assert.Equal(t, 1, second.Count)
}

func TestAlerterRecordsOnlyMatchingOccurrences(t *testing.T) {
	events := []cycle.Event{
		cycle.TaskEnded{Task: &model.Task{Function: "f", State: model.Dead}},
		cycle.TaskEnded{Task: &model.Task{Function: "g", State: model.Dead}},
		cycle.TaskEnded{Task: &model.Task{Function: "f", State: model.Cancelled}},
		cycle.TaskEnded{Task: &model.Task{Function: "f", State: model.Dead, Kind: model.AlertTask}},
		cycle.BatchEnded{Batch: &model.Batch{Job: model.JobRef{Name: "j"}, State: model.BatchFailed}},
		cycle.BatchEnded{Batch: &model.Batch{Job: model.JobRef{Name: "k"}, State: model.BatchFailed}},
		cycle.BatchEnded{Batch: &model.Batch{Job: model.JobRef{Name: "j"}, State: model.BatchSkipped}},
	}
	for ruleKeys, expectedCount := range map[string]int{
		"on: task-dead": 2, "on: task-dead, function: f": 1, "on: batch-failed": 2, "on: batch-failed, job: j": 1,
	} {
		f := newAlerterFixture(t, ruleKeys)
		f.PublishEvents(events...)
		assert.Equal(t, expectedCount, f.receiveMessage().Count, ruleKeys)
	}
}

func TestAlerterSendsStateRuleAtOnceUnlessSuppressed(t *testing.T) {
	f := newAlerterFixture(t, "on: no-worker, function: f")
	evaluateAndCountMessages := func() int {
		f.RunCycle(func() {
			f.alerter.EvaluateStateRules(func(*model.AlertRule) map[string]string {
				return map[string]string{"f": "no worker", "g": "no worker"}
			})
		})
		return len(f.Tasks.ListTasks())
	}

	f.State.InStartupGracePeriod = true
	assert.Zero(t, evaluateAndCountMessages())
	f.State.InStartupGracePeriod = false
	require.Equal(t, 1, evaluateAndCountMessages())
	assert.Equal(t, []model.AlertSubject{{Name: "f", Count: 1, Detail: "no worker"}},
		decodePayload[model.AlertMessage](t, f.Tasks.GetTask(1)).Subjects)

	f.AdvanceClock(10*time.Minute - time.Second)
	assert.Equal(t, 1, evaluateAndCountMessages(), "within the default throttle")
	f.AdvanceClock(time.Second)
	assert.Equal(t, 2, evaluateAndCountMessages())
}

func TestAlerterDiscardsFindingsOnlyWhenConditionChanges(t *testing.T) {
	f := newAlerterFixture(t, "on: task-dead")
	f.publishDeadTasks("f")
	f.setRule("on: task-dead, throttle: 1h")
	assert.Equal(t, cycletest.StartTime.Add(2*time.Second), f.NextWakeTime())
	f.setRule("on: batch-failed")
	assert.Equal(t, model.Never, f.NextWakeTime())

	f.RunCycle(func() { f.alerter.DeleteRule("r") })
	assert.Len(t, f.TakeEvents[cycle.CatalogChanged](), 4)
	f.Restart()
	assert.Empty(t, f.alerter.ListRules())
}
