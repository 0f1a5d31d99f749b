package oracle

import (
	"strings"

	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/ledger/dialect"
)

// Oracle has no partial indexes, but omits the rows in which all indexed columns are NULL. A sparse index with several
// columns therefore uses virtual columns, which are NULL in the rows that it must omit.
var virtualColumns = map[string]string{
	"rondo_batch.fired_for": formatVirtualColumn("fired_job", "job_id", "fired_for"),
	// owner_token is the first column of format 2, which also introduces these two.
	"rondo_task.owner_token": formatVirtualColumn("expiry_group", "group_no", "expires_at") + ",\n  " +
		formatVirtualColumn("expiry_id", "id", "expires_at"),
	"rondo_task.journal_state": formatVirtualColumn("child_id", "id", "parent_id"),
}

func formatVirtualColumn(name, sourceColumn, sparseColumn string) string {
	return name + " NUMBER(19) GENERATED ALWAYS AS " +
		"(CASE WHEN " + sparseColumn + " IS NOT NULL THEN " + sourceColumn + " END)"
}

const expiryIndexKey = "(expiry_group, expires_at, expiry_id)"

// replaceExpiryIndex migrates the index of format 1, which has only the column expires_at.
const replaceExpiryIndex = "DROP INDEX " + ledger.TaskExpiryIndex + ";\n" +
	"CREATE INDEX " + ledger.TaskExpiryIndex + " ON rondo_task " + expiryIndexKey + ";"

// columnReplacers makes a condition use the virtual columns of an index, by the name of that index.
var columnReplacers = map[string]*strings.Replacer{
	ledger.TaskExpiryIndex: strings.NewReplacer("t.group_no", "t.expiry_group", "t.id", "t.expiry_id"),
	ledger.TaskParentIndex: strings.NewReplacer("t.id", "t.child_id"),
}

func formatIndexKey(_ dialect.TableDefinition, index dialect.IndexDefinition) string {
	switch {
	case index.Name == "rondo_batch_firing":
		return "(fired_for, fired_job)"
	case index.Name == ledger.TaskExpiryIndex:
		return expiryIndexKey
	case index.Name == ledger.TaskParentIndex:
		return "(parent_id, child_id)"
	case index.SparseColumn != "":
		return "(" + index.SparseColumn + ")"
	}
	return dialect.FormatColumnList(index.Columns)
}

// adaptToIndexes returns the SQL of query in the form in which Oracle scans an index for it. The hint is for statistics
// that were gathered while a table was almost empty, which is the normal state of a queue.
func adaptToIndexes(query dialect.Select) string {
	text := query.SQL
	if replacer := columnReplacers[query.SparseIndex]; replacer != nil {
		selection, condition, _ := strings.Cut(text, " WHERE ")
		text = selection + " WHERE " + replacer.Replace(condition)
	}
	if selection, found := strings.CutPrefix(text, "SELECT t."); found {
		return "SELECT /*+ INDEX(t) */ t." + selection
	}
	return text
}
