package supervised

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/daemon/provision"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/workspace"
)

// Flush writes a copy's changes back to its source, whose turn the caller holds. Conflicts are in the result, and are no error.
func (f *Files) Flush(ctx context.Context, asked wire.Flush) (result workspace.FlushResult, err error) {
	err = f.s.change(func() error {
		if asked.Previewed != nil {
			now, err := f.flush(ctx, workspace.FlushOptions{DryRun: true})
			if err != nil {
				return err
			}
			if !samePaths(now, *asked.Previewed) {
				return wire.Refused.With("other paths have changed since the preview, so nothing was flushed: look again")
			}
		}
		result, err = f.flush(ctx, workspace.FlushOptions{DryRun: asked.DryRun, KeepHost: asked.KeepHost, KeepSandbox: asked.KeepSandbox})
		return err
	})
	return result, err
}

// samePaths reports whether a flush would touch just what its preview listed. It compares runes, since the
// preview has been through JSON, which replaces the bytes of a name that are not UTF-8.
func samePaths(now, previewed workspace.FlushResult) bool {
	same := func(a, b string) bool { return slices.Equal([]rune(a), []rune(b)) }
	sameChange := func(a, b workspace.Change) bool { return a.Kind == b.Kind && same(a.Path, b.Path) }
	sameConflict := func(a, b workspace.Conflict) bool { return same(a.Path, b.Path) }
	return slices.EqualFunc(now.Changes, previewed.Changes, sameChange) &&
		slices.EqualFunc(now.Conflicts, previewed.Conflicts, sameConflict) &&
		slices.EqualFunc(now.Merged, previewed.Merged, same)
}

// flush writes a copy's changes back, and wakes a stopped copy for as long as that takes. The caller is in [Sandbox.change].
func (f *Files) flush(ctx context.Context, opts workspace.FlushOptions) (result workspace.FlushResult, err error) {
	s := f.s
	if err := s.haltIfGone(ctx); err != nil {
		return result, err
	}
	defer s.journal.Tasks.Begin("Comparing the copy with its source")()
	opts.OnTask = s.journal.Tasks.Count
	var ws *workspace.Workspace
	if stored := s.stored; s.live != nil {
		ws = s.live.workspace
	} else {
		s.aside(func() { ws, err = s.shared.provisioner.Wake(ctx, stored, len(opts.KeepHost) > 0) })
		if err != nil {
			return result, s.explain(err)
		}
		defer s.aside(func() {
			err = errors.Join(err, ws.Stop(context.WithoutCancel(ctx), workspace.StopOptions{NoFlush: true}))
		})
	}
	s.aside(func() { result, err = ws.Flush(ctx, opts) })
	if errors.Is(err, workspace.ErrConflict) {
		return result, nil
	}
	return result, err
}

// checkFlushed refuses to drop a copy's work. The caller is in [Sandbox.change].
func (f *Files) checkFlushed(ctx context.Context) error {
	s := f.s
	var gone bool
	s.aside(func() { gone = provision.IsGone(s.Root) })
	if gone {
		return nil
	}
	result, err := f.flush(ctx, workspace.FlushOptions{DryRun: true})
	if unflushed := len(result.Changes) + len(result.Conflicts); err == nil && unflushed > 0 {
		return wire.Refused.Withf("%s has unflushed work in %s: keep it with `baton flush %[1]s`, or drop it with --force",
			s.Name, phrase.Count(unflushed, "path"))
	}
	if stranded := result.Stranded(); len(stranded) > 0 {
		return wire.Refused.Withf("%s has files that no flush writes (%s): copy them out of %s, or drop them with --force",
			s.Name, phrase.Skips(stranded), cmp.Or(s.Root, "it with `baton file get`"))
	}
	if err = cmp.Or(err, result.Err()); err != nil {
		return wire.Refused.Withf("%s may have unflushed work in %s, which --force would drop: %v", s.Name, cmp.Or(s.Root, "its container"), err)
	}
	return nil
}
