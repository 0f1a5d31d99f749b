package functions

import (
	"maps"

	"github.com/rondo/rondo/internal/model"
)

// Route sets the strategy that selects the worker for each task. name is queue, round-robin, random, consistent-hash,
// lru, lfu, id-hash, first, last, deal, or a custom route configured on the node.
//
// The default, queue, selects any worker with a free slot. With every other strategy, a task waits for its selected
// worker even while other workers are idle.
func Route(name string) Setting { return Setting{func(s *model.Settings) { s.Route = &name }} }

// Selector restricts tasks to the workers whose [Labels] include all of labels. By default, any worker that handles the
// function is eligible.
func Selector(labels map[string]string) Setting {
	return Setting{func(s *model.Settings) { s.Selector = maps.Clone(labels) }}
}

// Labels sets the worker's labels, which a [Selector] matches.
func Labels(labels map[string]string) WorkerOption {
	return func(o *workerOptions) { o.labels = maps.Clone(labels) }
}

// WorkerName sets the prefix of [Worker.ID]. The default is the host name. The routes first and last order workers by
// ID.
func WorkerName(name string) WorkerOption { return func(o *workerOptions) { o.name = name } }

// RoutingKey sets the key that the consistent-hash [Route] hashes, so that tasks with the same key run on the same
// worker. It is both a [SubmitOption] and a [JobOption]. The default is the job's name or, without a job, the task ID.
func RoutingKey(key string) interface {
	SubmitOption
	JobOption
} {
	return routingKey(key)
}

type routingKey string

func (k routingKey) applyToSubmit(o *model.SubmitOptions) { o.RoutingKey = string(k) }

func (k routingKey) applyToJob(s *model.JobSpec) { s.RoutingKey = string(k) }

func (k routingKey) applyToChild(o *childOptions) { k.applyToSubmit(&o.submit) }
