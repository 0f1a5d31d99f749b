package commandworker

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/rondo/rondo/cmd/rondo/internal/jsonl"
	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/model"
)

// childTask is one line of the file at $RONDO_CHILDREN.
type childTask struct {
	Function string          `json:"function"`
	Payload  json.RawMessage `json:"payload"`
}

func emitChildren(ctx context.Context, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	parentFunction := functions.TaskInfo(ctx).Function
	for line, err := range jsonl.ReadLines(file, model.MaxPayloadBytes) {
		if err != nil {
			return fmt.Errorf("read RONDO_CHILDREN: %w", err)
		}
		var child childTask
		decoder := json.NewDecoder(bytes.NewReader(line.Value))
		decoder.DisallowUnknownFields()
		if err := cmp.Or(line.Err, decoder.Decode(&child)); err != nil {
			return functions.Permanent(
				fmt.Errorf(`line %d of RONDO_CHILDREN must have the form {"function": "count", "payload": 1}: %w`, line.Number,
					err))
		}
		function := functions.Define[json.RawMessage, functions.Nothing](cmp.Or(child.Function, parentFunction))
		if err := function.Emit(ctx, child.Payload); err != nil {
			return err
		}
	}
	return nil
}
