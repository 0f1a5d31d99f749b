package ledger

import (
	"fmt"
	"strings"

	"github.com/rondo/rondo/internal/model"
)

// These are SQL predicates on the state of the task t.
var (
	isQueuedCondition    = buildStateCondition(model.State.IsQueued)
	isLiveCondition      = buildStateCondition(func(s model.State) bool { return !s.IsTerminal() })
	isRetriableCondition = buildStateCondition(func(s model.State) bool {
		return s.IsTerminal() && s != model.Succeeded
	})
	isSucceededCondition = buildStateEquality(model.Succeeded)
)

// isReportCondition selects the tasks that were reported to a scene. The kind is a literal and not a placeholder,
// because otherwise the database could not use the partial index rondo_task_report.
var isReportCondition = fmt.Sprintf("kind = %d", model.RetryTask)

// buildStateCondition returns the predicate that t.state is one of the states for which isMember is true.
// It uses OR, because SQLite builds a temporary index for an IN list on every execution of the statement.
func buildStateCondition(isMember func(model.State) bool) string {
	var terms []string
	for _, state := range model.AllStates {
		if isMember(state) {
			terms = append(terms, buildStateEquality(state))
		}
	}
	return "(" + strings.Join(terms, " OR ") + ")"
}

func buildStateEquality(state model.State) string { return fmt.Sprintf("t.state = %d", state) }
