package doccheck

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/internal/testkit/must"
)

// functionPrefixesByFlag maps each pattern flag of `go test` to the name prefixes of the functions that it selects.
var functionPrefixesByFlag = map[string][]string{
	"-run":   {"Test", "Example", "Fuzz"},
	"-skip":  {"Test", "Example", "Fuzz", "Benchmark"},
	"-list":  {"Test", "Example", "Fuzz", "Benchmark"},
	"-bench": {"Benchmark"},
	"-fuzz":  {"Fuzz"},
}

var (
	// shellTokenRegexp matches a comment, a word with its quoted parts, or a command separator.
	shellTokenRegexp = regexp.MustCompile(`#.*|(?:'[^'\n]*'|"[^"\n]*"|\\.|[^\s;&|()])+|[\n;&|()]`)
	// makeVariableRegexp matches a variable assignment in a Makefile.
	makeVariableRegexp = regexp.MustCompile(`(?m)^(\w+) *[:?]?= *(.*)$`)
	// innermostGroupRegexp matches a parenthesized group that contains no other group.
	innermostGroupRegexp = regexp.MustCompile(`\((?:\?:)?([^()]*)\)`)
)

// quotedPattern is the value of one pattern flag, with the package arguments of its command. packages are relative to
// the repository's root.
type quotedPattern struct {
	flag, value string
	packages    []string
}

// listScripts returns the shell text in a file. For Markdown, that is each code block and each code span.
func listScripts(file, content string) []string {
	switch {
	case file == "Makefile":
		for _, match := range makeVariableRegexp.FindAllStringSubmatch(content, -1) {
			content = strings.ReplaceAll(content, "$("+match[1]+")", match[2])
		}
		return []string{strings.ReplaceAll(content, "$$", "$")}
	case path.Ext(file) == ".md":
		prose, scripts := splitMarkdown(content)
		for _, span := range codeSpanRegexp.FindAllString(prose, -1) {
			// A table cell must escape "|", even in a code span.
			scripts = append(scripts, strings.NewReplacer("`", "", "\n", " ", `\|`, "|").Replace(span))
		}
		return scripts
	default:
		return []string{content}
	}
}

// listPatterns returns the patterns of the `go test` commands in script. A `cd` applies until the end of its line.
func listPatterns(script string) []quotedPattern {
	var patterns []quotedPattern
	var words []string
	directory := "."
	for _, word := range shellTokenRegexp.FindAllString(strings.ReplaceAll(script, "\\\n", " ")+"\n", -1) {
		if isOperator := len(word) == 1 && strings.ContainsAny(word, "\n;&|()"); !isOperator {
			words = append(words, strings.NewReplacer(`'`, "", `"`, "").Replace(word))
			continue
		}
		patterns = append(patterns, parseCommand(directory, words)...)
		if word == "\n" {
			directory = "."
		} else if len(words) == 2 && words[0] == "cd" {
			directory = path.Join(directory, words[1])
		}
		words = nil
	}
	return patterns
}

// parseCommand returns the patterns in words, if they form a `go test` command that runs in directory. If words start
// with a pattern flag, as in the code span "-run Name", the pattern applies to all packages.
func parseCommand(directory string, words []string) []quotedPattern {
	var packages []string
	if start := slices.Index(words, "test"); start > 0 && words[start-1] == "go" {
		for _, word := range words[start:] {
			if word == "." || strings.HasPrefix(word, "./") {
				packages = append(packages, path.Join(directory, word))
			}
		}
		if packages == nil {
			packages = []string{directory}
		}
	} else if len(words) > 0 && strings.HasPrefix(words[0], "-") {
		packages = []string{"..."}
	} else {
		return nil
	}
	var patterns []quotedPattern
	for i, word := range words {
		flag, value, hasValue := strings.Cut(word, "=")
		if !hasValue && i+1 < len(words) {
			value = words[i+1]
		}
		// "^$" is the conventional pattern that selects no test.
		if functionPrefixesByFlag[flag] != nil && value != "" && value != "^$" {
			patterns = append(patterns, quotedPattern{flag, value, packages})
		}
	}
	return patterns
}

// expandAlternatives returns one regular expression per alternative of pattern, including those inside groups. It
// removes subtest patterns, because subtest names are only known at run time.
func expandAlternatives(pattern string) []string {
	var alternatives []string
	if group := innermostGroupRegexp.FindStringSubmatchIndex(pattern); group != nil {
		for choice := range strings.SplitSeq(pattern[group[2]:group[3]], "|") {
			alternatives = append(alternatives, expandAlternatives(pattern[:group[0]]+choice+pattern[group[1]:])...)
		}
	} else {
		for alternative := range strings.SplitSeq(pattern, "|") {
			topLevelPattern, _, _ := strings.Cut(alternative, "/")
			alternatives = append(alternatives, topLevelPattern)
		}
	}
	slices.Sort(alternatives)
	return slices.Compact(alternatives)
}

// testFunctionIndex caches the names of the top-level functions in the test files of each package argument.
type testFunctionIndex map[string][]string

func (index testFunctionIndex) listNames(t *testing.T, packageArgument string) []string {
	t.Helper()
	if names, isCached := index[packageArgument]; isCached {
		return names
	}
	directory, isRecursive := strings.CutSuffix(packageArgument, "...")
	directory = path.Clean(directory)
	var names []string
	for _, file := range listFiles(t, directory) {
		if !strings.HasSuffix(file, "_test.go") || !isRecursive && path.Dir(file) != directory {
			continue
		}
		syntax := must.For(t).Get(parser.ParseFile(token.NewFileSet(), file, readFile(t, file), parser.SkipObjectResolution))
		for _, declaration := range syntax.Decls {
			if function, ok := declaration.(*ast.FuncDecl); ok && function.Recv == nil && function.Name.Name != "TestMain" {
				names = append(names, function.Name.Name)
			}
		}
	}
	index[packageArgument] = names
	return names
}

// findUnmatchedAlternatives returns the alternatives of pattern that select no function in its packages.
func (index testFunctionIndex) findUnmatchedAlternatives(t *testing.T, pattern quotedPattern) []string {
	t.Helper()
	var candidates []string
	for _, packageArgument := range pattern.packages {
		for _, name := range index.listNames(t, packageArgument) {
			hasPrefix := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
			if slices.ContainsFunc(functionPrefixesByFlag[pattern.flag], hasPrefix) {
				candidates = append(candidates, name)
			}
		}
	}
	return slices.DeleteFunc(expandAlternatives(pattern.value), func(alternative string) bool {
		return slices.ContainsFunc(candidates, must.For(t).Get(regexp.Compile(alternative)).MatchString)
	})
}

// `go test` succeeds when a pattern matches nothing, so renaming a test can silently disable a quoted command.
func TestQuotedPatternsMatchTests(t *testing.T) {
	index := testFunctionIndex{}
	patternCount := 0
	files := slices.Concat(listMarkdownFiles(t), listFiles(t, "Makefile", ".ci", ".github"))
	for _, file := range slices.Compact(slices.Sorted(slices.Values(files))) {
		for _, script := range listScripts(file, readFile(t, file)) {
			for _, pattern := range listPatterns(script) {
				patternCount++
				for _, alternative := range index.findUnmatchedAlternatives(t, pattern) {
					t.Errorf("%s: %s %q: %q matches no test in %v", file, pattern.flag, pattern.value, alternative, pattern.packages)
				}
			}
		}
	}
	assert.NotZero(t, patternCount, "the number of patterns found")
}

func TestListPatternsParsesEachFileType(t *testing.T) {
	for _, test := range []struct {
		file, content string
		expected      []quotedPattern
	}{
		{"Makefile", "RACE = go test -race\nrace:\n\t$(RACE) -skip 'A$$|B' ./a/... \\\n\t\t./b\n", []quotedPattern{{"-skip", "A$|B", []string{"a/...", "b"}}}},
		{"ci.yml", "- run: go test -v -run=A ./a # it's -run B", []quotedPattern{{"-run", "A", []string{"a"}}}},
		{"script", "cd a && go test -run '^$' -bench A\ngo test ./b -fuzz B | tee log", []quotedPattern{{"-bench", "A", []string{"a"}}, {"-fuzz", "B", []string{"b"}}}},
		{"block.md", "```sh\nrondo apply -run A\ngo test ./a -run \"B\"\n```", []quotedPattern{{"-run", "B", []string{"a"}}}},
		{"span.md", "| `go test ./a\n-run 'A\\|B'` | `-run` | `-run C` |", []quotedPattern{{"-run", "A|B", []string{"a"}}, {"-run", "C", []string{"..."}}}},
	} {
		var actual []quotedPattern
		for _, script := range listScripts(test.file, test.content) {
			actual = append(actual, listPatterns(script)...)
		}
		assert.Equal(t, test.expected, actual, test.file)
	}
}

func TestFindUnmatchedAlternativesChecksEachAlternative(t *testing.T) {
	for _, test := range []struct {
		pattern  quotedPattern
		expected []string
	}{
		{quotedPattern{"-run", "QuotedPatterns/subtest|Absent", []string{"internal/doccheck"}}, []string{"Absent"}},
		{quotedPattern{"-run", "^Test(QuotedPatterns|Absent)", []string{"internal/..."}}, []string{"^TestAbsent"}},
		{quotedPattern{"-run", "QuotedPatterns", []string{"internal"}}, []string{"QuotedPatterns"}},
		{quotedPattern{"-run", "listPatterns", []string{"internal/doccheck"}}, []string{"listPatterns"}},
		{quotedPattern{"-bench", "QuotedPatterns", []string{"internal/doccheck"}}, []string{"QuotedPatterns"}},
	} {
		assert.Equal(t, test.expected, testFunctionIndex{}.findUnmatchedAlternatives(t, test.pattern), "%v", test.pattern)
	}
}
