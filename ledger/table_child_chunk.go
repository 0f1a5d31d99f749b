package ledger

import (
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
)

// childChunks stages the payloads that the tasks of a map have emitted, until the engine creates tasks from them.
var childChunks = defineTable(
	dialect.TableDefinition{
		Name: "rondo_child_chunk", RenamedIn: 2, FormerName: "rondo_brood",
		PrimaryKey: []string{"batch_id", "parent_id", "first_no"}, HasLargeRows: true,
	},
	newIntColumn("batch_id", func(c *model.ChildTaskChunk) *model.BatchID { return &c.Batch }),
	newIntColumn("parent_id", func(c *model.ChildTaskChunk) *model.TaskID { return &c.Parent }),
	newIntColumn("first_no", func(c *model.ChildTaskChunk) *int { return &c.FirstIndex }),
	// accepted is inserted as 0, and set to 1 when the parent task succeeds.
	newConstantColumn[model.ChildTaskChunk]("accepted", func(Group) int64 { return 0 }),
	newNameColumn("function_name", func(c *model.ChildTaskChunk) *string { return &c.Function }).notNull(),
	newCustomColumn("child_count", dialect.Integer, returnTrue,
		func(_ Group, c *model.ChildTaskChunk) dialect.Value { return dialect.Int(len(c.Payloads)) }, nil).addedIn(2),
	newPackedColumn("payloads", func(c *model.ChildTaskChunk) *[][]byte { return &c.Payloads },
		packPayloads, unpackPayloads).notNull(),
)

// childChunksByParent updates or deletes all chunks of a parent task.
var childChunksByParent = childChunks.withKey("batch_id", "parent_id")

// ChildChunkChanges are the changes to child task chunks in one commit. They are applied in the order of the fields.
type ChildChunkChanges struct {
	// Staged are new chunks from running parent tasks.
	Staged []*model.ChildTaskChunk
	// Each element of Accepted and Discarded represents all chunks with the same Batch and Parent.
	Accepted, Discarded []*model.ChildTaskChunk
	// Consumed are the chunks whose tasks have been created.
	Consumed []*model.ChildTaskChunk
}

func (c *ChildChunkChanges) countRows() int {
	return len(c.Staged) + len(c.Accepted) + len(c.Discarded) + len(c.Consumed)
}

func (c *ChildChunkChanges) buildWrites(g Group) []dialect.Write {
	if c.countRows() == 0 {
		return nil
	}
	accept := childChunksByParent.buildWrite(dialect.Update, g, c.Accepted)
	accept.Columns = []dialect.Column{{Name: "accepted", Values: []dialect.Value{dialect.Int(1)}}}
	return []dialect.Write{
		childChunks.buildWrite(dialect.Insert, g, c.Staged),
		accept,
		childChunksByParent.buildWrite(dialect.Delete, g, c.Discarded),
		childChunks.buildWrite(dialect.Delete, g, c.Consumed),
	}
}

// readAcceptedChunks returns the first accepted chunks of batch, up to and including the one that reaches maxBytes.
func readAcceptedChunks(
	q dialect.Querier, batch model.BatchID, maxBytes int,
) (chunks []*model.ChildTaskChunk, err error) {
	clause := newQuery("WHERE t.batch_id = ? AND t.accepted = 1 ORDER BY t.batch_id, t.parent_id, t.first_no",
		dialect.Int(batch))
	totalBytes := 0
	err = childChunks.scanRows(q, withStreaming(0, clause), func(chunk *model.ChildTaskChunk) bool {
		chunks, totalBytes = append(chunks, chunk), totalBytes+chunk.EstimateSize()
		return totalBytes < maxBytes
	})
	return chunks, err
}

// ChildChunkSize is a stored [model.ChildTaskChunk] without its payloads.
type ChildChunkSize struct {
	Parent     model.TaskID
	Function   string
	ChildCount int
	IsAccepted bool
}

// readChildChunkSizes returns the sizes of all chunks of unfinished, which are batches.
func readChildChunkSizes(q dialect.Querier, unfinished []*model.Batch) (sizes []ChildChunkSize, err error) {
	for _, b := range unfinished {
		if !b.Mode.IsMap() {
			continue
		}
		query := newQuery("SELECT t.parent_id, t.function_name, t.child_count, t.accepted FROM rondo_child_chunk t "+
			"WHERE t.batch_id = ? ORDER BY t.batch_id, t.parent_id, t.first_no", dialect.Int(b.ID))
		if err := q.Query(query, func(row dialect.Row) bool {
			sizes = append(sizes, ChildChunkSize{model.TaskID(row.Int(0)), row.Text(1), int(row.Int(2)), row.Int(3) == 1})
			return true
		}); err != nil {
			return nil, err
		}
	}
	return sizes, nil
}
