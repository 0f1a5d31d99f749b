package dialect

import (
	"crypto/rand"
	"regexp"
	"strconv"
	"strings"
)

// Prefix replaces "rondo_" at the start of the names of a ledger's tables and indexes.
// Statements are written with "rondo_", and the empty Prefix leaves them unchanged.
type Prefix string

// NewScratchPrefix returns a random prefix for temporary tables that no node uses.
// It is 7 bytes longer than "rondo_", so a name of up to 23 bytes stays within Oracle's limit of 30.
func NewScratchPrefix() Prefix { return Prefix("rondo_x" + strings.ToLower(rand.Text()[:5]) + "_") }

// Apply returns statement with the prefix applied to all table and index names.
func (p Prefix) Apply(statement string) string {
	if p == "" {
		return statement
	}
	return strings.ReplaceAll(statement, "rondo_", string(p))
}

// NumberPlaceholders replaces each ? in statement with marker followed by the placeholder's number, starting at 1.
func NumberPlaceholders(statement, marker string) string {
	var text strings.Builder
	for i, part := range strings.Split(statement, "?") {
		if i > 0 {
			text.WriteString(marker + strconv.Itoa(i))
		}
		text.WriteString(part)
	}
	return text.String()
}

var commentPattern = regexp.MustCompile(`(?m)\s*--.*$`)

// SplitScript returns the statements of script without comments and terminators.
// A statement is terminated by a semicolon at the end of a line.
func SplitScript(script string) (statements []string) {
	for statement := range strings.SplitSeq(commentPattern.ReplaceAllString(script, "")+"\n", ";\n") {
		if statement = strings.TrimSpace(statement); statement != "" {
			statements = append(statements, statement)
		}
	}
	return statements
}
