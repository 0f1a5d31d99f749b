package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/rondo/rondo/internal/api"
)

func newTriggerDesc(name, help string) *prometheus.Desc {
	return newDesc("trigger_"+name, help, "group", "trigger")
}

var (
	receivedMessagesDesc  = newTriggerDesc("messages_received_total", "Messages that matched the trigger.")
	filteredMessagesDesc  = newTriggerDesc("messages_filtered_total", "Messages for which the filter was false.")
	duplicateMessagesDesc = newTriggerDesc("messages_duplicate_total", "Messages that repeated an idempotent id.")
	failedMessagesDesc    = newTriggerDesc("messages_failed_total", "Messages that became no runnable task or signal.")
	signalsDesc           = newTriggerDesc("signals_total", "Messages that a task has received as a signal.")
	waitingMessagesDesc   = newTriggerDesc("messages_waiting", "Messages stored for an open batch or during a pause.")

	streamLagDesc         = newTriggerDesc("stream_lag", "Messages of the outside stream that have not been read.")
	streamFailingDesc     = newTriggerDesc("stream_failing", "1 while the outside stream cannot be read.")
	discardedMessagesDesc = newTriggerDesc("stream_discarded_total", "Messages that the outside stream dropped unread.")
)

func collectTrigger(out chan<- prometheus.Metric, group string, trigger *api.TriggerDetails) {
	emit := func(desc *prometheus.Desc, kind prometheus.ValueType, value float64) {
		out <- prometheus.MustNewConstMetric(desc, kind, value, group, trigger.Name)
	}
	status := &trigger.Status
	emit(receivedMessagesDesc, prometheus.CounterValue, float64(status.Received))
	emit(filteredMessagesDesc, prometheus.CounterValue, float64(status.Filtered))
	emit(duplicateMessagesDesc, prometheus.CounterValue, float64(status.Duplicates))
	emit(failedMessagesDesc, prometheus.CounterValue, float64(status.Failed))
	emit(signalsDesc, prometheus.CounterValue, float64(status.Signals))
	emit(waitingMessagesDesc, prometheus.GaugeValue, float64(status.Staged+status.Held))
	if status.Stream == nil {
		return
	}
	var failingValue float64
	if trigger.State == api.TriggerFailing {
		failingValue = 1
	}
	emit(streamFailingDesc, prometheus.GaugeValue, failingValue)
	emit(streamLagDesc, prometheus.GaugeValue, float64(status.Stream.Lag))
	emit(discardedMessagesDesc, prometheus.CounterValue, float64(status.Stream.Discarded))
}
