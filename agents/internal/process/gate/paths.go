package gate

import (
	"path/filepath"
	"slices"
	"strings"
)

// Overlaps reports whether path, once its links are followed, holds one of the folders or lies in one.
func Overlaps(path string, folders []string) bool {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	return slices.ContainsFunc(folders, func(folder string) bool { return within(path, folder) || within(folder, path) })
}

func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

func withinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return within(path, dir) })
}
