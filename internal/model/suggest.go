package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// FindNearest returns the candidate of which name is most likely a misspelling or a prefix, or "" if none is similar.
// It ignores case and separators, and allows one edit per four characters, up to three edits.
func FindNearest(name string, candidates []string) (nearest string) {
	const maxEdits, minPrefixLength = 3, 4
	foldedName := foldName(name[:min(len(name), MaxTextBytes)])
	bestRank := maxEdits + 2
	for _, candidate := range candidates {
		foldedCandidate := foldName(candidate)
		rank, limit := bestRank, min(maxEdits, (max(len(foldedName), len(foldedCandidate))+1)/4)
		if len(foldedName) >= minPrefixLength && len(foldedCandidate) > len(foldedName) &&
			slices.Equal(foldedCandidate[:len(foldedName)], foldedName) {
			rank = maxEdits + 1
		}
		if max(len(foldedName)-len(foldedCandidate), len(foldedCandidate)-len(foldedName)) <= limit {
			if edits := countEdits(foldedName, foldedCandidate); edits <= limit {
				rank = edits
			}
		}
		if rank < bestRank {
			nearest, bestRank = candidate, rank
		}
	}
	return nearest
}

// SuggestNearest returns the end of a sentence about an unknown name: ": did you mean ...?" if [FindNearest] finds a
// candidate, and otherwise ".".
func SuggestNearest(name string, candidates []string) string {
	if nearest := FindNearest(name, candidates); nearest != "" {
		return fmt.Sprintf(": did you mean %q?", nearest)
	}
	return "."
}

func foldName(name string) []rune {
	return slices.DeleteFunc([]rune(strings.ToLower(name)), func(r rune) bool { return strings.ContainsRune("-_. ", r) })
}

// countEdits returns the Levenshtein distance, except that a single swap of adjacent characters counts as one edit.
func countEdits(a, b []rune) int {
	edits := levenshtein.ComputeDistance(string(a), string(b))
	for i := 1; edits == 2 && len(a) == len(b) && i < len(a); i++ {
		if a[i-1] != b[i-1] && a[i-1] == b[i] && a[i] == b[i-1] {
			return 1
		}
	}
	return edits
}
