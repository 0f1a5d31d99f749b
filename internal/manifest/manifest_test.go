package manifest_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/rondo/rondo/internal/backoff"
	"github.com/rondo/rondo/internal/manifest"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/proptest"
)

func TestParseAcceptsEquivalentEncodings(t *testing.T) {
	const clean = "functions:\n  - {name: a, timeout: 24h}\n  - {name: b, timeout: 24h}\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	day := model.Settings{Timeout: new(model.Duration(24 * time.Hour))}
	expected := &model.Manifest{Functions: []model.Declaration{{Name: "a", Settings: day}, {Name: "b", Settings: day}}}
	for name, text := range map[string]string{
		"clean":        clean,
		"BOM and CRLF": "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":       utf16,
		"JSON":         `{"functions": [{"name": "a", "timeout": "1d"}, {"name": "b", "timeout": "1440m"}]}`,
		"merges":       "# größe\n\nfunctions:\n  - &a {name: a, timeout: 1d}\n  - {<<: *a, name: b, lease: }",
		"tabs":         "{\n\t\"functions\": [\n\t\t{name: a, timeout:\t1d},\n\t\t{name: b, timeout: 1d}]}",
		"fractions":    "functions: [{name: a, timeout: 0.5d12h}, {<<: [{timeout: 1d}, {timeout: 1s}], name: b}]",
		"documents":    "---\nfunctions: [{name: a, timeout: 1d}]\n---\nfunctions: [{name: b, timeout: 1d}]\n---\n",
	} {
		if actual, err := parseManifest([]byte(text)); err != nil || !reflect.DeepEqual(&actual.Manifest, expected) {
			t.Errorf("%s: %+v, %v", name, actual, err)
		}
	}
}

func TestParseErrorIncludesFileLineAndField(t *testing.T) {
	for entry, expected := range map[string]string{
		"name: a\n    timeout: 30":                    "m.yaml:3: functions[0].timeout: duration 30 has no unit: write 30s",
		"name: a\n    maxAttempts: 2.5":               `m.yaml:3: functions[0].maxAttempts: "2.5" is not a whole number`,
		"name: a\n    lease: 1s":                      "m.yaml:3: functions[0].lease: must be from 3s",
		"name: a\n    backoff: 2s":                    "m.yaml:3: functions[0].backoff: expected keys and values, with keys from: cron",
		"name: a\n    backoff: {jitter: 0.1}":         "m.yaml:3: functions[0].backoff: set exactly one of",
		"name: a\n    max_attempts: 2":                `m.yaml:3: functions[0]: unknown key "max_attempts": did you mean "maxAttempts"`,
		"name: a\n    timeout: 1s\n    timeout: 2s":   `m.yaml:4: functions[0]: the key "timeout" is already set on line 3`,
		"name: a\n  - name: a":                        `m.yaml:3: functions: "a" is already defined on line 2`,
		"timeout: 1s":                                 "m.yaml:2: functions[0].name: the function name is empty",
		"name: [a]":                                   "m.yaml:2: functions[0].name: expected a single value",
		"name: a\n\ttimeout: 1s":                      "m.yaml:3: found a tab character that violates indentation; indent with spaces",
		"name: a\ngroup: one\n---\ngroup: two":        `m.yaml:5: group: a file is for one group`,
		"name: a\n#" + strings.Repeat("long ", 1<<22): "over the limit",
	} {
		if _, err := parseManifest([]byte("functions:\n  - " + entry)); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("actual %v\nexpected %s", err, expected)
		}
	}
}

func TestUnknownKeyErrorListsExactlyTheValidKeys(t *testing.T) {
	getErrorText := func(list, key, value string) string {
		_, err := parseManifest(fmt.Appendf(nil, "%s: [{name: a, %s: %s}]", list, key, value))
		return fmt.Sprint(err)
	}
	suggestedKeys := map[string][]string{}
	for _, list := range []string{"functions", "scenes", "jobs"} {
		_, keys, _ := strings.Cut(getErrorText(list, "unknown", "1"), "The keys here are: ")
		suggestedKeys[list] = strings.Split(keys, ", ")
	}
	inapplicablePattern := regexp.MustCompile(`only a (function|scene|workflow)( [^w]|,|:)|unknown key`)
	for list, keys := range suggestedKeys {
		for _, key := range slices.Concat(suggestedKeys["scenes"], suggestedKeys["jobs"], []string{"steps"}) {
			// One of these values has the key's type, so that decoding succeeds and validation can reject the key.
			isRejected := slices.ContainsFunc([]string{"0", "true", "[]", "{}"}, func(value string) bool {
				return inapplicablePattern.MatchString(getErrorText(list, key, value))
			})
			if isRejected == slices.Contains(keys, key) {
				t.Errorf("%s: isRejected is %v for %s, and the hint has %s", list, isRejected, key, keys)
			}
		}
	}
}

func TestParseRejectsAmbiguousTextWithAdvice(t *testing.T) {
	for line, expected := range map[string]string{
		"cron: */5 * * * *":        `in quotes, like cron: "*/5 * * * *"`,
		"cron: @daily":             "put a value that starts with * or @ in quotes",
		"cron: “0 2 * * *”":        `typographic quotes: write straight ones (")`,
		"args: {to: “Ada”}":        "typographic quotes",
		"cron:\u00a0'0 2 * * *'":   "no-break space",
		"\u00a0\u00a0every: 1d":    "no-break space",
		"every:1d":                 "put a space after the colon",
		"args: {amount:1}":         "put a space after the colon",
		"maxAttempts: 010":         "leading 0 as octal: remove it",
		`maxAttempts: "5"`:         "written without quotes",
		"paused: maybe":            "is not true or false",
		"routingKey: !env REGION":  "the tag !env is not supported",
		`args: "\ud83d\ude00"`:     "write the character itself",
		"args: {a: 1, a: 2}":       `the key "a" is already set on line 3`,
		"args: gr\xf6\xdfe":        "save the file as UTF-8",
		"args: &a {<<: *a}":        "merges are nested more than",
		"timezone: Europe//Berlin": "use an IANA name",
	} {
		_, err := parseManifest([]byte("jobs:\n  - name: j\n    " + line + "\n    function: f\n"))
		if err == nil || !strings.HasPrefix(err.Error(), "m.yaml:3: ") || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: actual %v\nexpected %s", line, err, expected)
		}
	}
}

func TestFormatRoundTripsFunctions(t *testing.T) {
	duration := rapid.Map(rapid.Int64Range(int64(model.MinLease), int64(24*time.Hour)), func(n int64) model.Duration {
		return model.Duration(n)
	})
	name := rapid.OneOf(rapid.StringMatching(`[a-zA-Z0-9][a-zA-Z0-9_:-]{0,6}`), rapid.SampledFrom([]string{"null", "true", "1e3", "0x1f", "a:"}))
	function := rapid.Custom(func(t *rapid.T) model.Declaration {
		d := model.Declaration{Name: name.Draw(t, "name"),
			Timeout: rapid.Ptr(duration, true).Draw(t, "timeout"), Lease: rapid.Ptr(duration, true).Draw(t, "lease"),
			LostReruns: rapid.Ptr(rapid.IntRange(0, 1e9), true).Draw(t, "lostReruns")}
		if d.Lease != nil {
			d.Backoff = &backoff.Backoff{Fixed: d.Lease, Jitter: rapid.Float64Range(0, 1).Draw(t, "jitter")}
		}
		return d
	})
	proptest.Check(t, func(t *rapid.T) {
		functions := rapid.SliceOfNDistinct(function, 1, 5, func(d model.Declaration) string { return d.Name })
		expected := &model.Manifest{Group: name.Draw(t, "group"), Functions: functions.Draw(t, "functions")}
		text, err := manifest.Format(expected)
		if err != nil {
			t.Fatal(err)
		}
		if actual, err := parseManifest(text); err != nil || !reflect.DeepEqual(&actual.Manifest, expected) {
			t.Fatalf("%s\nwas parsed as %+v, %v", text, actual, err)
		}
	})
}

func TestParsePreservesKeyOrderAndDigitsOfArgs(t *testing.T) {
	for text, expected := range map[string]string{
		`{z: 123456789012345678901234, a: [1.10, "2", ~, True, no, 2030-01-31, <&>]}`: `{"z":123456789012345678901234,"a":[1.10,"2",null,true,"no","2030-01-31","<&>"]}`,
		`[&b {x: 1}, {y: 2, <<: *b}, {}, []]`:                                         `[{"x":1},{"y":2,"x":1},{},[]]`,
		`{zip: 01234}`:                                                                "m.yaml:1: jobs[0].args: 01234 is ambiguous",
		`{名前: größe 😀, on: off, ~: "“x”", b: „so“ gesagt}`:                            `{"名前":"größe 😀","on":"off","~":"“x”","b":"„so“ gesagt"}`,
		`&a [*a]`: "nested more than",
	} {
		m, err := parseManifest([]byte("jobs: [{name: j, at: 2030-01-31T09:00:00+01:00, args: " + text + "}]"))
		if err != nil && !strings.Contains(err.Error(), expected) || err == nil && string(m.Jobs[0].Args) != expected {
			t.Errorf("%s: actual %+v, %v", text, m, err)
		}
	}
}

func TestFormatRoundTripsArgs(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"<<", "1e400", "null", "~", "010", " \n x", "2030-01-31", "“x”", "\u00a0"}))
	proptest.Check(t, func(t *rapid.T) {
		expected := rapid.MapOf(text, rapid.SliceOfN(text, 0, 3)).Draw(t, "args")
		args, _ := json.Marshal(expected)
		exported, err := manifest.Format(&model.Manifest{Jobs: []model.JobEntry{{Name: "j", Args: args}}})
		if err != nil {
			t.Fatal(err)
		}
		var actual map[string][]string
		if m, err := parseManifest(exported); err != nil || json.Unmarshal(m.Jobs[0].Args, &actual) != nil || !reflect.DeepEqual(actual, expected) {
			t.Fatalf("%s\nwas parsed as %q, %v", exported, actual, err)
		}
	})
}

// parseManifest parses data as the file m.yaml. It accepts any cron fields: package cron tests their validation.
func parseManifest(data []byte) (*manifest.File, error) {
	return manifest.Parse("m.yaml", data, acceptCron)
}

func acceptCron(string, model.CronDialect) error { return nil }
