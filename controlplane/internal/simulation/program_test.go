package simulation

import (
	"fmt"
	"slices"
	"time"

	"github.com/rondo/rondo/internal/journal"
	"github.com/rondo/rondo/internal/model"
)

const (
	// invokedFunction runs only the children of durable tasks, and has no key rules.
	invokedFunction = "invoked"
	// longSleep is the duration of a sleep that only an operator's run-now or a forward clock step ends.
	longSleep = time.Hour
	// maxChildDepth is the maximum number of ancestors of a child.
	maxChildDepth = 2
)

var taskSignalNames = []string{"approved", "paid"}

// program is the handler of a durable task: a sequence of stages. The steps of one stage run concurrently.
type program [][]*programStep

// programStep is one call in a handler.
type programStep struct {
	name string
	kind journal.StepKind
	// compensation is the name of the step that undoes this one, and undoneStep that of the step that this one undoes.
	compensation, undoneStep string
	// maxAttempts is that of the step's own retry policy, or 0 if it has none.
	maxAttempts int
	// duration is that of a sleep, or the timeout of a wait, where 0 means none.
	duration time.Duration
	// target is the signal of a wait or the function of a child.
	target string
	// isFailureIgnored is set if the handler continues after the step has failed, and isDetached if it does not wait for
	// the child.
	isFailureIgnored, isDetached bool
}

// resolveProgram returns the program of t, which is drawn at the first call. It is empty for a task without steps.
func (sim *simulation) resolveProgram(t *task) program {
	if t.program != nil || !sim.hasDurableTasks {
		return t.program
	}
	t.program = program{}
	if slices.Contains([]string{callbackFunction, messageFunction, sim.endpointFunction}, t.Function) ||
		sim.drawChance(35) {
		return t.program
	}
	for stageIndex := range sim.drawInt(1, 3) {
		var stage []*programStep
		for index := range sim.pickOne(1, 1, 1, 2, 3) {
			stage = append(stage, sim.generateStep(t, fmt.Sprintf("s%d.%d", stageIndex, index)))
		}
		t.program = append(t.program, stage)
	}
	return t.program
}

func (sim *simulation) generateStep(t *task, name string) *programStep {
	step := &programStep{name: name, kind: sim.pickOne(sim.stepKinds...), isFailureIgnored: sim.drawChance(50)}
	if step.kind == journal.ChildStep && sim.history.countAncestors(t) == maxChildDepth {
		step.kind = journal.RunStep
	}
	switch step.kind {
	case journal.SleepStep:
		step.duration = sim.pickOne(0, 5*time.Millisecond, 300*time.Millisecond, time.Second, longSleep)
		return step
	case journal.SignalStep:
		step.target, step.duration = sim.pickOne(taskSignalNames...), sim.pickOne(0, 0, 5*time.Millisecond, time.Second)
		return step
	case journal.ChildStep:
		step.target, step.isDetached = sim.pickOne(sim.listChildFunctions(t.Function)...), sim.drawChance(15)
	default:
		step.maxAttempts = sim.pickOne(0, 0, 2)
	}
	if sim.drawChance(sim.compensationPercent) {
		step.compensation = "undo " + name
	}
	return step
}

// listChildFunctions returns the functions that a task of parentFunction may invoke. A waiting task blocks its ordered
// key, so functions invoke each other in only one direction.
func (s *scenario) listChildFunctions(parentFunction string) []string {
	ranked := []string{plainFunction, debouncedFunction, keyedFunction, orderedFunction, invokedFunction}
	candidates := slices.DeleteFunc(ranked[slices.Index(ranked, parentFunction)+1:], func(name string) bool {
		return !slices.Contains(s.functions, name)
	})
	return append(candidates, invokedFunction)
}

func (h *history) countAncestors(t *task) int {
	if !t.IsInvoked() {
		return 0
	}
	return 1 + h.countAncestors(h.getTask(t.Parent))
}

// drawDurableParameters enables durable tasks in s, with a subset of the kinds of step.
func (s *scenario) drawDurableParameters(rng randomSource) {
	s.hasDurableTasks, s.compensationPercent = true, rng.pickOne(0, 50, 90)
	s.stepKinds = append(rng.pickSubset(60, journal.SleepStep, journal.SignalStep, journal.ChildStep), journal.RunStep)
	s.operations = append(s.operations, (*simulation).sendTaskSignals)
	s.operations = append(s.operations, rng.pickSubset(60,
		(*simulation).sendTaskSignals, (*simulation).applyActionToDurableTask, (*simulation).retryFromStep)...)
}

// pickDurableTask returns a random task, or nil. In most calls, it has a program and isPreferred is true for it.
func (sim *simulation) pickDurableTask(isPreferred func(*task) bool) *task {
	isExcluded := func(t *task) bool { return len(t.program) == 0 || t.deleted || !isPreferred(t) }
	preferred := slices.DeleteFunc(slices.Clone(sim.history.tasks), isExcluded)
	if len(preferred) > 0 && sim.drawChance(75) {
		return sim.pickOne(preferred...)
	}
	return sim.pickRecent(sim.history.tasks)
}

func (sim *simulation) applyActionToDurableTask() {
	if t := sim.pickDurableTask((*task).isLive); t != nil {
		sim.sendTaskAction(sim.pickOne(model.ActionCancel, sim.pickOne(model.AllTaskActions...)), t)
	}
}
