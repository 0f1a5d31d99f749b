package model

import (
	"strings"
)

// maxErrorSummaryBytes bounds the error text in an event, an alert or a batch's reason. The task has the full text.
const maxErrorSummaryBytes = 500

// SummarizeError returns the first line of text, truncated to maxErrorSummaryBytes.
func SummarizeError(text string) string {
	firstLine, _, _ := strings.Cut(text, "\n")
	return TruncateText(firstLine, maxErrorSummaryBytes)
}
