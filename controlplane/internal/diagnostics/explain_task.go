package diagnostics

import (
	"fmt"
	"strings"

	"github.com/rondo/rondo/internal/model"
)

// InFlightAttempt is the attempt of a task that occupies a worker's slot.
type InFlightAttempt struct {
	model.Grant
	WorkerID  string
	GrantedAt model.Time
}

// ExplainTask returns the reason why t is in its current state, as a sentence. attempt is nil unless t is in flight.
func (in *Inspector) ExplainTask(t *model.Task, attempt *InFlightAttempt) string {
	reason := in.explainTaskState(t, attempt)
	if last := t.LastAttempt; wasPostponed(t) && !t.State.IsTerminal() {
		firstLine, _, _ := strings.Cut(last.Error, "\n")
		reason += fmt.Sprintf("; attempt %d was postponed: %s", last.Number, firstLine)
	}
	return reason
}

// wasPostponed reports whether the last attempt of t was snoozed with a cause, such as a service that throttles.
func wasPostponed(t *model.Task) bool {
	return t.LastAttempt.Outcome == model.OutcomeSnoozed && t.LastAttempt.Error != ""
}

func (in *Inspector) explainTaskState(t *model.Task, attempt *InFlightAttempt) string {
	switch startTime := t.NextStartTime(); {
	case t.State == model.Expired:
		return "it expired at " + t.EndedAt.FormatRFC3339() + ", before any worker started it"
	case t.State == model.Dead && t.Kind == model.SignalTask:
		return fmt.Sprintf("it stores a signal that was not delivered: %s; `rondo task retry %d` sends it again",
			t.LastAttempt.Error, t.ID)
	case t.State == model.Dead && t.Journal != nil: // its attempt number also counts its waits
		return "it is dead: " + t.LastAttempt.Error
	case t.State == model.Dead:
		return fmt.Sprintf("it is dead after %d attempts: %s", t.LastAttempt.Number, t.LastAttempt.Error)
	case t.State.IsTerminal():
		return fmt.Sprintf("it ended as %s at %s", t.State, t.EndedAt.FormatRFC3339())
	case attempt != nil && attempt.IsCurrent(t):
		return fmt.Sprintf("attempt %d has been running on worker %s since %s",
			attempt.Attempt, attempt.WorkerID, attempt.GrantedAt.FormatRFC3339())
	case t.State == model.Suspended:
		return fmt.Sprintf("it is suspended: `rondo task resume %d` resumes it", t.ID)
	case in.Cycle.IsHalted():
		return in.explainHalt()
	case attempt != nil:
		return fmt.Sprintf("it waits for its cancelled attempt on worker %s to stop", attempt.WorkerID)
	case startTime > in.Cycle.Now && t.State == model.Waiting:
		return "it " + t.DescribeWait()
	case startTime > in.Cycle.Now && t.State == model.Retrying:
		return fmt.Sprintf("it is retried at %s, after the failure: %s", startTime.FormatRFC3339(), t.LastAttempt.Error)
	case startTime > in.Cycle.Now && (t.State != model.Ready || wasPostponed(t)):
		return "it is scheduled for " + startTime.FormatRFC3339()
	case t.Kind == model.PublicationTask && in.Dispatcher.GetFunctionStatus(t.Function).WorkerCount == 0:
		return explainUnreachableBroker(t)
	}
	return in.Dispatcher.ExplainWait(t)
}

func explainUnreachableBroker(t *model.Task) string {
	const reason = "it is published once its broker is reachable"
	if t.LastAttempt.Error == "" {
		return reason + ": the node's log and the oldest pending task of " + t.Function + " have the error"
	}
	return reason + ", after the failure: " + t.LastAttempt.Error
}

func (in *Inspector) explainHalt() string {
	if err := in.Cycle.CheckAcceptsWork(); err != nil {
		return err.Error()
	}
	return "the node is stopping, or was started with --paused"
}
