package checkpoint

import (
	"path"
	"slices"
	"strings"

	"github.com/baton/baton/sandbox/internal/tree"
)

// secretNames are the patterns for files that no diff shows.
var secretNames = slices.Concat(tree.Secrets(), []string{".envrc", "*.env", ".pgpass", ".git-credentials"})

// IsSecret reports whether a path has a secret's name, such as .env, or is inside a folder with one. No diff shows such a file.
func IsSecret(at string) bool {
	at = strings.ToLower(at)
	for _, pattern := range secretNames {
		// Matching is slow, and nearly every path lacks even the pattern's plain start.
		start := strings.TrimLeft(pattern, "*")
		if end := strings.IndexAny(start, `*?[\`); end >= 0 {
			start = start[:end]
		}
		if !strings.Contains(at, start) {
			continue
		}
		for name := range strings.SplitSeq(at, "/") {
			if matched, _ := path.Match(pattern, name); matched {
				return true
			}
		}
	}
	return false
}

func hideCopiesOfSecrets(pairs []pair) {
	secrets := map[sum]bool{}
	for _, p := range pairs {
		for _, side := range []node{p.from, p.to} {
			if p.secret && side.regular() && side.size > 0 {
				secrets[side.sum] = true
			}
		}
	}
	for i, p := range pairs {
		pairs[i].secret = p.secret || (!p.isFolder() && (secrets[p.from.sum] || secrets[p.to.sum]))
	}
}
