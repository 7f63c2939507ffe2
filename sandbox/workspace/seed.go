package workspace

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/tree"
)

// DefaultExcludes returns the names that are neither seeded nor flushed unless
// Options.Excludes says otherwise: what is bulky, and what is secret.
func DefaultExcludes() []string {
	secrets := []string{".env", ".env.*", "*.pem", "*.key", "*.p12", "id_rsa*", "id_ed25519*", ".ssh", ".aws", ".netrc", ".npmrc"}
	return slices.Concat([]string{".git"}, tree.Caches(), secrets)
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

// excluder ignores case, as some file systems do: ".GIT" may be ".git".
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

// host is the seed folder. The sandbox's own root may lie in it, and is hidden.
func (w *Workspace) host() (*hostfs.FS, error) {
	if err := w.checkSeed(); err != nil {
		return nil, err
	}
	if w.hostRoot != "" && hostfs.RealPath(w.hostRoot) == hostfs.RealPath(w.opts.Seed) {
		return nil, fmt.Errorf("%s is both the seed and the sandbox's root: leave out Seed to work in place", w.opts.Seed)
	}
	return &hostfs.FS{Root: w.opts.Seed, Hidden: w.hostRoot}, nil
}

func (w *Workspace) checkSeed() error {
	if seed, err := os.Stat(w.opts.Seed); err != nil || !seed.IsDir() {
		return fmt.Errorf("%w: the seed folder %s is not there: bring it back", sandbox.ErrUnavailable, w.opts.Seed)
	}
	return nil
}

func (w *Workspace) seed(ctx context.Context, sb sandbox.Sandbox) error {
	host, err := w.host()
	if err != nil {
		return err
	}
	from := cmp.Or[sandbox.FS](w.opts.SeedFrom, host)
	if record, ok := from.(tree.Partial); ok {
		from = record.CompletedFrom(host)
	}
	staying, err := w.clearRoot(ctx, sb, from)
	if err != nil {
		return err
	}
	found, err := tree.Walk(ctx, from, ".", w.exclude)
	if err != nil {
		return err
	}
	opts := tree.CopyOptions{Unwatched: true}
	if report := w.opts.Progress; report != nil {
		opts.Progress = func(p tree.Progress) { report(Progress(p)) }
	}
	// A copy passes over files that vanish, so it can succeed with the whole folder gone.
	err = found.Copy(ctx, from, sb, opts)
	if err = cmp.Or(w.checkSeed(), err); err != nil {
		return err
	}
	w.mu.Lock()
	w.skipped = skips(found.Skipped)
	w.mu.Unlock()
	return w.saveSync(ctx, syncRecord{Baseline: index(append(staying, found.Entries...))})
}

// Skipped returns what Start left out of the seed.
func (w *Workspace) Skipped() []Skip {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.skipped)
}
