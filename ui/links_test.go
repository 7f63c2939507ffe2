package ui_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	fencedCode  = regexp.MustCompile("(?ms)^(````.*?^````|```.*?^```)$")
	link        = regexp.MustCompile(`\]\(([^):]*?)(?:#([^)]+))?\)`) // With no colon, so not to the web.
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

// prose returns a page without its code blocks.
func prose(page string) (string, error) {
	text, err := os.ReadFile(page)
	return fencedCode.ReplaceAllString(string(text), ""), err
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(text string) (names []string) {
	for _, found := range heading.FindAllStringSubmatch(text, -1) {
		names = append(names, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-"))
	}
	return names
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	const readme = "../README.md"
	pages, _ := filepath.Glob("../docs/*.md")
	unlisted := slices.Clone(pages)
	for _, page := range append(pages, readme) {
		text, err := prose(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, found := range link.FindAllStringSubmatch(text, -1) {
			target, anchor := page, found[2]
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(page), found[1])
			}
			if page == readme {
				unlisted = slices.DeleteFunc(unlisted, func(other string) bool { return other == target })
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if text, _ := prose(target); anchor != "" && !slices.Contains(anchors(text), anchor) {
				t.Errorf("%s links to %s#%s, which is no heading there", page, target, anchor)
			}
		}
	}
	if len(pages) == 0 || len(unlisted) > 0 {
		t.Errorf("of %d pages, the README does not lead to %q", len(pages), unlisted)
	}
}
