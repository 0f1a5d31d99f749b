package simulation

import (
	"math/rand/v2"
	"time"
)

// randomSource is the seeded generator and the only source of randomness in a simulation. Changing the order of draws
// changes the run that each seed produces.
type randomSource struct{ *rand.Rand }

func (r randomSource) drawChance(percent int) bool { return percent > 0 && r.IntN(100) < percent }

// drawInt returns an integer in [low, high].
func (r randomSource) drawInt(low, high int) int { return low + r.IntN(high-low+1) }

// drawDuration returns a duration in [low, high), truncated to the engine's resolution of one microsecond.
func (r randomSource) drawDuration(low, high time.Duration) time.Duration {
	return (low + time.Duration(r.Int64N(int64(high-low)))).Truncate(time.Microsecond)
}

func (r randomSource) pickOne[T any](choices ...T) T { return choices[r.IntN(len(choices))] }

// pickOptional returns a pointer to a random choice with a probability of percent/100, and otherwise nil.
func (r randomSource) pickOptional[T any](percent int, choices ...T) *T {
	if !r.drawChance(percent) {
		return nil
	}
	return new(r.pickOne(choices...))
}

// pickSubset includes each choice independently with a probability of percent/100.
func (r randomSource) pickSubset[T any](percent int, choices ...T) (subset []T) {
	for _, choice := range choices {
		if r.drawChance(percent) {
			subset = append(subset, choice)
		}
	}
	return subset
}

// pickRecent returns a random element of list, biased toward its end, or nil if list is empty.
func (r randomSource) pickRecent[T any](list []*T) *T {
	if len(list) == 0 {
		return nil
	}
	return list[len(list)-1-r.IntN(min(len(list), r.pickOne(2, 6, len(list))))]
}
