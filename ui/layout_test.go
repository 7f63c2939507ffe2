package ui_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/baton/baton"

// mayImport is which top-level folders each may import. "" is the main package.
var mayImport = map[string][]string{
	"":        {"ui"},
	"ui":      {"ui", "agents", "sandbox", "config", "assets"},
	"agents":  {"agents", "sandbox", "config", "assets"},
	"sandbox": {"sandbox", "config", "assets"},
	"config":  {"config"},
	"assets":  {"assets"},
	"docs":    {"agents", "sandbox"},
}

// startsSupervisor is the only code in ui that may do more than use the client.
var startsSupervisor = []string{module + "/ui", module + "/ui/internal/demo"}

func topFolder(pkg string) string {
	folder, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(pkg, module), "/"), "/")
	return folder
}

func TestImportsRunOneWay(t *testing.T) {
	const format = "{{.ImportPath}}\t{{.Dir}}\t" + `{{join .Imports " "}} {{join .TestImports " "}} {{join .XTestImports " "}}`
	out, err := exec.Command("go", "list", "-f", format, module+"/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := 0
	for line := range strings.Lines(string(out)) {
		fields := strings.Split(line, "\t")
		pkg, from := fields[0], topFolder(fields[0])
		packages++
		_, _ = os.ReadDir(fields[1]) // So that the test cache depends on its files.
		for _, imported := range strings.Fields(fields[2]) {
			switch {
			case strings.HasPrefix(imported, module) && !slices.Contains(mayImport[from], topFolder(imported)):
				t.Errorf("%s imports %s: imports run ui → agents → sandbox, with config and assets as leaves", pkg, imported)
			case strings.HasPrefix(imported, "charm.land/") && from != "ui":
				t.Errorf("%s imports %s, which is for ui alone", pkg, imported)
			case imported == module+"/agents/supervisor" && from == "ui" && !slices.Contains(startsSupervisor, pkg):
				t.Errorf("%s imports the supervisor: reach it through agents/control", pkg)
			}
		}
	}
	if packages < len(mayImport) {
		t.Errorf("go list found only %d packages", packages)
	}
}

// Its rules can be tested over random events only for as long as it does no I/O.
func TestATurnsRulesImportNothingThatActs(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", `{{join .Imports " "}}`, module+"/agents/internal/daemon/turn").Output()
	if imports := strings.Fields(string(out)); err != nil || !slices.Equal(imports, []string{"fmt", module + "/agents/control"}) {
		t.Errorf("package turn imports %q, %v", imports, err)
	}
}

func TestNoOtherCodeOrFoldersAtTheTopLevel(t *testing.T) {
	entries, err := os.ReadDir("..")
	if err != nil {
		t.Fatal(err)
	}
	allowed := []string{"main.go", "docs"}
	for _, entry := range entries {
		name := entry.Name()
		_, isLayer := mayImport[name]
		if (entry.IsDir() || strings.HasSuffix(name, ".go")) && !isLayer && !slices.Contains(allowed, name) && name[0] != '.' {
			t.Errorf("%s does not belong at the top level", name)
		}
	}
}
