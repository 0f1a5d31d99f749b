package model_test

import (
	"strings"
	"testing"

	"github.com/rondo/rondo/internal/model"
)

func TestFindNearestReturnsOnlySimilarCandidates(t *testing.T) {
	for _, c := range []struct{ name, candidates, expected string }{
		{"SendInvoice", "charge send-invoice send", "send-invoice"},
		{"max_attempts", "maxAttempts maxBatches", "maxAttempts"},
		{"attempts", "maxAttempts args", "maxAttempts"},
		{"pya", "pay ship", "pay"},
		{"timout", "timezone timeout", "timeout"},
		{"ROUND", "lfu lru random round-robin", "round-robin"},
		{"CONSISTENT_HASH", "id-hash consistent-hash", "consistent-hash"},
		{"每日对帐", "每周备份 每日对账", "每日对账"},
		{"timeout", "input name after job", ""},
		{"ROUND", "lfu lru random", ""},
		{"schedule", "selector shards", ""},
		{"Rondo-Timeout", "Rondo-Run-At Rondo-Key Rondo-Delay", ""},
		{"a", "b", ""},
		{"", "at", ""},
	} {
		if actual := model.FindNearest(c.name, strings.Fields(c.candidates)); actual != c.expected {
			t.Errorf("%q among %s: actual %q, expected %q", c.name, c.candidates, actual, c.expected)
		}
	}
}
