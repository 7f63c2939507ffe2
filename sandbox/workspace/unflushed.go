package workspace

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path"
	"slices"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/registry"
)

// Unflushed is work that a stop could not write to the seed folder, and where it is kept.
// [sandbox.Discard] deletes it.
type Unflushed struct {
	// Paths is sorted. It is empty if the sandbox's files could not be compared.
	Paths     []string
	SandboxID string
	// HostRoot is the folder that has the files. Where there is none, as for a
	// container, [sandbox.RootKeeper.Reopen] brings the sandbox back.
	HostRoot string
}

func (u Unflushed) describe() string {
	where := "the sandbox's files are in " + u.HostRoot
	if u.HostRoot == "" {
		where = fmt.Sprintf("the files are with the provider, in sandbox %q", u.SandboxID)
	}
	if len(u.Paths) == 0 {
		return where
	}
	named := u.Paths[:min(len(u.Paths), maxNamed)]
	if more := len(u.Paths) - len(named); more > 0 {
		return fmt.Sprintf("not flushed: %q and %d more; %s", named, more, where)
	}
	return fmt.Sprintf("not flushed: %q; %s", named, where)
}

// explainFailedFlush adds to err what is left and where, since the process may be about to exit.
func (w *Workspace) explainFailedFlush(ctx context.Context, sb sandbox.Sandbox, err error) error {
	var files sandbox.FS = sb
	if errors.Is(err, sandbox.ErrNotFound) && w.root.path != "" {
		files = &hostfs.FS{Root: w.root.path} // They outlast a sandbox that was killed.
	}
	pending, _ := w.seed.flushFiles(ctx, files, FlushOptions{DryRun: true}) // If this fails too, err has the cause.
	left := Unflushed{Paths: strandedPaths(pending), SandboxID: sb.ID(), HostRoot: w.root.path}
	for _, change := range pending.Changes {
		left.Paths = append(left.Paths, change.Path)
	}
	for _, conflict := range pending.Conflicts {
		left.Paths = append(left.Paths, conflict.Path)
	}
	slices.Sort(left.Paths)
	if w.opts.OnUnflushed != nil {
		w.opts.OnUnflushed(left)
	}
	return fmt.Errorf("%w; %s", err, left.describe())
}

func strandedPaths(result FlushResult) (paths []string) {
	for _, skip := range result.Stranded() {
		paths = append(paths, skip.Path)
	}
	return paths
}

// closeKeeping closes a sandbox whose flush left paths behind, without deleting the files at those paths.
func (w *Workspace) closeKeeping(ctx context.Context, sb sandbox.Sandbox, paths []string) error {
	// If the provider cannot keep the files of a killed sandbox, the sandbox is left to expire.
	if _, keeps := w.opts.Provider.(sandbox.RootKeeper); keeps {
		if err := w.opts.Provider.Kill(ctx, sb.ID()); err != nil {
			return err
		}
		// With a SyncFile, a later flush would take the missing files for deletions.
		if w.opts.SyncFile == "" && w.root.path != "" && !registry.IsUsersRoot(w.root.path) {
			deleteAllBut(ctx, &hostfs.FS{Root: w.root.path}, paths)
		}
	}
	w.letGo()
	left := Unflushed{Paths: paths, SandboxID: sb.ID(), HostRoot: w.root.path}
	w.reportKept(ctx, "a stopped workspace keeps files that no flush writes", left)
	return nil
}

func (w *Workspace) reportKept(ctx context.Context, warning string, left Unflushed) {
	if w.opts.OnUnflushed != nil {
		w.opts.OnUnflushed(left)
	} else {
		slog.WarnContext(ctx, warning, "workspace", w.ID(), "detail", left.describe())
	}
}

// deleteAllBut deletes everything but paths and the folders above them. That only saves space, so it ignores failures.
func deleteAllBut(ctx context.Context, files sandbox.FS, paths []string) {
	kept, parents := map[string]bool{}, map[string]bool{}
	for _, at := range paths {
		for _, step := range lineage(at) {
			kept[step], parents[path.Dir(step)] = true, true
		}
	}
	for dir := range parents {
		inside, _ := files.ReadDir(ctx, dir)
		for _, info := range inside {
			if at := path.Join(dir, info.Name); !kept[at] {
				_ = files.RemoveAll(ctx, at)
			}
		}
	}
}
