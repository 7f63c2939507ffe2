package tui

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestEveryKeyHasOneActionAndIsInTheDocs(t *testing.T) {
	docs, err := os.ReadFile("../../../docs/keys.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, table := range [][]action{defaultActions("ctrl+]"), readingActions("ctrl+]")} {
		taken := map[string]string{}
		for _, a := range table {
			if a.name != "" && !strings.Contains(string(docs), "`"+a.name+"`") {
				t.Errorf("docs/keys.md lacks the name %s", a.name)
			}
			for _, key := range slices.Concat(a.keys, a.always) {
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
