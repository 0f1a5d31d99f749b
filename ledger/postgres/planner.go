package postgres

// plannerSettings are in force for every statement. With current statistics no statement needs them, which
// TestHotStatementsNeedNoPlannerSettings verifies. They are for a burst of tasks into tables that were almost empty when
// they were last analyzed: a cached plan would scan those tables until autovacuum analyzes them again.
var plannerSettings = map[string]string{
	"plan_cache_mode":   "force_generic_plan",
	"jit":               "off",
	"enable_seqscan":    "off",
	"enable_bitmapscan": "off",
	"enable_sort":       "off",
	"enable_hashjoin":   "off",
	"enable_mergejoin":  "off",
}
