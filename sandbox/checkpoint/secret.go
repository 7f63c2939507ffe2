package checkpoint

import (
	"path"
	"slices"
	"strings"

	"github.com/baton/baton/sandbox/internal/tree"
)

// secretNames are the patterns for files that no diff shows.
var secretNames = slices.Concat(tree.Secrets(), []string{".envrc", "*.env", ".pgpass", ".git-credentials"})

// secretStarts has the first run of plain characters in each of secretNames. Matching is slow, and nearly every path lacks even that.
var secretStarts = func() (starts []string) {
	for _, pattern := range secretNames {
		start := strings.TrimLeft(pattern, "*")
		if end := strings.IndexAny(start, `*?[\`); end >= 0 {
			start = start[:end]
		}
		starts = append(starts, start)
	}
	return starts
}()

// IsSecret reports whether a path has a secret's name, such as .env, or is inside a folder with one. No diff shows such a file.
func IsSecret(at string) bool {
	at = strings.ToLower(at)
	for i, pattern := range secretNames {
		if !strings.Contains(at, secretStarts[i]) {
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

// hideCopiesOfSecrets marks as secret each pair that has the content of a secret among them, as after `cp .env notes`.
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
