package simulation

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/workflows"
)

var runSignalNames = []string{"a", "a", "b"}

// workflowGenerator defines the workflow, and sends signals to its runs.
type workflowGenerator struct{ *simulation }

func formatStepName(number int) string { return "s" + strconv.Itoa(number) }

func (g workflowGenerator) generateSpec() model.WorkflowSpec {
	spec := model.WorkflowSpec{
		Steps: g.generateSteps(), Context: []byte("true"), Blocking: g.blocking[workflowJob], MaxRuns: new(g.drawInt(2, 3)),
		Timeout: g.pickOptional(20, second, 4*second), Callback: g.getCallbackSetting(),
	}
	for workflows.ValidateSteps(spec.Steps) != nil { // some failure conditions contradict their position
		spec.Steps = g.generateSteps()
	}
	if g.drawChance(40) {
		spec.Trigger = g.generateTrigger()
	}
	return spec
}

func (g workflowGenerator) generateSteps() []model.Step {
	steps := make([]model.Step, g.drawInt(1, 5))
	for n := range steps {
		s := &steps[n]
		s.Name = formatStepName(n)
		for earlier := range n {
			s.After = append(s.After, g.pickSubset(45, formatStepName(earlier))...)
		}
		if n > 0 && g.drawChance(25) {
			g.addFailureCondition(s, formatStepName(g.IntN(n)))
		}
		if lastIndex := len(steps) - 1; n < lastIndex && g.drawChance(20) {
			s.Decide = []model.Branch{{When: "context", Then: formatStepName(g.drawInt(n+1, lastIndex))},
				{Then: formatStepName(g.drawInt(n+1, lastIndex))}}
			if len(s.After) > 0 && g.drawChance(30) {
				// may force the engine to load the step's results first
				s.Decide[0].When += " && size(steps." + s.After[0] + ".results) >= 0"
			}
		} else {
			g.addAction(s)
		}
	}
	return steps
}

func (g workflowGenerator) addFailureCondition(s *model.Step, earlier string) {
	switch g.IntN(4) {
	case 0:
		s.IfFailed = []string{earlier}
	case 1:
		s.IfTimedOut = []string{earlier}
	default:
		s.IfRun = g.pickOne(model.RunFailed, model.RunFailed, model.RunTimedOut)
	}
}

func (g workflowGenerator) addAction(s *model.Step) {
	s.OnFailure, s.Timeout = g.pickOne(model.StopRun, model.ContinueRun), g.pickOne(0, 0, second/10, second)
	switch n := g.IntN(100); {
	case n < 25:
		s.Signal = g.pickOne(runSignalNames...)
	case n < 35:
		s.Sleep = new(g.pickOne(second/100, second/2, 2*second))
	case n < 40:
		s.SleepUntil = `run.scheduledAt + duration("` + model.Expression(sleepUntilOffset.String()) + `")`
	case n < 60:
		s.Job, s.Args = firstJob, []byte(stepArgs)
	default:
		s.Function, s.Args = jobFunction, []byte(stepArgs)
	}
}

// sleepUntilOffset is how long after the scheduled time of its run a step with SleepUntil wakes.
const sleepUntilOffset = 1500 * time.Millisecond

// signalRandomRun sends a signal to a recent run, or to the run with the idempotent id that triggerJob uses.
func (sim *simulation) signalRandomRun() {
	address := model.RunAddress{Workflow: workflowJob, IdempotentID: "i"}
	if run := sim.pickBatch(func(b *batch) bool { return b.IsRun() && !b.State.IsTerminal() }); run != nil && sim.drawChance(70) {
		address = model.RunAddress{ID: run.ID}
	}
	for range sim.pickOne(1, 1, 2, 3) {
		workflowGenerator{sim}.sendSignal(address, sim.pickOne(runSignalNames...), sim.pickOne("", "", "x", "y"))
	}
}

// sendSignal sends a signal with a unique payload. A large payload is not kept in memory.
func (g workflowGenerator) sendSignal(address model.RunAddress, name, dedupID string) {
	g.submissionCount++
	payload := strconv.Quote(strconv.Itoa(g.submissionCount) + strings.Repeat(".", g.pickOne(0, 0, 1100)))
	g.sendCommand(&engine.SignalRun{Address: address, Signal: model.Signal{Name: name, Payload: []byte(payload), DedupID: dedupID}})
}

// signalWaitingSteps sends a signal to each step that would otherwise wait forever.
func (g workflowGenerator) signalWaitingSteps() {
	for _, run := range g.history.batches {
		if i := slices.IndexFunc(run.steps, func(s model.RunStep) bool {
			return s.State == model.StepWaiting && s.Signal != "" && s.Timeout == 0
		}); i >= 0 {
			g.sendSignal(model.RunAddress{ID: run.ID}, run.steps[i].Signal, "")
		}
	}
}
