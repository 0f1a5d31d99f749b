package main

import "github.com/rondo/rondo/internal/model"

// durationFlag is a flag value that parses a [model.Duration]: it accepts days and rejects a number without a unit.
type durationFlag struct{ *model.Duration }

func (d durationFlag) Set(text string) error { return d.UnmarshalText([]byte(text)) }
func (durationFlag) Type() string            { return "duration" }

// String formats zero without a unit, so that pflag omits a zero default from the help.
func (d durationFlag) String() string {
	if *d.Duration == 0 {
		return "0"
	}
	return d.Duration.String()
}
