package loadtest

import (
	"slices"
	"time"
)

// Result holds the measurements of one run.
type Result struct {
	Workload string `json:"workload"`
	// Setting is the parameter varied by a sweep, as name=value.
	Setting string `json:"setting,omitempty"`
	Tasks   int    `json:"tasks"`
	// Seconds is the time from the first submit until the last completion is stored.
	Seconds        float64 `json:"seconds"`
	TasksPerSecond float64 `json:"tasks_per_second"`
	// P50, P99 and Max describe the latency to handler start, measured from the submit or, for a delayed or scheduled
	// task, from its due time. For the fair workload they cover only the probe tasks. For the steps workload they
	// describe the latency from submit to result.
	P50 float64 `json:"p50_ms"`
	P99 float64 `json:"p99_ms"`
	Max float64 `json:"max_ms"`
	// Lost counts acknowledged tasks that never ran, Repeated counts additional executions, and Early counts tasks that
	// started before their due time.
	Lost     int `json:"lost"`
	Repeated int `json:"repeated"`
	Early    int `json:"early"`
	// Utilization is nil unless the system is a [Profiler].
	Utilization *Utilization `json:"time,omitempty"`

	// percentiles holds the 1st to the 100th latency percentile, in milliseconds.
	percentiles []float64
	timeline    []Progress
}

// NewResult computes a Result from the latency of each started task. It sorts latencies in place.
func NewResult(config Config, elapsed time.Duration, latencies []time.Duration, repeated int) Result {
	r := Result{
		Workload: config.Workload, Tasks: config.Tasks, Lost: config.Tasks - len(latencies), Repeated: repeated,
		Seconds: elapsed.Seconds(), TasksPerSecond: float64(len(latencies)) / elapsed.Seconds(),
	}
	r.setPercentiles(latencies)
	r.Early, _ = slices.BinarySearch(latencies, 0)
	return r
}

// DescribeLatency names the interval that P50, P99 and Max measure.
func (r *Result) DescribeLatency() string {
	if r.Workload == StepsWorkload {
		return "latency to result"
	}
	return "latency to handler start"
}

func (r *Result) setPercentiles(latencies []time.Duration) {
	if slices.Sort(latencies); len(latencies) == 0 {
		return
	}
	r.percentiles = make([]float64, 100)
	for i := range r.percentiles {
		r.percentiles[i] = GetPercentileMillis(latencies, i+1)
	}
	r.P50, r.P99, r.Max = r.percentiles[49], r.percentiles[98], r.percentiles[99]
}

// GetPercentileMillis returns a percentile (1 to 100) of sortedLatencies in milliseconds, or 0 if there are none.
func GetPercentileMillis(sortedLatencies []time.Duration, percentile int) float64 {
	if len(sortedLatencies) == 0 {
		return 0
	}
	return toMilliseconds(sortedLatencies[(len(sortedLatencies)*percentile+99)/100-1])
}

func toMilliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1e3 }
