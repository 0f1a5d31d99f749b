package callbacks

import (
	"iter"
	"slices"

	"github.com/rondo/rondo/internal/model"
)

// subscriptionIndex maps the name in a subscription pattern, which may be *, to the subscriptions that have it.
type subscriptionIndex map[string][]subscription

// subscription is a subscriber with the other two parts of its pattern, each of which may be *.
type subscription struct{ function, kind, state string }

// newSubscriptionIndex indexes patternsByFunction, whose patterns must be valid.
func newSubscriptionIndex(patternsByFunction iter.Seq2[string, []string]) subscriptionIndex {
	index := subscriptionIndex{}
	for function, patterns := range patternsByFunction {
		for _, pattern := range patterns {
			kind, name, state := model.SplitPattern(pattern)
			index[name] = append(index[name], subscription{function, kind, state})
		}
	}
	return index
}

// findSubscribers returns, without duplicates, the functions with a pattern that matches completion.
func (index subscriptionIndex) findSubscribers(completion *model.Completion) (functions []string) {
	for _, name := range [...]string{completion.Name, "*"} {
		for _, s := range index[name] {
			matches := (s.kind == "*" || s.kind == completion.Kind) && (s.state == "*" || s.state == completion.Outcome)
			if matches && !slices.Contains(functions, s.function) {
				functions = append(functions, s.function)
			}
		}
	}
	return functions
}
