package promises

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/ui"
)

var update = flag.Bool("update", false, "write the listings anew")

// TestMain lets the test binary stand in for baton.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		os.Exit(ui.Main(os.Args[1:]))
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// compare holds lines against a listing. Each line is one promise, and makes sense alone.
func compare(t *testing.T, name string, lines []string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	slices.Sort(lines)
	if lines = slices.Compact(lines); *update {
		must(t, os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o644))
	}
	data, err := os.ReadFile(path)
	must(t, err)
	promised := strings.Split(strings.TrimSuffix(string(data), "\n"), "\n")
	for _, line := range promised {
		if !slices.Contains(lines, line) {
			t.Errorf("broken: %s", line)
		}
	}
	for _, line := range lines {
		if !slices.Contains(promised, line) {
			t.Errorf("new:    %s", line)
		}
	}
	if t.Failed() {
		t.Logf("if that is meant, renew %s with: go test ./ui/internal/promises -update", path)
	}
}
