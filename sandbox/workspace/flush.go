package workspace

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/tree"
)

// ChangeKind is what happened to a path on one side.
type ChangeKind = checkpoint.ChangeKind

// The kinds of change.
const (
	Added    = checkpoint.Added
	Modified = checkpoint.Modified
	Deleted  = checkpoint.Deleted
)

// Change is a path that a flush writes or deletes on the host.
type Change struct {
	Path string     `json:"path"`
	Kind ChangeKind `json:"kind"`
}

// Conflict is a path that both sides changed in ways that do not merge, and a flush therefore leaves alone.
type Conflict struct {
	Path    string     `json:"path"`
	Host    ChangeKind `json:"host"`
	Sandbox ChangeKind `json:"sandbox"`
}

// FlushOptions adjusts [Workspace.Flush].
type FlushOptions struct {
	// DryRun only reports what a flush would do.
	DryRun bool
	// KeepHost and KeepSandbox settle the conflicts at or under these paths: that
	// side's version replaces the other's. So it does for a file that would merge, if that is named itself.
	KeepHost, KeepSandbox []string
	// OnTask is as in [checkpoint.Options].
	OnTask func(what string, total int, done func() int) (end func())
}

// FlushResult is what a flush did, in order of path.
type FlushResult struct {
	Changes   []Change   `json:"changes"`
	Conflicts []Conflict `json:"conflicts"`
	// Merged lists those of the Changes that the host had changed too, and that have both sides' lines.
	Merged []string `json:"merged"`
	// Reverted lists the conflicts that were settled by giving the sandbox the host's version.
	Reverted []string `json:"reverted"`
	// Skipped lists the paths in the sandbox that no flush writes.
	Skipped []Skip `json:"skipped"`
}

// Flush writes to the seed folder what has changed in the sandbox since the last sync, atomically for each
// file. It never writes to an excluded path or through a link, and does not bring the host's changes in.
// A text file that both sides changed is merged by line. If conflicts remain, it writes the rest and returns [ErrConflict].
// A path that cannot be written does not hold up the rest either. Flush is the operator's call, so it takes no turn.
func (w *Workspace) Flush(ctx context.Context, opts FlushOptions) (FlushResult, error) {
	w.transition.Lock()
	defer w.transition.Unlock()
	sb, err := w.Sandbox()
	if err != nil {
		return FlushResult{}, err
	}
	return w.seed.flush(ctx, sb, opts)
}

func (s *seedFolder) flush(ctx context.Context, sb sandbox.Sandbox, opts FlushOptions) (FlushResult, error) {
	if s.path == "" {
		return emptyResult(), nil
	}
	release, err := sb.Hold(ctx)
	if err != nil {
		return FlushResult{}, err
	}
	defer release()
	return s.flushFiles(ctx, sb, opts)
}

// emptyResult has empty lists and not nil ones, so that its JSON has no null.
func emptyResult() FlushResult {
	return FlushResult{Changes: []Change{}, Conflicts: []Conflict{}, Merged: []string{}, Reverted: []string{}, Skipped: []Skip{}}
}

func (s *seedFolder) flushFiles(ctx context.Context, files sandbox.FS, opts FlushOptions) (FlushResult, error) {
	host, err := s.files()
	if err != nil {
		return FlushResult{}, err
	}
	last, err := s.loadSync()
	if err == nil && !opts.DryRun {
		err = last.Opened.close(ctx, host) // Opened is empty unless the last flush was killed halfway.
	}
	if err != nil {
		return FlushResult{}, err
	}
	kept, done := s.openBases(last.Bases)
	defer done()
	m := &merge{
		FlushResult: emptyResult(), host: host, sandbox: files, exclude: s.exclude,
		baseline: last.Baseline, bases: kept, unsynced: map[string]bool{}, onTask: opts.OnTask,
	}
	if err := m.plan(ctx); err != nil {
		return FlushResult{}, err
	}
	m.mergeTexts(ctx, slices.Concat(opts.KeepHost, opts.KeepSandbox))
	if err := m.settle(ctx, opts); err != nil {
		return FlushResult{}, err
	}
	m.restoreParents()
	if err := m.spareFolders(ctx); err != nil {
		return FlushResult{}, err
	}
	switch {
	case opts.DryRun:
		for _, step := range m.steps {
			m.report(step)
		}
	case len(m.steps)+len(m.unsynced)+len(last.Opened) > 0:
		err = s.commit(ctx, m)
	}
	slices.SortFunc(m.Changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	slices.SortFunc(m.Conflicts, func(a, b Conflict) int { return strings.Compare(a.Path, b.Path) })
	slices.Sort(m.Merged)
	slices.SortFunc(m.Skipped, func(a, b Skip) int { return strings.Compare(a.Path, b.Path) })
	if err == nil && !opts.DryRun {
		err = m.Err()
	}
	return m.FlushResult, err
}

// commit takes a merge's steps. What was written is recorded even if the rest failed.
func (s *seedFolder) commit(ctx context.Context, m *merge) error {
	save := func(opened sealedFolders) error {
		if err := m.syncHost(context.WithoutCancel(ctx)); err != nil {
			return err
		}
		if err := s.syncRoot(); err != nil {
			return err
		}
		return s.saveSync(ctx, syncRecord{Baseline: m.baseline, Bases: m.bases.offsetsFor(m.baseline), Opened: opened})
	}
	err := m.apply(ctx, save)
	m.bases.keep(ctx, m.host, m.recorded)
	m.bases.keep(ctx, m.sandbox, m.mergedFrom())
	return errors.Join(err, save(nil))
}

// Err is nil if the flush left no work behind in the sandbox, apart from what is excluded.
func (r FlushResult) Err() error {
	if len(r.Conflicts) > 0 {
		return fmt.Errorf("%w: %q, of %d in all; both versions are kept", ErrConflict, r.Conflicts[0].Path, len(r.Conflicts))
	}
	for _, skip := range r.Skipped {
		if skip.Reason == SkipUnreadable {
			return fmt.Errorf("%q in the sandbox is unreadable and was not flushed: fix its permissions", skip.Path)
		}
	}
	return nil
}

// Stranded returns the skipped paths that may be somebody's work, such as a new .env.
// It leaves out caches, sockets and their like.
func (r FlushResult) Stranded() []Skip {
	return slices.DeleteFunc(slices.Clone(r.Skipped), func(skip Skip) bool {
		isCache := slices.Contains(append(tree.Caches(), hostfs.PrivateDir), path.Base(skip.Path))
		return isCache || skip.Reason == SkipSpecial || skip.Reason == skipFolderMode
	})
}

// settle turns the conflicts that opts name into steps.
func (m *merge) settle(ctx context.Context, opts FlushOptions) error {
	covers := func(paths []string, conflict Conflict) bool {
		return slices.ContainsFunc(paths, func(at string) bool { return tree.Within(conflict.Path, cleanPath(at)) })
	}
	for _, at := range slices.Concat(opts.KeepHost, opts.KeepSandbox) {
		if !slices.ContainsFunc(m.Conflicts, func(c Conflict) bool { return covers([]string{at}, c) }) {
			return fmt.Errorf("there is no conflict at %q, so nothing was flushed: name a path that a dry run lists as one", at)
		}
	}
	var open []Conflict
	for _, conflict := range m.Conflicts {
		switch host, sandbox := covers(opts.KeepHost, conflict), covers(opts.KeepSandbox, conflict); {
		case host && sandbox:
			return fmt.Errorf("%q cannot keep both sides, so nothing was flushed", conflict.Path)
		case host || sandbox:
			if err := m.mirror(ctx, conflict.Path, host); err != nil {
				return err
			}
		default:
			open = append(open, conflict)
		}
	}
	m.Conflicts = append(m.Conflicts[:0], open...)
	return nil
}

func cleanPath(at string) string {
	if rest, ok := strings.CutPrefix(at, sandbox.WorkspaceDir+"/"); ok {
		at = "./" + rest
	}
	return path.Clean(at)
}
