package doccheck

import (
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
)

var (
	// linkRegexp matches the destination of an inline link, an image, or a link reference definition.
	linkRegexp = regexp.MustCompile(`(?m)(?:\]\(|^\[[^\]\n]+\]: +)([^)\s]+)`)
	// headingRegexp matches a heading that starts with number signs.
	headingRegexp = regexp.MustCompile(`(?m)^#{1,6} +(.+?) *$`)
	// anchorOmissionRegexp matches the parts of a heading that GitHub omits from its anchor.
	anchorOmissionRegexp = regexp.MustCompile(`\]\([^)]*\)|[^\pL\pM\pN_ -]`)
)

// listLinks returns the destinations of the links outside code.
func listLinks(markdown string) []string {
	prose, _ := splitMarkdown(markdown)
	var links []string
	for _, match := range linkRegexp.FindAllStringSubmatch(codeSpanRegexp.ReplaceAllString(prose, "code"), -1) {
		links = append(links, match[1])
	}
	return links
}

// listAnchors returns the anchors that GitHub generates for the headings. A repeated heading gets a numeric suffix.
func listAnchors(markdown string) []string {
	prose, _ := splitMarkdown(markdown)
	var anchors []string
	for _, match := range headingRegexp.FindAllStringSubmatch(prose, -1) {
		base := strings.ReplaceAll(strings.ToLower(anchorOmissionRegexp.ReplaceAllString(match[1], "")), " ", "-")
		anchor := base
		for suffix := 1; slices.Contains(anchors, anchor); suffix++ {
			anchor = fmt.Sprintf("%s-%d", base, suffix)
		}
		anchors = append(anchors, anchor)
	}
	return anchors
}

// validateLink returns an error if link, which appears in file, is relative and its target or anchor does not exist.
func validateLink(files fs.FS, file, link string) error {
	destination, err := url.Parse(link)
	if err != nil || destination.IsAbs() {
		return err
	}
	target := file
	if destination.Path != "" {
		target = path.Join(path.Dir(file), destination.Path)
	}
	if _, err := fs.Stat(files, target); err != nil || destination.Fragment == "" || path.Ext(target) != ".md" {
		return err
	}
	markdown, err := fs.ReadFile(files, target)
	if err == nil && !slices.Contains(listAnchors(string(markdown)), destination.Fragment) {
		return fmt.Errorf("%s has no heading with the anchor %q", target, destination.Fragment)
	}
	return err
}

func TestRelativeLinksResolve(t *testing.T) {
	linkCount := 0
	for _, file := range listMarkdownFiles(t) {
		for _, link := range listLinks(readFile(t, file)) {
			linkCount++
			if err := validateLink(repository, file, link); err != nil {
				t.Errorf("%s: link %q: %v", file, link, err)
			}
		}
	}
	assert.NotZero(t, linkCount, "the number of links found")
}

func TestListLinksIgnoresCode(t *testing.T) {
	markdown := "[`a`](a.md) ![b](b.png \"title\") `F[T](x)`\n```go\nF[T](y)\n```\n[c]: c.md#d\n"
	assert.Equal(t, []string{"a.md", "b.png", "c.md#d"}, listLinks(markdown))
}

func TestValidateLinkRejectsMissingTargetOrAnchor(t *testing.T) {
	files := fstest.MapFS{
		"README.md": {Data: []byte("# Title\n")},
		"docs/a.md": {Data: []byte("## 1. Use `--flag`, [b](b.md)\n## Same\n## Same\n```sh\n# comment\n```\n")},
	}
	for _, link := range []string{"../README.md#title", "../docs", "#1-use---flag-b", "#same-1", "https://example.com/x#y"} {
		assert.NoError(t, validateLink(files, "docs/a.md", link))
	}
	for _, link := range []string{"README.md", "../README.md#same", "#same-2", "#comment", "#Same"} {
		assert.Error(t, validateLink(files, "docs/a.md", link), link)
	}
}
