package simulation

import (
	"fmt"

	"github.com/rondo/rondo/internal/model"
)

// keyExpressions maps each CEL key expression used by the simulation to an equivalent Go function. The function returns
// "" for a payload on which the expression fails.
var keyExpressions = map[string]func(payload []byte) string{
	`"x"`: func([]byte) string { return "x" },
	`args.n % 2 == 0 ? "x" : "y"`: func(payload []byte) string {
		var n int
		if _, err := fmt.Sscanf(string(payload), submittedPrefix+"%d}", &n); err != nil {
			return ""
		}
		return []string{"x", "y"}[n%2]
	},
}

// checkKey verifies that the granted task t has the flow key that the current settings of its function produce.
func (ic invariantChecker) checkKey(t *task) {
	source, expected := ic.history.getPolicy(t.Function).KeySource, t.explicitKey
	if expected == "" && source.Expression != "" {
		expected = keyExpressions[source.Expression](t.Payload)
	}
	if expected == "" && source.Required {
		expected = model.NoKey
	}
	if t.FlowKey != expected {
		ic.failf("keys: task %d was granted with key %q, expected %q", t.ID, t.FlowKey, expected)
	}
	if t.Batch != 0 && t.FlowKey != "" {
		ic.coverage["batch task with key"]++
	}
}
