package manifest_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"

	"github.com/rondo/rondo/internal/manifest"
	"github.com/rondo/rondo/internal/model"
)

var seedManifests = []string{
	"group: default\nfunctions:\n  - {name: charge, timeout: 30s, backoff: {fixed: 2s}, rateLimit: 100/s, selector: {zone: eu}}\n",
	"jobs:\n  - &j {name: a, cron: \"30 2 * * *\", timezone: Europe/Berlin, shards: [1, {b: 2}]}\n  - {<<: *j, name: b, paused: no}\n",
	"jobs:\n- name: größe\n  at: 2030-01-31 09:00:00Z\n---\nscenes: [{name: s, backoff: levels, bizNo: args.id}]",
	"jobs:\n- name: j\n  every: 1d # daily\n  args:\n    名前: |\n      two\n      lines\n    n: [1.10, ~, 'x', \"\\t\"]\n",
	"workflows:\n- name: w\n  steps:\n  - {name: a, decide: [{when: context.n > 1, then: b}]}\n  - {name: b, job: j, after: a, input: {n: context.n}}\n",
	"channels: [{name: c, type: slack, url: 'https://example.com/x'}]\nalerts: [{name: a}]",
}

func parseAndFormat(t *testing.T, text []byte) []byte {
	file, err := parseManifest(text)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	formatted, err := manifest.Format(&file.Manifest)
	if err != nil {
		t.Fatalf("%q cannot be formatted: %v", text, err)
	}
	return formatted
}

func FuzzManifestRoundTripInEachEncoding(f *testing.F) {
	for _, seed := range seedManifests {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if _, err := parseManifest(text); err != nil {
			if !errors.Is(err, model.Invalid) && !errors.Is(err, model.TooLarge) || !strings.HasPrefix(err.Error(), "m.yaml:") {
				t.Fatalf("the error lacks a code or the file name: %v", err)
			}
			return
		}
		expected := parseAndFormat(t, text)
		var variants [][]byte
		if len(expected) > 0 { // a manifest of empty lists is formatted as an empty file
			variants = append(variants, expected)
		}
		if utf8.Valid(text) && !bytes.ContainsAny(text, "\r\uFEFF") {
			windows := bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
			utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(windows)
			variants = append(variants, append([]byte("\uFEFF"), windows...), utf16)
		}
		for _, variant := range variants {
			if actual := parseAndFormat(t, variant); !bytes.Equal(actual, expected) {
				t.Fatalf("%q is formatted as\n%s\nexpected\n%s", variant, actual, expected)
			}
		}
	})
}

// The memory limit of parsing depends on this invariant: the parser creates at most two nodes, a key and a value, for
// each character that CountValues counts.
func FuzzCountValuesBoundsNodeCount(f *testing.F) {
	for _, seed := range append(seedManifests, "{a,b,c}", "- - -\n-", "? a\n? b", "[a: b, ? c]") {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var document yaml.Node
		count, err := manifest.CountValues(text)
		if err != nil || yaml.Unmarshal(text, &document) != nil {
			return
		}
		nodes := []*yaml.Node{&document}
		for i := 0; i < len(nodes); i++ {
			nodes = append(nodes, nodes[i].Content...)
		}
		if len(nodes) > 2*count+2 {
			t.Fatalf("%q has %d nodes, and was counted as %d values", text, len(nodes), count)
		}
	})
}
