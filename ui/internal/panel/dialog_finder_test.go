package panel

import (
	"fmt"
	"testing"

	tea "charm.land/bubbletea/v2"
)

func manyPaths() []string {
	paths := []string{"a/very/deep/folder/that/is/longer/than/the/rest/Server.go", "odd\n\xffname"}
	for i := range 110_000 {
		paths = append(paths, fmt.Sprintf("src/service%d/internal/verify/handler_%d.go", i%300, i))
	}
	return paths
}

func TestFinderPutsTheNamedFileFirst(t *testing.T) {
	paths := manyPaths()
	f := newFinder(paths)
	for query, want := range map[string]string{"server": paths[0], "oddname": paths[1], "hand 109999": paths[len(paths)-1]} {
		f.Update(tea.KeyPressMsg{Code: 'u', Mod: tea.ModCtrl})
		for _, key := range query {
			f.Update(tea.KeyPressMsg{Code: key, Text: string(key)})
		}
		if got := f.Chosen(); got != want {
			t.Errorf("%q finds %q, want %q", query, got, want)
		}
	}
}

// BenchmarkFinderKey is the worst case: each of 110,000 paths matches.
func BenchmarkFinderKey(b *testing.B) {
	f := newFinder(manyPaths())
	f.Update(tea.PasteMsg{Content: "svhand"})
	keys := []tea.KeyPressMsg{{Code: 'r', Text: "r"}, {Code: tea.KeyBackspace}}
	for i := 0; b.Loop(); i++ {
		f.Update(keys[i%2])
		f.View(testCanvas, 120, 36)
	}
}
