package profile

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
)

// userDir is where a CLI keeps the user's files: a variable's value, or else a folder in their home.
func userDir(variable, inHome string) string {
	dir := os.Getenv(variable)
	if dir == "" {
		home, _ := os.UserHomeDir()
		dir = filepath.Join(home, inHome)
	}
	dir, _ = filepath.Abs(dir)
	return dir
}

// isHere reports whether dir is the folder that the CLI starts in.
func isHere(dir string) bool {
	there, missing := os.Stat(dir)
	here, err := os.Stat(".")
	return missing == nil && err == nil && os.SameFile(here, there)
}

// beganHere reports whether a saved conversation was begun in the current folder, by the cwd in its file's first JSON value.
func beganHere(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var first struct{ Cwd string }
	return json.NewDecoder(file).Decode(&first) == nil && isHere(first.Cwd)
}

// filesIn returns the paths below dir that match a glob pattern. dir is taken literally.
func filesIn(dir, pattern string) []string {
	escape := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)
	files, _ := filepath.Glob(filepath.Join(escape.Replace(dir), pattern))
	return files
}

// repositoryOf returns the top of the git repository that dir is in, or dir itself if it is in none.
func repositoryOf(dir string) string {
	for top := dir; top != filepath.Dir(top); top = filepath.Dir(top) {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil {
			return top
		}
	}
	return dir
}
