package dialect

import "slices"

// History records the format versions that changed a table, a column or an index. Migrations are derived from it.
// The zero History describes an object that has not changed since format 1.
type History struct {
	// AddedIn is the format version that introduced the object. A column or index that was introduced together with
	// its table leaves it 0.
	AddedIn int
	// RenamedIn is the format version that changed the object's name from FormerName.
	RenamedIn  int
	FormerName string
}

// resolveName returns the name that the object has in the given format version. currentName is its latest name.
func (h History) resolveName(currentName string, version int) string {
	if version < h.RenamedIn {
		return h.FormerName
	}
	return currentName
}

// TableDefinition describes a table independently of any database.
type TableDefinition struct {
	Name string
	History
	Columns    []ColumnDefinition
	PrimaryKey []string
	// UniqueKey lists the columns of an additional unique constraint, if the table has one.
	UniqueKey []string
	Indexes   []IndexDefinition
	// HasLargeRows is true if rows typically contain documents, so that they should not be stored in the key's index.
	HasLargeRows bool
}

// ColumnDefinition describes a column of a [TableDefinition].
type ColumnDefinition struct {
	Name string
	History
	Kind Kind
	// NotNull must be false for a column that is added to an existing table.
	NotNull bool
	// MaxBytes is the length of a column of kind [Characters], for the databases that require one.
	MaxBytes int
	// WidenedIn is the format version that last increased MaxBytes, or 0.
	WidenedIn int
}

// IndexDefinition describes a secondary index of a [TableDefinition].
type IndexDefinition struct {
	Name string
	History
	Columns  []string
	IsUnique bool
	// SparseColumn, if set, is the element of Columns that is NULL in the rows that the index omits.
	SparseColumn string
	// Condition, if set, is a SQL predicate that the databases with partial indexes use instead of
	// "SparseColumn IS NOT NULL". Queries must repeat it literally to use the index.
	Condition string
}

// BuildWhereClause returns the WHERE clause of a partial index, with a leading space, or "" for a full index.
func (index IndexDefinition) BuildWhereClause() string {
	switch {
	case index.Condition != "":
		return " WHERE " + index.Condition
	case index.SparseColumn != "":
		return " WHERE " + index.SparseColumn + " IS NOT NULL"
	}
	return ""
}

// HasIntegerKey reports whether the primary key is a single column of kind [Integer].
func (t TableDefinition) HasIntegerKey() bool {
	return len(t.PrimaryKey) == 1 && slices.ContainsFunc(t.Columns, func(column ColumnDefinition) bool {
		return column.Name == t.PrimaryKey[0] && column.Kind == Integer
	})
}

// rewindTo returns the table as it is defined in the given format version: without later columns and indexes, and
// with the names of that version. Columns are in the order that migrations produce: by AddedIn, then as declared.
func (t TableDefinition) rewindTo(version int) TableDefinition {
	past := t
	past.Name, past.Columns, past.Indexes = t.resolveName(t.Name, version), nil, nil
	pastNames := map[string]string{}
	for _, column := range t.Columns {
		if column.AddedIn <= version {
			pastNames[column.Name] = column.resolveName(column.Name, version)
			column.Name = pastNames[column.Name]
			past.Columns = append(past.Columns, column)
		}
	}
	slices.SortStableFunc(past.Columns, func(a, b ColumnDefinition) int { return a.AddedIn - b.AddedIn })

	resolveNames := func(names []string) (resolved []string) {
		for _, name := range names {
			resolved = append(resolved, pastNames[name])
		}
		return resolved
	}
	past.PrimaryKey, past.UniqueKey = resolveNames(t.PrimaryKey), resolveNames(t.UniqueKey)
	for _, index := range t.Indexes {
		if index.AddedIn <= version {
			index.Name = index.resolveName(index.Name, version)
			index.Columns, index.SparseColumn = resolveNames(index.Columns), pastNames[index.SparseColumn]
			past.Indexes = append(past.Indexes, index)
		}
	}
	return past
}
