package ledger

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
)

func TestLayoutIsValidInEveryDialect(t *testing.T) {
	const maxOracleNameBytes = 30
	validateName := func(name string) {
		assert.LessOrEqual(t, len(dialect.NewScratchPrefix().Apply(name)), maxOracleNameBytes, "length of %s", name)
	}
	for _, table := range DescribeLayout().Tables {
		validateName(table.Name)
		for _, index := range table.Indexes {
			validateName(index.Name)
		}
		for _, column := range table.Columns {
			validateName(column.Name)
			name := table.Name + "." + column.Name
			assert.Equal(t, column.Kind == dialect.Characters, column.MaxBytes > 0, "%s has MaxBytes", name)
			assert.False(t, column.NotNull && column.AddedIn > table.AddedIn, "%s is added as NOT NULL", name)
			assert.LessOrEqual(t, max(column.AddedIn, column.RenamedIn, column.WidenedIn), dialect.SchemaVersion, name)
		}
	}
}

func TestQueueIDsHaveTheirStoredValues(t *testing.T) {
	for id, queue := range map[int64]Queue{
		0:     {Function: "f"},
		7:     {Function: "f", Batch: 7},
		-1000: NewKeyedQueue("f", 0),
		-1100: NewKeyedQueue("f", -model.MaxPriority),
		-900:  NewKeyedQueue("f", model.MaxPriority),
	} {
		assert.Equal(t, id, encodeQueueID(queue))
		assert.Equal(t, queue, decodeQueueID("f", id))
	}
}
