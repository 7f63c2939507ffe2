package gitrepo

import (
	"hash/maphash"
	"slices"
	"strings"
)

// Patterns is one file of ignore patterns, above those that it overrides. Nil matches nothing.
type Patterns struct {
	outer *Patterns
	// prefix is the folder that the patterns are relative to, with its slash.
	prefix      string
	list        []pattern
	fingerprint Fingerprint
}

// A Fingerprint is the same for the same rules, within one process.
type Fingerprint uint64

var seed = maphash.MakeSeed()

func fingerprintOf[T comparable](parts T) Fingerprint {
	return Fingerprint(maphash.Comparable(seed, parts))
}

// Fingerprint covers the patterns that p overrides too.
func (p *Patterns) Fingerprint() Fingerprint {
	if p == nil {
		return 0
	}
	return p.fingerprint
}

type pattern struct {
	glob                          glob
	negated, anchored, folderOnly bool
}

// With returns p, overridden by the lines of a file in the folder prefix.
func (p *Patterns) With(prefix, text string) *Patterns {
	added := &Patterns{outer: p, prefix: prefix}
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		line = trimSpaces(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"))
		if line == "" || line[0] == '#' {
			continue
		}
		var next pattern
		line, next.negated = strings.CutPrefix(line, "!")
		line, next.folderOnly = strings.CutSuffix(line, "/")
		next.anchored = strings.Contains(line, "/")
		next.glob = compile(strings.TrimPrefix(line, "/"))
		added.list = append(added.list, next)
	}
	if len(added.list) == 0 {
		return p
	}
	added.fingerprint = fingerprintOf(struct {
		outer        Fingerprint
		prefix, text string
	}{p.Fingerprint(), prefix, text})
	return added
}

// trimSpaces drops the spaces at the end of a line, but for one that a backslash keeps.
func trimSpaces(line string) string {
	trimmed := strings.TrimRight(line, " ")
	backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`))
	if backslashes%2 == 1 && len(trimmed) < len(line) {
		return trimmed + " "
	}
	return trimmed
}

// Match reports whether the last pattern that matches a path excludes it. It does not
// look at the folders above the path.
func (p *Patterns) Match(path string, isDir, ignoreCase bool) bool {
	name := path[strings.LastIndexByte(path, '/')+1:]
	for ; p != nil; p = p.outer {
		var names []string
		for _, candidate := range slices.Backward(p.list) {
			matched := false
			switch {
			case candidate.folderOnly && !isDir:
			case candidate.anchored:
				if names == nil {
					names = strings.Split(path[len(p.prefix):], "/")
				}
				matched = candidate.glob.match(names, ignoreCase)
			default:
				matched = candidate.glob.matchName(name, ignoreCase)
			}
			if matched {
				return !candidate.negated
			}
		}
	}
	return false
}
