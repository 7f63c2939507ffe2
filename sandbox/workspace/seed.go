package workspace

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/tree"
)

// DefaultExcludes returns the names that are neither seeded nor flushed unless
// Options.Excludes says otherwise: what is bulky, and what is secret.
func DefaultExcludes() []string {
	return slices.Concat([]string{".git"}, tree.Caches(), tree.Secrets())
}

// Progress is how far seeding has come.
type Progress struct {
	Files, TotalFiles int
	Bytes, TotalBytes int64
}

// Skip is a path that was left out of a seed or a flush, with all under it.
type Skip struct {
	Path   string     `json:"path"`
	Reason SkipReason `json:"reason"`
}

// SkipReason is why a path was left out. It is meant to be shown, and may be none of the constants.
type SkipReason string

// The reasons.
const (
	SkipExcluded   = SkipReason(tree.Excluded)
	SkipSpecial    = SkipReason(tree.Special)
	SkipUnreadable = SkipReason(tree.Unreadable)

	skipFolderMode SkipReason = "only its mode, since the host's folder has its own"
)

func skips(found []tree.Skip) []Skip {
	converted := make([]Skip, len(found))
	for i, skip := range found {
		converted[i] = Skip{Path: skip.Path, Reason: SkipReason(skip.Reason)}
	}
	return converted
}

// excluder returns the filter for Options.Excludes. It ignores case, as some file systems do: ".GIT" may be ".git".
func excluder(patterns []string) (tree.Filter, error) {
	if patterns == nil {
		patterns = DefaultExcludes()
	}
	lowered := []string{hostfs.PrivateDir}
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil || strings.Contains(pattern, "/") {
			return nil, fmt.Errorf("the exclude %q is not a pattern for one name, such as \"dist\" or \"*.log\"", pattern)
		}
		lowered = append(lowered, strings.ToLower(pattern))
	}
	return func(at string) bool {
		name := strings.ToLower(path.Base(at))
		return slices.ContainsFunc(lowered, func(pattern string) bool {
			matched, _ := path.Match(pattern, name)
			return matched
		})
	}, nil
}

// Skipped returns what Start left out of the seed.
func (w *Workspace) Skipped() []Skip {
	if skipped := w.skipped.Load(); skipped != nil {
		return slices.Clone(*skipped)
	}
	return nil
}

// A seedFolder is the host folder that a workspace copies in and flushes back to, with the record of their last sync.
// It knows nothing of agents or turns.
type seedFolder struct {
	path, syncFile string // as Seed and SyncFile in Options
	exclude        tree.Filter
	root           *hostRoot
	lastSync       syncRecord // used unless there is a syncFile
	unnamedBases   *os.File   // likewise
}

// files returns the folder's files. The sandbox's own root may lie among them, and is hidden.
func (s *seedFolder) files() (*hostfs.FS, error) {
	if err := s.checkPresent(); err != nil {
		return nil, err
	}
	if s.root.path != "" && hostfs.RealPath(s.root.path) == hostfs.RealPath(s.path) {
		return nil, fmt.Errorf("%s is both the seed and the sandbox's root: leave out Seed to work in place", s.path)
	}
	return &hostfs.FS{Root: s.path, Hidden: s.root.path}, nil
}

func (s *seedFolder) checkPresent() error {
	if info, err := os.Stat(s.path); err != nil || !info.IsDir() {
		return sandbox.Unavailablef("the seed folder %s is not there: bring it back", s.path)
	}
	return nil
}

// copyTo seeds sb with the folder's files, or with those of from if that is not nil. report may be nil too.
func (s *seedFolder) copyTo(ctx context.Context, sb sandbox.Sandbox, from sandbox.FS, report func(Progress)) ([]Skip, error) {
	host, err := s.files()
	if err != nil {
		return nil, err
	}
	from = cmp.Or[sandbox.FS](from, host)
	if record, ok := from.(tree.Partial); ok {
		from = record.CompletedFrom(host)
	}
	staying, err := s.root.clear(ctx, sb, from)
	if err != nil {
		return nil, err
	}
	found, err := tree.Walk(ctx, from, ".", s.exclude)
	if err != nil {
		return nil, err
	}
	opts := tree.CopyOptions{Unwatched: true}
	if report != nil {
		opts.Progress = func(p tree.Progress) { report(Progress(p)) }
	}
	// A copy passes over files that vanish, so it can succeed with the whole folder gone.
	err = found.Copy(ctx, from, sb, opts)
	if err = cmp.Or(s.checkPresent(), err); err != nil {
		return nil, err
	}
	kept, done := s.openBases(offsets{})
	defer done()
	// This takes about as long as the wait for the disk, and so is done meanwhile.
	var keeping sync.WaitGroup
	keeping.Go(func() { kept.keepCopied(ctx, found.Files(from), found.Entries) })
	err = s.syncRoot()
	keeping.Wait()
	if err != nil {
		return nil, err
	}
	return skips(found.Skipped), s.saveSync(ctx, syncRecord{Baseline: indexByPath(append(staying, found.Entries...)), Bases: kept.at})
}
