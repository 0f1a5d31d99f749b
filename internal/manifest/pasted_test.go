package manifest_test

import (
	"reflect"
	"strings"
	"testing"
)

const cleanManifest = "jobs:\n  - name: j\n    every: 1d\n    args: |\n      ```\n      a\u00a0b\n"

func TestParseIgnoresFenceAndLineEnds(t *testing.T) {
	expected, err := parseManifest([]byte(cleanManifest))
	if err != nil {
		t.Fatal(err)
	}
	fenced := "\n```yaml\n" + cleanManifest + "```\n\n"
	for _, text := range []string{
		fenced, "~~~\n" + cleanManifest + "~~~", "\uFEFF" + strings.ReplaceAll(fenced, "\n", "\r\n"),
		strings.ReplaceAll(fenced, "\n", "\r"), "````yml title=\"a\"\n" + cleanManifest + "````",
	} {
		if actual, err := parseManifest([]byte(text)); err != nil || !reflect.DeepEqual(actual.Manifest, expected.Manifest) {
			t.Errorf("%q: actual %+v, %v", text, actual, err)
		}
	}
}

func TestParseReportsFencesAndLookalikes(t *testing.T) {
	const job = "jobs:\n  - name: j\n"
	for text, expected := range map[string]string{
		"Try this:\n```yaml\n" + job + "```\n":                   "m.yaml:2: this is a Markdown fence",
		"```yaml\n" + job:                                        "m.yaml:1: this is a Markdown fence",
		"```\n" + job + "```\n```\n" + job + "```":               "m.yaml:4: this is a Markdown fence",
		"```yaml\n" + job + "    every: 5\n```":                  "m.yaml:4: jobs[0].every: duration 5 has no unit",
		"jobs:\u00a0\n  - name: j\n":                             "m.yaml:1: the line has a no-break space",
		"jobs:\n  - name:\u00a0j\n    every:\u00a01d\n":          "m.yaml:2: the line has a no-break space",
		"jobs:\n\u00a0\u00a0-\u00a0name: j\n":                    "m.yaml:2: the line has a no-break space",
		job + "    every\u00a0: 1d\n":                            "m.yaml:3: the line has a no-break space",
		job + "    function: f\u00a0\n":                          "m.yaml:3: the line has a no-break space",
		job + "    args: {city\u202f: x}\n":                      "m.yaml:3: the line has a no-break space",
		job + "    args:\n      zip-code:\u00a0x\n":              "m.yaml:4: the line has a no-break space",
		job + "    every:\u30001d\n":                             "m.yaml:3: the line has an ideographic space",
		job + "    \u200bevery: 1d\n":                            "m.yaml:3: the line has a zero-width character (U+200B)",
		job + "    every：1d\n":                                   "m.yaml:3: the line has a fullwidth colon",
		job + "    args: 说明：a\u00a0b\n    every: 5 # a\u00a0b\n": "m.yaml:4: jobs[0].every: duration 5 has no unit",
	} {
		if _, err := parseManifest([]byte(text)); err == nil || !strings.HasPrefix(err.Error(), expected) {
			t.Errorf("%q: actual %v, expected %s", text, err, expected)
		}
	}
}
