package history

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/provision"
	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/checkpoint"
)

// clockSkew is how far the clock that stamps a container's files may be behind this host's.
const clockSkew = time.Minute

// A fileChoice limits an undo or a restore to some paths, or an undo to some lines of one.
type fileChoice struct {
	only, except []string
	lines        checkpoint.Lines
}

// makePlan works out an undo or a restore of c.turn, and makes its result c.to. files is nil for a sandbox that has stopped.
func (c *comparison) makePlan(ctx context.Context, files sandbox.FS, action control.Action, choice fileChoice) (err error) {
	before, after := c.turn.Before, c.turn.After
	if action == control.Restore {
		before, after = c.turn.After, c.from
	}
	if c.chosen.only, err = c.recordedNames(ctx, choice.only); err != nil {
		return err
	}
	if c.chosen.except, err = c.recordedNames(ctx, choice.except); err != nil {
		return err
	}
	opts := checkpoint.UndoOptions{
		Paths: c.chosen.only, Except: c.chosen.except, Lines: choice.lines,
		KeepEditorSaves: action == control.Undo && c.turn.Kind != turn.Outside && c.turn.Agent != control.Operator,
	}
	if opts.Began, err = c.changesBegan(action); err != nil {
		return err
	}
	c.plan, err = c.store.PlanUndo(ctx, files, before, after, c.from, opts)
	c.to = c.plan.ID
	return err
}

// checkpoints are those that an undo or a restore is worked out from.
func (c comparison) checkpoints() []checkpoint.ID {
	return []checkpoint.ID{c.from, c.turn.Before, c.turn.After}
}

// recordedNames turns the paths that a client gives into those of the checkpoints. JSON replaces each byte
// that is not UTF-8, so a path that a client took from a preview stands for all that are listed that way.
func (c comparison) recordedNames(ctx context.Context, given []string) ([]string, error) {
	names := relativeAll(c.Sandbox, given)
	if !slices.ContainsFunc(names, func(at string) bool { return strings.Contains(at, string(utf8.RuneError)) }) {
		return names, nil
	}
	listedAs := map[string][]string{}
	for _, id := range c.checkpoints() {
		paths, err := c.store.Paths(ctx, id)
		if err != nil {
			return nil, err
		}
		for _, at := range slices.DeleteFunc(paths, utf8.ValidString) {
			shown := string([]rune(at))
			listedAs[shown] = append(listedAs[shown], at)
		}
	}
	var recorded []string
	for _, at := range names {
		if meant, found := listedAs[at]; found {
			recorded = append(recorded, meant...)
		} else {
			recorded = append(recorded, at)
		}
	}
	return recorded, nil
}

// changesBegan is when the changes that an action takes back began, or zero if their files' times mean nothing.
func (c comparison) changesBegan(action control.Action) (time.Time, error) {
	began := c.turn.StartedAt
	switch {
	case action == control.Restore:
		began = c.turn.EndedAt
	case c.turn.Kind == turn.Errand: // A flush keeps the times that files had in the copy.
		return time.Time{}, nil
	case c.turn.Kind == turn.Outside: // Its own times are when it was noticed.
		previous, err := c.Ledger.NumberedTurn(c.Sandbox.Name, c.turn.Number-1)
		if err != nil {
			return time.Time{}, err
		}
		began = previous.EndedAt
	}
	if began.IsZero() {
		began = c.Sandbox.CreatedAt
	}
	if c.Sandbox.Can().Remote {
		began = began.Add(-clockSkew)
	}
	return began, nil
}

// checkChoice refuses a path that none of the checkpoints has, since a typo in an exception would undo the very file to keep.
func (c comparison) checkChoice(ctx context.Context) error {
	for _, at := range slices.Concat(c.chosen.only, c.chosen.except) {
		if !filepath.IsLocal(at) {
			return errOutside(c.Sandbox, at)
		}
		recorded := func(id checkpoint.ID) bool {
			_, err := c.store.FS(id).Lstat(ctx, at)
			return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, sandbox.ErrNotDir)
		}
		if !slices.ContainsFunc(c.checkpoints(), recorded) {
			const advice = "give a path from the top of its folder, as --dry-run lists them"
			return wire.NotFound.Withf("nothing was changed, since %s has no record of %s: %s", c.Sandbox.Name, at, advice)
		}
	}
	return nil
}

// filesOrGone returns the files to preview a revert with. It is nil for a sandbox that has stopped.
func (r *Recorder) filesOrGone() sandbox.FS {
	if provision.IsGone(r.opts.Sandbox.Root) {
		return goneFolder{}
	}
	return r.presentFiles()
}

// goneFolder stands for a deleted folder as an empty one, so that a restore can be previewed without
// making it. It has only the calls that an empty folder is asked.
type goneFolder struct{ sandbox.FS }

func (goneFolder) Lstat(_ context.Context, path string) (sandbox.FileInfo, error) {
	if path != "." {
		return sandbox.FileInfo{}, fs.ErrNotExist
	}
	return sandbox.FileInfo{Name: path, Mode: fs.ModeDir | 0o755}, nil
}

func (g goneFolder) ReadDir(ctx context.Context, path string) ([]sandbox.FileInfo, error) {
	_, err := g.Lstat(ctx, path)
	return nil, err
}
