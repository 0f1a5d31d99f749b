package ledger

import (
	"strings"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
)

// Jobs and workflows share a name column. The stored name of a workflow has a prefix that no job name can have.
const (
	// workflowPrefix sorts after the job names that start with an ASCII character, and before all others.
	workflowPrefix = "~"
	// afterWorkflowNames sorts after every stored workflow name, and before the non-ASCII job names.
	afterWorkflowNames = "\x7f"
)

func encodeJobRef(ref model.JobRef) dialect.Value {
	if ref.Workflow {
		return dialect.Text(workflowPrefix + ref.Name)
	}
	return dialect.Text(ref.Name)
}

// DecodeJobRef returns the job or workflow that a value of rondo_job.name or rondo_batch.job_name refers to.
func DecodeJobRef(stored string) (ref model.JobRef) {
	ref.Name, ref.Workflow = strings.CutPrefix(stored, workflowPrefix)
	return ref
}

// newJobRefColumn stores a reference to a job or a workflow.
func newJobRefColumn[T any](name string, field func(*T) *model.JobRef) column[T] {
	return column[T]{
		Name: name, Kind: dialect.Characters, NotNull: true, MaxBytes: len(workflowPrefix) + maxNameBytes, WidenedIn: 2,
		encode: func(_ Group, rows []*T) []dialect.Value { return encodeField(rows, field, encodeJobRef) },
		decode: func(v *T, row dialect.Row, i int) { *field(v) = DecodeJobRef(row.Text(i)) },
	}
}

// selectJobsFrom returns the clause that selects, in name order, the group's jobs or its workflows, starting at from.
func selectJobsFrom(g Group, from model.JobRef) dialect.Select {
	if from.Workflow {
		return newQuery("WHERE t.group_no = ? AND t.name >= ? AND t.name < ? ORDER BY t.name",
			dialect.Int(g.Number), encodeJobRef(from), dialect.Text(afterWorkflowNames))
	}
	from.Name = max(from.Name, " ") // no name sorts before a space, and empty text would be NULL
	return newQuery("WHERE t.group_no = ? AND t.name >= ? AND SUBSTR(t.name, 1, 1) <> ? ORDER BY t.name",
		dialect.Int(g.Number), encodeJobRef(from), dialect.Text(workflowPrefix))
}
