package panel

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
	everywhere := slices.DeleteFunc(DefaultTable(All("ctrl+]")), func(a Action) bool { return a.Group == Here })
	for _, table := range [][]Action{everywhere, readingActions("ctrl+]")} {
		taken := map[string]string{}
		for _, a := range table {
			if a.Name != "" && !strings.Contains(string(docs), "`"+a.Name+"`") {
				t.Errorf("docs/keys.md lacks the name %s", a.Name)
			}
			for _, key := range slices.Concat(a.Keys, a.Always) {
				if other, clash := taken[key]; clash {
					t.Errorf("%s is both %q and %q", key, other, a.Title)
				}
				if taken[key] = a.Title; !strings.Contains(string(docs), "`"+strings.ReplaceAll(key, "|", `\|`)+"`") {
					t.Errorf("docs/keys.md lacks %s (%s)", key, a.Title)
				}
			}
		}
	}
}
