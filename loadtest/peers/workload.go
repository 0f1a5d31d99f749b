package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rondo/rondo/loadtest"
)

// suite is a set of workloads that require the same features. Each suite has its own table.
type suite string

const (
	queueSuite suite = "queue"
	shapeSuite suite = "shapes"
	stepsSuite suite = "steps"
)

// stepsLatencyWorkload is [loadtest.StepsWorkload] with one caller.
const stepsLatencyWorkload = "steps-latency"

// shapes has the variants of the workload single. By default, a system gets 1/taskDivisor of its tasks for that.
var shapes = map[string]struct {
	loadtest.Config
	taskDivisor int
}{
	"fleet-50":    {loadtest.Config{Workers: 50, Concurrency: 4}, 2},
	"fleet-500":   {loadtest.Config{Workers: 500, Concurrency: 4}, 2},
	"payload-4k":  {loadtest.Config{PayloadBytes: 4 << 10}, 4},
	"payload-64k": {loadtest.Config{PayloadBytes: 64 << 10}, 20},
	"http":        {loadtest.Config{Via: "http"}, 2},
}

// isFleet reports whether config prescribes the workers. Otherwise each system uses those with which it is fastest.
func isFleet(config loadtest.Config) bool { return config.Workers > 1 }

func getSuite(workload string) suite {
	if workload == loadtest.StepsWorkload || workload == stepsLatencyWorkload {
		return stepsSuite
	}
	if _, isShape := shapes[workload]; isShape {
		return shapeSuite
	}
	return queueSuite
}

func (s system) supportsWorkload(workload string) bool {
	return slices.Contains(s.suites, getSuite(workload)) &&
		(s.onlyWorkloads == nil || slices.Contains(s.onlyWorkloads, workload))
}

func (s system) buildConfig(workload string) loadtest.Config {
	config := loadtest.Config{Workload: workload, Tasks: s.taskCounts[workload], Executor: s.executor}
	if workload == stepsLatencyWorkload {
		config.Workload, config.Submitters, config.Tasks = loadtest.StepsWorkload, 1, 2000
	}
	if shape, isShape := shapes[workload]; isShape {
		const defaultTaskCount = 100_000
		config = shape.Config
		config.Workload = "single"
		config.Tasks = cmp.Or(s.taskCounts[workload], cmp.Or(s.taskCounts["single"], defaultTaskCount)/shape.taskDivisor)
	}
	if *taskCount != 0 {
		config.Tasks = *taskCount
	}
	return config
}

// validateWorkloads returns an error if a workload is unknown or none of the selected systems supports it.
func validateWorkloads(workloads []string, selected []system) error {
	known := slices.Concat(loadtest.ListWorkloads(), slices.Sorted(maps.Keys(shapes)), []string{stepsLatencyWorkload})
	for _, workload := range workloads {
		if !slices.Contains(known, workload) {
			return fmt.Errorf("unknown workload %q: use one of %s", workload, strings.Join(known, ", "))
		}
		if !slices.ContainsFunc(selected, func(s system) bool { return s.supportsWorkload(workload) }) {
			return fmt.Errorf("none of the systems in -systems supports the workload %s", workload)
		}
	}
	return nil
}
