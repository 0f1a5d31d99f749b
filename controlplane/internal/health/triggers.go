package health

import (
	"time"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

const (
	// failedMessagePeriod is how long a failed message counts as a problem of its trigger.
	failedMessagePeriod = time.Hour
	// maxTriggerLag is the number of unread messages that a busy stream can have while its trigger keeps up.
	maxTriggerLag = 10_000
)

func (f *finder) checkTriggers() {
	for i := range f.Triggers {
		t := &f.Triggers[i]
		status, stream := &t.Status, model.OrZero(t.Status.Stream)
		addProblem := func(severity string, at time.Time, format string, args ...any) {
			f.addProblem(severity, api.TriggerProblem, t.Name, model.FromTime(at), format, args...)
		}
		switch waitingCount := uint64(status.Held) + stream.Lag; {
		case t.Paused && waitingCount > 0:
			addProblem(api.SeverityWarning, time.Time{}, "trigger %s is paused, with %s",
				t.Name, formatCount(waitingCount, "waiting message"))
		case t.Paused:
		case t.State == api.TriggerFailing:
			addProblem(api.SeverityError, stream.ErrorSince, "trigger %s cannot read its stream: %s", t.Name, stream.Error)
		case f.Health.Now.ToTime().Sub(status.LastErrorAt) < failedMessagePeriod:
			addProblem(api.SeverityError, status.LastErrorAt, "a message of trigger %s has failed within the last hour: %s",
				t.Name, model.SummarizeError(status.LastError))
		case stream.Lag > maxTriggerLag:
			addProblem(api.SeverityWarning, time.Time{}, "trigger %s is %d messages behind its stream", t.Name, stream.Lag)
		}
	}
}
