package ledger

import (
	"maps"
	"slices"
	"strings"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
)

// flowKeyTable stores one integer per flow key.
type flowKeyTable[N ~int64] struct{ *table[flowKeyRow[N]] }

type flowKeyRow[N ~int64] struct {
	// name is the result of encodeFlowKey.
	name  string
	value N
}

// rateLimits stores the state of each flow key that has used part of a slow rate limit. refilled_at is in nanoseconds.
var rateLimits = defineFlowKeyTable(
	dialect.TableDefinition{
		Name: "rondo_rate_limit", RenamedIn: 2, FormerName: "rondo_meter",
		Indexes: []dialect.IndexDefinition{{
			Name: "rondo_rate_limit_refill", RenamedIn: 2, FormerName: "rondo_meter_rested",
			Columns: []string{"group_no", "refilled_at"},
		}},
	},
	newFlowKeyValueColumn[model.RateLimitState]("refilled_at").renamedIn(2, "rested_at"),
)

// debounces stores the id of the newest live task of each debounced flow key.
var debounces = defineFlowKeyTable(
	dialect.TableDefinition{Name: "rondo_debounce"},
	newFlowKeyValueColumn[model.TaskID]("task_id"),
)

// debouncesByTask deletes the row of a flow key only if that still refers to the given task.
var debouncesByTask = debounces.withKey("group_no", "name", "task_id")

func defineFlowKeyTable[N ~int64](definition dialect.TableDefinition, value column[flowKeyRow[N]]) flowKeyTable[N] {
	definition.PrimaryKey = []string{"group_no", "name"}
	return flowKeyTable[N]{defineTable(definition,
		newGroupColumn[flowKeyRow[N]](),
		newTextColumn("name", maxNameBytes+len("/")+maxKeyBytes, func(r *flowKeyRow[N]) *string { return &r.name }).
			widenedIn(2),
		value,
	)}
}

func newFlowKeyValueColumn[N ~int64](name string) column[flowKeyRow[N]] {
	return newIntColumn(name, func(r *flowKeyRow[N]) *N { return &r.value })
}

func encodeFlowKey(key model.FlowKey) string { return key.Function + "/" + key.Key }

// FlowKeyMap maps flow keys to integer values.
type FlowKeyMap[N ~int64] map[model.FlowKey]N

// Set maps key to value, and allocates the map if it is nil.
func (m *FlowKeyMap[N]) Set(key model.FlowKey, value N) {
	if *m == nil {
		*m = FlowKeyMap[N]{}
	}
	(*m)[key] = value
}

// buildWrites returns the statements that store each value of changes, or delete its row if the value is 0.
func (t flowKeyTable[N]) buildWrites(g Group, changes FlowKeyMap[N]) []dialect.Write {
	var deleted, inserted []*flowKeyRow[N]
	for key, value := range changes {
		row := &flowKeyRow[N]{encodeFlowKey(key), value}
		deleted = append(deleted, row)
		if value != 0 {
			inserted = append(inserted, row)
		}
	}
	return []dialect.Write{t.buildWrite(dialect.Delete, g, deleted), t.buildWrite(dialect.Insert, g, inserted)}
}

func (t flowKeyTable[N]) readValues(q dialect.Querier, g Group, keys []model.FlowKey) (FlowKeyMap[N], error) {
	names := mapSlice(keys, encodeFlowKey)
	slices.Sort(names)
	inGroup := newQuery("WHERE t.group_no = ? AND", dialect.Int(g.Number))
	rows, err := t.readRowsIn(q, inGroup, "name", mapSlice(slices.Compact(names), dialect.Text))
	return decodeFlowKeyRows(rows), err
}

func decodeFlowKeyRows[N ~int64](rows []*flowKeyRow[N]) (values FlowKeyMap[N]) {
	for _, row := range rows {
		function, key, _ := strings.Cut(row.name, "/")
		values.Set(model.FlowKey{Function: function, Key: key}, row.value)
	}
	return values
}

func (c *Changes) buildFlowKeyWrites(g Group) []dialect.Write {
	if len(c.Debounced)+len(c.RateLimitStates)+len(c.DebounceEnded) == 0 {
		return nil
	}
	ended := mapSlice(c.DebounceEnded, func(t *model.Task) *flowKeyRow[model.TaskID] {
		return &flowKeyRow[model.TaskID]{encodeFlowKey(t.QualifiedFlowKey()), t.ID}
	})
	writes := slices.Concat(debounces.buildWrites(g, c.Debounced), rateLimits.buildWrites(g, c.RateLimitStates))
	return append(writes, debouncesByTask.buildWrite(dialect.Delete, g, ended))
}

func (r *ReadResult) readFlowControl(q dialect.Querier, g Group, readSet *ReadSet) (err error) {
	if r.KeyedTasks, err = tasks.readByID(q, g, readSet.KeyedTasks); err != nil {
		return err
	}
	if r.RateLimitStates, err = rateLimits.readValues(q, g, readSet.RateLimitStates); err != nil {
		return err
	}
	debouncedIDs, err := debounces.readValues(q, g, readSet.Debounced)
	if err != nil {
		return err
	}
	if r.Debounced, err = tasks.readByID(q, g, slices.Sorted(maps.Values(debouncedIDs))); err != nil {
		return err
	}
	if readSet.RefilledBefore == 0 {
		return nil
	}
	clause := newQuery("WHERE t.group_no = ? AND t.refilled_at < ?",
		dialect.Int(g.Number), dialect.Int(readSet.RefilledBefore))
	rows, err := rateLimits.readRows(q, withLimit(MaxCleanupRows, clause))
	r.RefilledStates = decodeFlowKeyRows(rows)
	return err
}
