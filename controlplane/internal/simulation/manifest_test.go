package simulation

import (
	"maps"
	"slices"
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/retry"
	"github.com/rondo/rondo/schedulers/cron"
)

const (
	second = model.Duration(time.Second)
	// cronExpression fires at each multiple of cronPeriod.
	cronExpression, cronPeriod = "CRON_TZ=Asia/Kathmandu */2 * * * * *", 2 * time.Second
	// stepArgs is the payload that identifies tasks and batches started by a workflow step.
	stepArgs = `"step"`
)

func (sim *simulation) generateManifest() (m model.Manifest) {
	for _, name := range slices.Concat(sim.listWorkerFunctions(), sim.jobs) {
		sim.addDefinition(&m, name)
	}
	return m
}

// addDefinition appends to m a random definition of the named function, scene, job or workflow.
func (sim *simulation) addDefinition(m *model.Manifest, name string) {
	switch name {
	case firstJob, secondJob:
		entry := model.JobEntry{Name: name, JobSpec: sim.generateJobSpec(name)}
		sim.requireNoError(entry.Validate(cron.Validate))
		m.Jobs = append(m.Jobs, entry)
	case workflowJob:
		entry := model.WorkflowEntry{Name: name, WorkflowSpec: workflowGenerator{sim}.generateSpec()}
		sim.requireNoError(entry.Validate(cron.Validate))
		m.Workflows = append(m.Workflows, entry)
	case sceneFunction, secondSceneFunction:
		entry := model.SceneEntry{Name: name, Settings: sim.generateSettings(name)}
		sim.requireNoError(entry.Validate(cron.Validate))
		m.Scenes = append(m.Scenes, entry)
	default:
		entry := model.Declaration{Name: name, Settings: sim.generateSettings(name)}
		sim.requireNoError(entry.Validate(cron.Validate))
		m.Functions = append(m.Functions, entry)
	}
}

func (sim *simulation) generateRoute() *string {
	return sim.pickOptional(25, "round-robin", "first", model.RouteQueue)
}

func (sim *simulation) generateSettings(function string) model.Settings {
	// The second rate is low enough that the engine must persist its rate limit state.
	rates := []model.Rate{{Count: 10, Period: time.Second}, {Count: 1, Period: 1200 * time.Millisecond}}
	s := model.Settings{
		MaxAttempts: new(sim.drawInt(1, 3)), LostReruns: sim.pickOptional(30, 0, 1),
		Backoff: new(retry.Fixed(sim.pickOne(time.Millisecond, 200*time.Millisecond, time.Second))),
		Timeout: sim.pickOptional(25, second/2, 2*second), Lease: sim.pickOptional(85, model.Duration(model.MinLease)),
		Route: sim.generateRoute(), Events: &sim.eventsEnabled,
		Concurrency: sim.pickOptional(35, 1, 2), Priority: sim.pickOptional(20, -1, 1),
	}
	if slices.Contains(sim.functions, function) {
		s.RateLimit, s.Callback = sim.pickOptional(12, rates...), sim.getCallbackSetting()
	}
	if function == sim.endpointFunction {
		s.Executor = new(sim.pickOne(sim.listExecutors()...))
	}
	switch function {
	case jobFunction, childFunction:
		if sim.drawChance(60) {
			break
		}
		fallthrough // key rules also apply to the tasks of jobs and steps
	case keyedFunction:
		s.Key = sim.pickOptional(50, slices.Sorted(maps.Keys(keyExpressions))...)
		if s.Ordered = sim.pickOptional(15, true); s.Ordered == nil {
			s.KeyConcurrency = sim.pickOptional(70, 1, 2)
		}
		if function == keyedFunction {
			s.KeyRateLimit = sim.pickOptional(30, rates...)
		}
	case orderedFunction:
		s.Ordered, s.Key = new(true), sim.pickOptional(50, slices.Sorted(maps.Keys(keyExpressions))...)
	case messageFunction:
		s.Ordered = new(true)
	case debouncedFunction:
		s.Debounce = new(sim.pickOne(second/10, second/2))
	}
	return s
}

func (sim *simulation) generateTrigger() (t model.Trigger) {
	switch sim.IntN(7) {
	case 0, 1:
		t.Every = new(sim.pickOne(second, 3*second))
	case 2:
		t.Cron, t.Dialect = cronExpression, cron.Spring
	case 3:
		t.FixedDelay = new(sim.pickOne(second, 2*second))
	case 4:
		first := sim.getWallTime().Add(sim.drawDuration(-time.Second, 2*time.Second))
		t.At = []model.Time{first, first.Add(time.Second)}[:sim.drawInt(1, 2)]
	}
	return t
}

func (sim *simulation) generateJobSpec(name string) model.JobSpec {
	spec := model.JobSpec{
		Function: jobFunction, Trigger: sim.generateTrigger(), Jitter: sim.pickOptional(15, second/2),
		Blocking: sim.blocking[name], MaxBatches: new(sim.drawInt(2, 3)), Parallelism: sim.pickOptional(30, 1, 2),
		Misfire:  sim.pickOne(model.MisfireFireOnce, model.MisfireSkip, model.MisfireCatchUp),
		Mode:     sim.pickOne(model.ModeCluster, model.ModeBroadcast, model.ModeShard, model.ModeMap, model.ModeMapReduce),
		Callback: sim.getCallbackSetting(),
	}
	if spec.Misfire == model.MisfireCatchUp {
		spec.CatchUp = new(2)
	}
	if spec.Mode != model.ModeBroadcast {
		spec.Route = sim.generateRoute()
	}
	if spec.Mode == model.ModeShard {
		spec.Shards = &model.Shards{Count: sim.drawInt(2, 4)}
	}
	if spec.Mode == model.ModeMapReduce {
		spec.Reduce = childFunction
	}
	return spec
}
