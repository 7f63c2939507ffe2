package workspace

import (
	"context"
	"crypto/sha256"
	"slices"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/internal/tree"
)

// A mergedFile has both sides' changes.
type mergedFile struct {
	tree.Entry
	content []byte
}

// mergeTexts turns the conflicts that merge by line into steps, apart from those at the paths in chosen.
func (m *merge) mergeTexts(ctx context.Context, chosen []string) {
	m.Conflicts = slices.DeleteFunc(m.Conflicts, func(c Conflict) bool {
		if slices.ContainsFunc(chosen, func(at string) bool { return cleanPath(at) == c.Path }) {
			return false
		}
		merged := m.mergeText(ctx, c.Path)
		if merged != nil {
			m.steps = append(m.steps, step{path: c.Path, old: m.onHost[c.Path], new: m.inSandbox[c.Path], merged: merged})
		}
		return merged != nil
	})
}

// mergeText returns nil if the file does not merge, or either side's is no longer the one that was compared.
func (m *merge) mergeText(ctx context.Context, at string) *mergedFile {
	base, ours, theirs := m.baseline[at], m.inSandbox[at], m.onHost[at]
	mode := ours.Mode
	if mode == base.Mode {
		mode = theirs.Mode
	} else if theirs.Mode != base.Mode && theirs.Mode != mode {
		return nil
	}
	baseText, ok := m.bases.read(base)
	if !ok {
		return nil
	}
	ourText, haveOurs := readText(ctx, m.sandbox, ours)
	theirText, haveTheirs := readText(ctx, m.host, theirs)
	if !haveOurs || !haveTheirs {
		return nil
	}
	content, ok := checkpoint.MergeLines(baseText, theirText, ourText)
	if !ok {
		return nil
	}
	return &mergedFile{tree.Entry{Path: at, Mode: mode, Sum: sha256.Sum256(content)}, content}
}

func readText(ctx context.Context, side sandbox.FS, entry tree.Entry) ([]byte, bool) {
	if !mayBeText(entry) {
		return nil, false
	}
	file, err := side.Open(ctx, entry.Path)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	return readAs(entry, file)
}

// mergedFrom returns the sandbox's side of each merged file, which the host does not have.
func (m *merge) mergedFrom() (entries []tree.Entry) {
	for _, s := range m.steps {
		if s.merged != nil {
			entries = append(entries, s.new)
		}
	}
	return entries
}
