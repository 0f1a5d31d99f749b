// Package proptest runs property tests with a fixed seed, so that their results are reproducible.
package proptest

import (
	"flag"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

// Check calls [rapid.Check] with the seed 1 by default. To test other inputs, pass -rapid.seed and -rapid.checks to go
// test.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if err := setDefaultSeed(); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, property)
}

// setDefaultSeed writes the flag only once, because parallel tests read it.
var setDefaultSeed = sync.OnceValue(func() error {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		return seed.Set("1")
	}
	return nil
})
