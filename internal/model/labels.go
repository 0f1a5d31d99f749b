package model

import (
	"maps"
	"slices"
	"strings"
)

// Labels are the key-value attributes of a worker or a definition. Used as a selector, they match the workers that have
// all of them.
type Labels map[string]string

// Matches reports whether workerLabels contains every name and value in the selector l.
func (l Labels) Matches(workerLabels Labels) bool {
	for name, value := range l {
		if actual, ok := workerLabels[name]; !ok || actual != value {
			return false
		}
	}
	return true
}

// String returns the name=value pairs, sorted by name. Different labels that pass [Labels.Validate] have different
// strings.
func (l Labels) String() string {
	if len(l) == 0 {
		return ""
	}
	pairs := slices.Sorted(maps.Keys(l))
	for i, name := range pairs {
		pairs[i] += "=" + l[name]
	}
	return strings.Join(pairs, ",")
}

// Validate returns an error if l has too many labels, or an invalid name or value.
func (l Labels) Validate() error {
	if len(l) > MaxLabels {
		return TooLarge.Errorf("there are %d labels, over the limit of %d", len(l), MaxLabels)
	}
	for name, value := range l {
		pair := name + value
		if name == "" || max(len(name), len(value)) > MaxNameLength ||
			strings.ContainsAny(pair, "=,") || SanitizeText(pair) != pair {
			return Invalid.Errorf("the label %.100q is invalid: the name must not be empty, and "+
				"the name and the value must be text of up to %d bytes, without = or a comma", name, MaxNameLength)
		}
	}
	return nil
}
