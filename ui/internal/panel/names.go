package panel

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// absolute reads a typed path as a shell in dir would.
func absolute(dir, path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return home + path[1:]
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// nameFrom makes a valid name of a path's last element.
func nameFrom(path, fallback string) string {
	words := strings.FieldsFunc(filepath.Base(path), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	if len(words) == 0 {
		return fallback
	}
	name := []rune(strings.Join(words, "-"))
	return string(name[:min(len(name), 32)])
}

func unique(name string, taken []string) string {
	candidate := name
	for n := 2; slices.Contains(taken, candidate); n++ {
		candidate = fmt.Sprintf("%s-%d", name, n)
	}
	return candidate
}
