// Package stablehash has hash functions that return the same value in every process and release.
// Routing and jitter depend on that to be repeatable across restarts.
package stablehash

import (
	"hash/fnv"
)

// HashString returns the hash of text.
func HashString(text string) uint64 {
	hasher := fnv.New64a()
	_, _ = hasher.Write([]byte(text)) // hash.Hash.Write never fails
	return HashPair(hasher.Sum64(), 0)
}

// HashPair returns the hash of a and b, with the constants of SplitMix64.
func HashPair(a, b uint64) uint64 {
	x := a + (b+1)*0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
