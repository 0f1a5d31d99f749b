package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"strings"
)

// labelsFlag is a repeatable flag of name=value pairs, in which each name may occur once.
type labelsFlag map[string]string

// Set parses either one name=value pair, whose value may contain commas, or a CSV record of several pairs.
func (labels labelsFlag) Set(text string) (err error) {
	pairs := []string{strings.Trim(text, `"`)}
	if strings.Count(text, "=") > 1 {
		if pairs, err = csv.NewReader(strings.NewReader(text)).Read(); err != nil {
			return err
		}
	}
	for _, pair := range pairs {
		name, value, found := strings.Cut(pair, "=")
		if !found {
			return errors.New("a label must be written as name=value")
		}
		if _, exists := labels[name]; exists {
			return fmt.Errorf("the label %q is given more than once", name)
		}
		labels[name] = value
	}
	return nil
}

func (labelsFlag) Type() string { return "labels" }

// String returns "", because it is used only to show a default value in the help and the flag has none.
func (labelsFlag) String() string { return "" }
