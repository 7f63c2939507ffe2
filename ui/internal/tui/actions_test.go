package tui

import (
	"os"
	"strings"
	"testing"
)

func TestEveryKeyHasOneActionAndIsInTheDocs(t *testing.T) {
	docs, err := os.ReadFile("../../../docs/keys.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, table := range [][]action{actions("ctrl+]"), readingActions("ctrl+]")} {
		taken := map[string]string{}
		for _, a := range table {
			for _, key := range a.keys {
				if other, clash := taken[key]; clash {
					t.Errorf("%s is both %q and %q", key, other, a.title)
				}
				if taken[key] = a.title; !strings.Contains(string(docs), "`"+strings.ReplaceAll(key, "|", `\|`)+"`") {
					t.Errorf("docs/keys.md lacks %s (%s)", key, a.title)
				}
			}
		}
	}
}
