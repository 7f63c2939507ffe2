package promises

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

const module = "github.com/baton/baton"

type listedPackage struct {
	ImportPath, Name, Dir, Export string
	GoFiles                       []string
}

// listed has the module's packages and all that they import, compiled.
var listed = sync.OnceValues(func() (map[string]listedPackage, error) {
	list := exec.Command("go", "list", "-deps", "-export", "-json=ImportPath,Name,Dir,Export,GoFiles", module+"/...")
	var said bytes.Buffer
	list.Stderr = &said
	out, err := list.Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w\n%s", err, &said)
	}
	packages := map[string]listedPackage{}
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var pkg listedPackage
		if err := decoder.Decode(&pkg); err != nil {
			return nil, err
		}
		packages[pkg.ImportPath] = pkg
	}
	return packages, nil
})

// source type-checks a package from its files, so its unexported names are there too.
func source(t *testing.T, path string) *types.Package {
	t.Helper()
	return check(t, path, token.NewFileSet(), nil)
}

// check looks into functions only if there is an info to fill.
func check(t *testing.T, path string, positions *token.FileSet, info *types.Info) *types.Package {
	t.Helper()
	packages, err := listed()
	must(t, err)
	dir := packages[path].Dir
	_, _ = os.ReadDir(dir) // So that the test cache notices a new file.
	var files []*ast.File
	for _, name := range packages[path].GoFiles {
		file, err := parser.ParseFile(positions, filepath.Join(dir, name), nil, parser.SkipObjectResolution)
		must(t, err)
		files = append(files, file)
	}
	compiled := func(path string) (io.ReadCloser, error) { return os.Open(packages[path].Export) }
	checker := types.Config{Importer: importer.ForCompiler(positions, "gc", compiled), IgnoreFuncBodies: info == nil}
	pkg, err := checker.Check(path, positions, files, info)
	must(t, err)
	return pkg
}
