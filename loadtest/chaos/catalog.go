package chaos

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/retry"
)

// input is the payload of every task and controls the handler's behaviour.
type input struct {
	// Serial numbers the submissions from 1. Nonce is a random value that the handler copies to its result.
	Serial int    `json:"serial"`
	Nonce  uint32 `json:"nonce"`
	// FailedAttempts is the highest attempt number for which the handler returns an error.
	FailedAttempts int           `json:"failedAttempts,omitempty"`
	Sleep          time.Duration `json:"sleep,omitempty"`
	// BarrierSize, if positive, blocks the handler until that many tasks of its function have started, which requires that
	// many slots.
	BarrierSize int `json:"barrierSize,omitempty"`
}

func (in input) encodePayload() []byte {
	data, _ := json.Marshal(in) // a struct of numbers cannot fail to encode
	return data
}

// output is the result of every task. It is unique to one handler call.
type output struct {
	Nonce     uint32     `json:"nonce"`
	Attempt   int        `json:"attempt"`
	StartedAt model.Time `json:"startedAt"`
	EndedAt   model.Time `json:"endedAt"`
}

const (
	maxAttempts  = 3
	backoffDelay = 50 * time.Millisecond
	// lostReruns is high enough that injected faults never make a task dead, so each task has one correct final state.
	lostReruns = 1000
	// failAlways is the FailedAttempts value of a task that must become dead.
	failAlways = 1 << 30
	// concurrencyLimit is the maximum number of concurrent tasks of limitedFunction.
	concurrencyLimit = 4
	shardCount       = 3
	// minJobInterval is the shortest job interval. All other intervals are multiples of it.
	minJobInterval = 100 * time.Millisecond

	sceneName = "scene"
)

// buildSettings returns extra plus the shared settings.
func buildSettings(extra ...functions.Setting) []functions.Setting {
	return append(extra, functions.Lease(model.MinLease), functions.LostReruns(lostReruns),
		functions.MaxAttempts(maxAttempts), functions.Backoff(retry.Fixed(backoffDelay)))
}

type function = functions.Function[input, output]

var (
	plainFunction   = functions.Define[input, output]("plain", buildSettings()...)
	slowFunction    = functions.Define[input, output]("slow", buildSettings()...)
	keyedFunction   = functions.Define[input, output]("keyed", buildSettings()...)
	limitedFunction = functions.Define[input, output]("limited",
		buildSettings(functions.MaxConcurrent(concurrencyLimit))...)
	orderedFunction = functions.Define[input, output]("ordered", buildSettings(functions.Ordered())...)
	// Clients do not submit to these functions. Rondo creates their tasks.
	jobFunction      = functions.Define[input, output]("fired", buildSettings()...)
	stepFunction     = functions.Define[input, output]("stepped", buildSettings()...)
	callbackFunction = functions.Define[functions.Ended[input], output]("callback", buildSettings()...)
	streamedFunction = functions.Define[input, output]("streamed", buildSettings()...)
	batchedFunction  = functions.Define[[]input, output]("batched", buildSettings()...)
)

// isJobFunction reports whether every task of the function name belongs to a batch.
func isJobFunction(name string) bool {
	return slices.ContainsFunc(schedules, func(s schedule) bool { return s.function == name })
}

func defineScene(handler func(context.Context, input) (output, error)) *functions.Scene[input, output] {
	var options []functions.SceneOption
	for _, s := range buildSettings(functions.Callback(callbackFunction.Name())) {
		options = append(options, s)
	}
	return functions.DefineScene(sceneName, handler, options...)
}

// schedule is a job or workflow that fires at a fixed interval.
type schedule struct {
	ref model.JobRef
	// function is empty for a workflow.
	function string
	interval time.Duration
	options  []functions.JobOption
	// batchSize is the number of tasks per batch, or 0 for a broadcast job or a workflow.
	batchSize int
}

var (
	parallelBlocking = functions.Blocking(functions.Parallel)
	schedules        = []schedule{
		{
			ref: model.JobRef{Name: "cluster"}, function: jobFunction.Name(), interval: minJobInterval, batchSize: 1,
			options: []functions.JobOption{parallelBlocking, functions.CatchUp(1000), functions.MaxBatches(1000)},
		},
		{
			ref: model.JobRef{Name: "shard"}, function: jobFunction.Name(), interval: 2 * minJobInterval, batchSize: shardCount,
			options: []functions.JobOption{functions.Shards(shardCount), functions.SkipMissed()},
		},
		{
			ref: model.JobRef{Name: "broadcast"}, function: jobFunction.Name(), interval: 5 * minJobInterval,
			options: []functions.JobOption{parallelBlocking, functions.Broadcast()},
		},
		{
			ref: model.JobRef{Name: "pulled-shard"}, function: pulledJobFunction, interval: 3 * minJobInterval,
			batchSize: shardCount, options: []functions.JobOption{parallelBlocking, functions.Shards(shardCount)},
		},
		{
			ref: model.JobRef{Name: "pulled-broadcast"}, function: pulledJobFunction, interval: 3 * minJobInterval,
			options: []functions.JobOption{parallelBlocking, functions.Broadcast()},
		},
		{
			ref: model.JobRef{Name: "requested-shard"}, function: requestedJobFunction, interval: 3 * minJobInterval,
			batchSize: shardCount, options: []functions.JobOption{parallelBlocking, functions.Shards(shardCount)},
		},
		{
			ref: model.JobRef{Name: "flow", Workflow: true}, interval: 3 * minJobInterval,
			options: []functions.JobOption{parallelBlocking},
		},
	}

	shortInput    = input{Sleep: 5 * time.Millisecond}
	stepJob       = jobFunction.Job("step", parallelBlocking, functions.Shards(shardCount)).WithArgs(shortInput)
	workflowSteps = []functions.Step{
		stepFunction.Step("first"), stepJob.Step("second").After("first"), stepFunction.Step("third").After("second"),
	}
)

func declareSchedules(ctx context.Context, client *functions.Client) error {
	declarations := []functions.Declarable{stepJob}
	for _, s := range schedules {
		options := append([]functions.JobOption{functions.Every(s.interval)}, s.options...)
		if s.ref.Workflow {
			workflow := functions.DefineWorkflow[input](s.ref.Name, workflowSteps, options...).WithContext(shortInput)
			declarations = append(declarations, workflow)
		} else {
			job := functions.Define[input, output](s.function).Job(s.ref.Name, options...).WithArgs(shortInput)
			declarations = append(declarations, job)
		}
	}
	return client.Declare(ctx, declarations...)
}
