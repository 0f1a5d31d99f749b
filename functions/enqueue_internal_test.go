package functions

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/internal/model"
)

// The test fails for a new submit option until the inbox has a column for it.
func TestInboxInsertHasColumnForEachSubmitOption(t *testing.T) {
	buildInsert := func(s *model.Submission) string {
		due, expires := s.ResolveTimes(0)
		statement, _ := buildInboxInsert(placeholdersByDatabase[SQLite], "default", s, due, expires)
		return statement
	}
	for field := range reflect.TypeOf(model.Submission{}.SubmitFields).Fields() {
		if field.Tag.Get("reportOnly") != "" {
			continue
		}
		var s model.Submission
		if value := reflect.ValueOf(&s.SubmitFields).Elem().FieldByIndex(field.Index); value.CanInt() {
			value.SetInt(1_000_000)
		} else {
			value.SetString("x")
		}
		assert.NotEqual(t, buildInsert(new(model.Submission)), buildInsert(&s), field.Name)
	}
}
