package model_test

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/proptest"
)

func TestFromTimeAndAddRoundUp(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		at := time.Unix(0, rapid.Int64Range(1, 1<<61).Draw(t, "at"))
		d := time.Duration(rapid.Int64Range(0, 1<<60).Draw(t, "d"))
		if roundingError := model.FromTime(at).Add(d).ToTime().Sub(at.Add(d)); roundingError < 0 || roundingError >= 2*time.Microsecond {
			t.Fatalf("rounding error is %v", roundingError)
		}
	})
}
