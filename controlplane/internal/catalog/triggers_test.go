package catalog_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/controlplane/internal/catalog"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers/cycle"
)

const productionConnection = "connections: [{name: production, url: 'nats://127.0.0.1:1'}]\n"

var (
	workerCaller = model.Caller{Name: "worker", Group: "default", Roles: model.Roles{model.RoleWorker}}
	scopedCaller = model.Caller{
		Name: "scoped", Group: "default", Roles: model.Roles{model.RoleWorker}, Functions: model.FunctionPatterns{"own*"},
	}
	operatorCaller = model.Caller{Name: "operator", Group: "default", Roles: model.Roles{model.RoleOperator}}
)

// declareTrigger declares the trigger t, with fields in YAML flow style.
func (f *fixture) declareTrigger(caller model.Caller, fields string) error {
	_, err := f.applyUpdate("triggers: [{name: t, "+fields+"}]", &catalog.ManifestUpdate{Declare: true, Caller: caller})
	return err
}

func (f *fixture) overrideTrigger(fields string) {
	f.applyOverrides("triggers: [{name: t, " + fields + "}]")
}

func (f *fixture) setTriggerPaused(caller model.Caller, paused bool) (err error) {
	f.RunCycle(func() { _, err = f.catalog.SetTriggerPaused("t", caller, paused) })
	return err
}

func (f *fixture) deleteTrigger(caller model.Caller) (err error) {
	f.RunCycle(func() { _, err = f.catalog.DeleteTrigger("t", caller) })
	return err
}

func TestSnapshotHasEffectiveTriggers(t *testing.T) {
	f := newFixture(t)
	const text = productionConnection + `triggers:
  - {name: review, subject: "orders.*.created", function: review, when: "args.total > 100"}
  - {name: index, connection: production, stream: ORDERS, function: index, batch: {size: 500}}`
	changes := f.applyOverrides(text)

	assert.Len(t, changes.Triggers, 2)
	assert.NotEmpty(t, f.TakeEvents[cycle.CatalogChanged]())
	assert.Equal(t, []model.MessageTrigger{
		{
			Name: "index", Connection: "production", Stream: "ORDERS", Start: "all", Function: "index", Paused: new(false),
			Batch: &model.MessageBatch{Size: new(500), Wait: new(model.Duration(time.Second))},
		},
		{Name: "review", Subject: "orders.*.created", Function: "review", When: "args.total > 100", Paused: new(false)},
	}, f.catalog.TakeSnapshot().Triggers)

	changes = f.applyOverrides(text)
	assert.Empty(t, changes.Triggers)
	assert.Empty(t, changes.Connections)
	assert.Empty(t, f.TakeEvents[cycle.CatalogChanged](), "an unchanged manifest must not restart the triggers")
}

func TestRedeclaredTriggerKeepsOverridesAndPause(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.declareTrigger(workerCaller, "subject: a, function: f, when: declared, batch: {size: 5}"))
	f.overrideTrigger("when: overridden, batch: {wait: 3s}, paused: true")
	require.NoError(t, f.declareTrigger(workerCaller, "subject: b, function: f, when: redeclared, batch: {size: 7}"))

	actual, _ := f.catalog.FindTrigger("t")
	assert.Equal(t, model.MessageTrigger{
		Name: "t", Subject: "b", Function: "f", When: "overridden", Paused: new(true),
		Batch: &model.MessageBatch{Size: new(7), Wait: new(model.Duration(3 * time.Second))},
	}, actual)

	f.overrideTrigger("")
	actual, _ = f.catalog.FindTrigger("t")
	assert.Equal(t, "redeclared", actual.When)
	assert.True(t, *actual.Paused, "an entry without paused must not resume the trigger")
}

func TestInconsistentTriggerIsRejected(t *testing.T) {
	for fields, expected := range map[string]string{
		"subject: a":                          "function: it is missing",
		"function: f":                         "subject: it is missing",
		"function: f, subject: a, start: new": "start: only a trigger with a stream",
		"function: f, subject: a, bizNo: x, batch: {}":  "bizNo: cannot be combined with batch",
		"function: 'channel:ops', subject: a":           "is internal",
		"function: 'publish:-', subject: a":             "is internal",
		"function: f, subject: rondo.default.>":         "is reserved",
		"function: f, subject: rondo-from.>":            "is reserved",
		"function: f, subject: $JS.>":                   "is reserved",
		"function: f, subject: _INBOX.>":                "is reserved",
		"function: f, subject: _R_.x":                   "is reserved",
		"function: f, stream: S, connection: prodution": `did you mean "production"?`,
	} {
		changes, err := newFixture(t).applyUpdate(
			productionConnection+"triggers: [{name: t, "+fields+"}]", new(catalog.ManifestUpdate))
		assert.ErrorIs(t, err, model.Invalid, fields)
		assert.ErrorContains(t, err, expected, fields)
		assert.Empty(t, changes.Connections, "a rejected manifest must store nothing")
	}
	f := newFixture(t)
	f.overrideTrigger("function: f, subject: '>'")
	f.applyOverrides(productionConnection +
		"triggers: [{name: t, function: f, connection: production, stream: S, subject: rondo.x}]")
}

func TestTriggerCountIsLimited(t *testing.T) {
	f := newFixture(t)
	var text strings.Builder
	for i := range model.MaxTriggers {
		fmt.Fprintf(&text, "\n- {name: t%d, subject: a, function: f}", i)
	}
	f.applyOverrides("triggers:" + text.String())
	f.applyOverrides("triggers: [{name: t0, subject: b, function: f}]")
	assert.ErrorIs(t, f.declareTrigger(workerCaller, "subject: a, function: f"), model.TooLarge)
}

func TestDeclaredTriggerReadsOnlyPermittedMessages(t *testing.T) {
	const outside = "connection: production, stream: ORDERS, "
	for name, test := range map[string]struct {
		caller             model.Caller
		override, declared string
		isAllowed          bool
	}{
		"worker, any subject":         {workerCaller, "", "subject: '>', function: f", true},
		"worker, outside stream":      {workerCaller, "", outside + "function: f", false},
		"worker, operator's stream":   {workerCaller, outside + "function: f", outside + "function: f, key: subject", true},
		"worker, wider filter":        {workerCaller, outside + "subject: a, function: f", outside + "function: f", false},
		"worker, earlier start":       {workerCaller, outside + "start: new, function: f", outside + "function: f", false},
		"worker, subject of a stream": {workerCaller, outside + "function: f", "subject: a, function: f", false},
		"operator, outside stream":    {operatorCaller, "", outside + "function: f", true},
		"scope, any subject":          {scopedCaller, "", "subject: a, function: own", false},
		"scope, operator's subject":   {scopedCaller, "subject: a, function: own", "subject: a, function: own", true},
		"scope, wider subject":        {scopedCaller, "subject: a, function: own", "subject: '>', function: own", false},
		"scope, other function":       {scopedCaller, "subject: a, function: own", "subject: a, function: other", false},
		"scope, another's trigger":    {scopedCaller, "subject: a, function: other", "subject: a, function: own", false},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.applyOverrides(productionConnection)
			if test.override != "" {
				f.overrideTrigger(test.override)
			}
			if err := f.declareTrigger(test.caller, test.declared); test.isAllowed {
				assert.NoError(t, err)
			} else {
				assert.ErrorIs(t, err, model.Forbidden)
			}
		})
	}
}

func TestScopedTokenCannotRedirectDeclaredTrigger(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.declareTrigger(workerCaller, "subject: a, function: other"))
	f.overrideTrigger("subject: a")
	assert.ErrorIs(t, f.declareTrigger(scopedCaller, "subject: a, function: own"), model.Forbidden)
	assert.ErrorIs(t, f.declareTrigger(scopedCaller, "subject: a, function: other"), model.Forbidden)
}

func TestUnchangedDeclarationSurvivesOperatorChanges(t *testing.T) {
	const declared = "connection: production, stream: A, function: own"
	f := newFixture(t)
	f.applyOverrides(productionConnection)
	f.overrideTrigger(declared)
	require.NoError(t, f.declareTrigger(scopedCaller, declared))
	f.overrideTrigger("connection: production, stream: B, function: other")
	_, err := f.deleteDefinition(catalog.Deletion{Kind: "connection", Name: "production", Force: true})
	require.NoError(t, err)
	assert.NoError(t, f.declareTrigger(scopedCaller, declared))
}

func TestDeclarerCannotOverruleOperator(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.declareTrigger(workerCaller, "subject: a, function: f"))
	assert.ErrorIs(t, f.setTriggerPaused(scopedCaller, true), model.Forbidden, "it has not declared the trigger")
	require.NoError(t, f.setTriggerPaused(workerCaller, true))
	require.NoError(t, f.setTriggerPaused(workerCaller, false))

	require.NoError(t, f.setTriggerPaused(operatorCaller, true))
	require.NoError(t, f.setTriggerPaused(workerCaller, true))
	assert.ErrorIs(t, f.setTriggerPaused(workerCaller, false), model.Forbidden)
	assert.ErrorIs(t, f.deleteTrigger(workerCaller), model.Forbidden)

	f.overrideTrigger("when: 'true', paused: false")
	assert.ErrorIs(t, f.deleteTrigger(workerCaller), model.Forbidden)
	f.overrideTrigger("")
	require.NoError(t, f.deleteTrigger(workerCaller))
	assert.ErrorIs(t, f.deleteTrigger(operatorCaller), model.NotFound)
}

func TestTriggerPreventsDeletionOfItsFunctionAndConnection(t *testing.T) {
	f := newFixture(t)
	f.applyOverrides(productionConnection + "functions: [{name: f}]")
	f.overrideTrigger("connection: production, stream: S, function: f")
	deletions := []catalog.Deletion{{Kind: "function", Name: "f"}, {Kind: "connection", Name: "production"}}
	for _, deletion := range deletions {
		_, err := f.deleteDefinition(deletion)
		assert.ErrorContains(t, err, "these depend on it: trigger t.")
	}
	require.NoError(t, f.deleteTrigger(operatorCaller))
	for _, deletion := range deletions {
		_, err := f.deleteDefinition(deletion)
		assert.NoError(t, err)
	}
	assert.Empty(t, f.catalog.TakeSnapshot().Connections)
}
