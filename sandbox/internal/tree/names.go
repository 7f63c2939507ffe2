package tree

import (
	"crypto/rand"
	"strings"
)

// DraftPrefix begins the name of a file that is still being written.
const DraftPrefix = ".baton-"

// DraftName returns a name to write under, and then rename.
func DraftName() string { return DraftPrefix + rand.Text() }

// IsDraft reports whether DraftName could have returned a name.
func IsDraft(name string) bool {
	const randomLength = 26
	return len(name) == len(DraftPrefix)+randomLength && strings.HasPrefix(name, DraftPrefix)
}

// Caches returns the names of folders that are bulky, and can be made again.
func Caches() []string { return []string{"node_modules", "__pycache__", ".venv"} }
