package model

// ChildTaskChunk holds consecutive child payloads that one attempt of a map task has emitted for one function. It is
// staged in the ledger. If the attempt succeeds, the commit that creates the child tasks deletes the chunk; otherwise
// the chunk is deleted without creating them.
type ChildTaskChunk struct {
	Batch  BatchID
	Parent TaskID
	// FirstIndex is the number of children that the attempt emitted before this chunk.
	FirstIndex int
	Function   string
	Payloads   [][]byte
}

// EstimateSize returns the approximate memory, in bytes, of the tasks that the chunk will create.
func (c *ChildTaskChunk) EstimateSize() (size int) {
	for _, payload := range c.Payloads {
		size += new(Task).EstimateSize() + len(payload)
	}
	return size
}
