package model_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/internal/model"
)

func TestValidateListsChoicesOfMissingField(t *testing.T) {
	assert.ErrorContains(t, model.AlertRule{Name: "a"}.Validate(), "on: it is missing: use one of batch-failed, task-dead")
	assert.ErrorContains(t, model.Channel{Name: "c"}.Validate(), "type: it is missing: use one of webhook, slack")
}

func TestValidateChoiceListsChoicesWithoutSuggestion(t *testing.T) {
	const expected = `"FAILOVER" is unknown. The choices are: first, last`
	if err := model.ValidateChoice("FAILOVER", []string{"first", "last"}); err == nil || err.Error() != expected {
		t.Errorf("actual %v, expected %s", err, expected)
	}
}
