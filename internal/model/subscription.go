package model

import (
	"cmp"
	"strings"
)

// SplitPattern splits a subscription pattern of the form kind.name.state, in which each part can be *. name is the text
// between the first and the last dot, decoded with [DecodeSubjectName].
func SplitPattern(pattern string) (kind, name, state string) {
	kind, rest, _ := strings.Cut(pattern, ".")
	name, state, _ = strings.CutLast(rest, ".")
	return kind, DecodeSubjectName(name), state
}

func validatePatterns(patterns []string) error {
	if len(patterns) > MaxPatterns {
		return TooLarge.Errorf("there are %d patterns, over the limit of %d", len(patterns), MaxPatterns)
	}
	for _, pattern := range patterns {
		kind, name, state := SplitPattern(pattern)
		if state == "" || name != "*" && ValidateName("", name) != nil {
			return Invalid.Errorf("%.200q is not a pattern: write kind.name.state with * for any, like retry.notify.*; "+
				"* stands for a whole name, not for a part of one", pattern)
		}
		if err := cmp.Or(
			ValidateChoice(kind, []string{"*", "batch", "callback", "retry", "task", "workflow"}),
			ValidateChoice(state, []string{"*", "succeeded", "dead", "cancelled", "expired", "failed", "skipped"}),
		); err != nil {
			return err
		}
	}
	return nil
}
