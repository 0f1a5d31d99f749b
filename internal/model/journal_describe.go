package model

import (
	"fmt"
	"strconv"
	"strings"
)

// DescribeWait returns what t, which is in state [Waiting], waits for: "waits for the signal "approval" until ...".
// It uses only the task's row, and so names neither steps nor children.
func (t *Task) DescribeWait() string {
	var causes []string
	j := t.GetJournal()
	if len(j.AwaitedSignals) > 0 {
		causes = append(causes, "the signal "+QuoteNames(j.AwaitedSignals, " or "))
	}
	if j.AwaitedChildCount > 0 {
		causes = append(causes, "its children")
	}
	text := "waits for " + strings.Join(causes, " or ")
	if len(causes) == 0 {
		text = "sleeps"
	}
	if wakeAt := t.NextStartTime(); wakeAt < NoDeadline {
		text += " until " + wakeAt.FormatRFC3339()
	}
	return text
}

// QuoteNames returns the first few of names, quoted and joined by separator, and the number of the others.
func QuoteNames(names []string, separator string) string {
	const maxNames = 5
	var parts []string
	for _, name := range names[:min(len(names), maxNames)] {
		parts = append(parts, strconv.Quote(name))
	}
	if len(names) > maxNames {
		parts = append(parts, fmt.Sprint(len(names)-maxNames, " more"))
	}
	return strings.Join(parts, separator)
}
