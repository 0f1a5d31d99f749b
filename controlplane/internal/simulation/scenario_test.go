package simulation

import (
	"slices"
	"time"

	"github.com/rondo/rondo/internal/journal"
	"github.com/rondo/rondo/internal/model"
)

// Each function keeps its type of flow control throughout a run. Only the values of its settings change.
const (
	plainFunction       = "plain"
	keyedFunction       = "keyed"
	orderedFunction     = "ordered"
	debouncedFunction   = "debounced"
	sceneFunction       = "scene"
	secondSceneFunction = "other.сцена"
	// Clients do not submit to these functions. They run jobs and steps, map children, callbacks and messages.
	jobFunction      = "part"
	childFunction    = "child"
	callbackFunction = "callback"
	messageFunction  = "message"

	firstJob, secondJob = "first", "对账.second"
	workflowJob         = "flow"
)

// scenario holds the parameters that a seed fixes for its run. Each scenario enables only a subset of the features and
// faults, so that those interact often.
type scenario struct {
	functions, jobs []string
	// blocking is keyed by job name. callbacksEnabled and eventsEnabled apply to every definition that supports them.
	blocking                        map[string]model.Blocking
	callbacksEnabled, eventsEnabled bool
	hasTriggers                     bool
	// endpointFunction, if not empty, is the function that has endpoints and whose executor changes.
	endpointFunction string
	// If hasDurableTasks is set, most handlers run steps of stepKinds, of which compensationPercent can be undone.
	hasDurableTasks     bool
	stepKinds           []journal.StepKind
	compensationPercent int
	// versions is empty if the workers have none. undecodablePercent is the probability for each attempt.
	versions           []string
	undecodablePercent int

	// actionCount is the number of random actions (fault, operator commands or new work) in runWithFaults.
	actionCount                                      int
	maxActionInterval, maxHandlerTime, maxCommitTime time.Duration
	prefetchBytes, maxResidentRuns                   int
	retention                                        time.Duration

	// These probabilities apply per message (loss, duplicate, delay), per commit and per attempt.
	lossPercent, duplicatePercent, delayPercent, ledgerFailurePercent, handlerErrorPercent int
	faults, operations                                                                     []func(*simulation)
}

func newScenario(rng randomSource) *scenario {
	s := &scenario{
		blocking: map[string]model.Blocking{}, callbacksEnabled: rng.drawChance(40), eventsEnabled: rng.drawChance(30),
		actionCount:          rng.drawInt(10, 36),
		maxActionInterval:    rng.pickOne(300*time.Millisecond, time.Second, 3*time.Second),
		maxHandlerTime:       rng.pickOne(2*time.Millisecond, 200*time.Millisecond, time.Second, 6*time.Second),
		maxCommitTime:        rng.pickOne(time.Millisecond, 10*time.Millisecond, 100*time.Millisecond),
		prefetchBytes:        rng.pickOne(1, 1500, 1<<20, 1<<20),
		retention:            rng.pickOne(2*time.Second, time.Hour, time.Hour),
		lossPercent:          rng.pickOne(0, 3, 15),
		duplicatePercent:     rng.pickOne(0, 3, 15),
		delayPercent:         rng.pickOne(0, 3, 15),
		ledgerFailurePercent: rng.pickOne(0, 3, 12),
		handlerErrorPercent:  rng.pickOne(0, 20, 50),
		faults:               rng.pickSubset(50, allFaults...),
	}
	if rng.drawChance(2) {
		s.actionCount *= 8
	}
	for len(s.functions)+len(s.jobs) == 0 {
		s.functions = rng.pickSubset(15, plainFunction, keyedFunction, orderedFunction, debouncedFunction, sceneFunction)
		s.jobs = rng.pickSubset(17, firstJob, secondJob, workflowJob)
	}
	if slices.Contains(s.functions, sceneFunction) {
		s.functions = append(s.functions, secondSceneFunction)
	}
	if slices.Contains(s.jobs, workflowJob) && !slices.Contains(s.jobs, firstJob) {
		s.jobs = slices.Insert(s.jobs, 0, firstJob)
	}
	for _, job := range s.jobs {
		s.blocking[job] = rng.pickOne(model.BlockingDiscard, model.BlockingOverwrite, model.BlockingParallel,
			model.BlockingSerial)
	}
	s.operations = rng.pickSubset(60, taskOperations...)
	if len(s.jobs) > 0 {
		s.operations = append(s.operations, rng.pickSubset(60, jobOperations...)...)
	}
	if slices.Contains(s.jobs, workflowJob) {
		s.operations = append(s.operations, (*simulation).signalRandomRun, (*simulation).signalRandomRun)
		s.maxResidentRuns = rng.pickOne(-1, 0, 1)
		s.blocking[workflowJob] = rng.pickOne(s.blocking[workflowJob], model.BlockingParallel) // only those runs are parked
	}
	if s.hasTriggers = rng.drawChance(20); s.hasTriggers {
		s.operations = append(s.operations, rng.pickSubset(70, triggerOperations...)...)
	}
	if rng.drawChance(*durablePercent) {
		s.drawDurableParameters(rng)
	}
	if rng.drawChance(25) {
		if s.endpointFunction = rng.pickOne(s.listWorkerFunctions()...); len(s.jobs) > 0 && rng.drawChance(70) {
			s.endpointFunction = jobFunction
		}
		s.operations = append(s.operations, rng.pickSubset(70, endpointOperations...)...)
	}
	if rng.drawChance(*versionPercent) {
		s.drawVersionParameters(rng)
	}
	return s
}

// listWorkerFunctions returns the names of the functions that every worker handles.
func (s *scenario) listWorkerFunctions() []string {
	names := slices.Clone(s.functions)
	if len(s.jobs) > 0 {
		names = append(names, jobFunction, childFunction)
	}
	if s.callbacksEnabled {
		names = append(names, callbackFunction)
	}
	if s.hasTriggers {
		names = append(names, messageFunction)
	}
	if s.hasDurableTasks {
		names = append(names, invokedFunction)
	}
	return names
}

func (s *scenario) getCallbackSetting() *string {
	if s.callbacksEnabled {
		return new(callbackFunction)
	}
	return nil
}

// hasCallback reports whether a callback follows the terminal state of a task submitted to function.
func (s *scenario) hasCallback(function string) bool {
	return s.callbacksEnabled && slices.Contains(s.functions, function)
}
