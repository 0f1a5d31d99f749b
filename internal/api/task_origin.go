package api

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rondo/rondo/internal/model"
)

// maxDisplayedMessages is the number of a batch's messages that the CLI and the console show.
const maxDisplayedMessages = 20

// ListMessageRows returns a table of the first messages of t, for display. The first row has the column titles. note
// is set if messages were left out. Both are empty unless a trigger created t.
func (t Task) ListMessageRows() (rows [][]string, note string) {
	if t.Origin == nil {
		return nil, ""
	}
	messages := t.Origin.Messages
	if len(messages) > maxDisplayedMessages {
		note = fmt.Sprintf("Showing %d of %d messages. `rondo task get %s --json` prints all.",
			maxDisplayedMessages, len(messages), t.ID)
		messages = messages[:maxDisplayedMessages]
	}
	rows = [][]string{{"Subject", "Body", "Sequence", "Headers"}}
	for _, m := range messages {
		rows = append(rows, []string{m.Subject, string(m.Encoding), fmt.Sprint(m.Sequence), formatHeaders(m.Headers)})
	}
	for i := range rows {
		if t.Origin.Stream == "" {
			rows[i] = slices.Delete(rows[i], 2, 3)
		}
	}
	return rows, note
}

func formatHeaders(headers map[string][]string) string {
	var fields []string
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		fields = append(fields, name+": "+strings.Join(headers[name], ", "))
	}
	return model.SanitizeText(strings.Join(fields, "; "))
}
