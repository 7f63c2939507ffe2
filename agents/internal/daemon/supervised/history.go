package supervised

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/history"
	"github.com/baton/baton/agents/internal/daemon/provision"
	"github.com/baton/baton/agents/internal/wire"
)

var errConflicts = errors.New("later edits are in the way")

// History is the operator's way to a sandbox's recorder. None of its methods holds the mutex for long.
type History struct{ s *Sandbox }

// Read runs one of the recorder's reports, and puts its error in the user's terms.
func (h *History) Read(report func(*history.Recorder) error) error {
	err := report(h.s.recorder)
	defer h.s.lock()()
	return h.s.explain(err)
}

// Scanning is [history.Recorder.Scanning].
func (h *History) Scanning() string { return h.s.recorder.Scanning() }

// Revert undoes a turn, or restores the files to one, in a turn of the operator's.
func (h *History) Revert(ctx context.Context, asked wire.Revert, send func(control.Place) error) (result control.Reverted, err error) {
	s, action := h.s, control.Action(asked.Of)
	if action == "" {
		return result, wire.Invalid.With("a revert needs an action")
	}
	rehearsal := asked
	rehearsal.DryRun = true
	if action == control.Restore && provision.IsGone(s.Root) {
		if result, err = h.revert(ctx, rehearsal); err != nil || asked.DryRun {
			return result, err
		}
		if err := h.remakeFolder(ctx); err != nil {
			return control.Reverted{}, err
		}
	}
	busy, err := h.othersHaveTurns()
	if err != nil {
		return control.Reverted{}, err
	}
	if result, err = h.revert(ctx, rehearsal); err != nil || asked.DryRun {
		return result, err
	}
	// What cannot work takes no turn. While another turn goes on, it is too early to tell.
	if !busy {
		if len(result.Conflicts) > 0 || len(result.Changes) == 0 {
			return result, nil
		}
		if err := history.RefuseDoubts(result, asked); err != nil {
			return result, err
		}
	}

	result = control.Reverted{}
	err = s.Turns.Errand(ctx, history.Errand(asked), send, func(ctx context.Context) (err error) {
		// Half an undo would be worse than a whole one that is no longer wanted.
		result, err = h.revert(context.WithoutCancel(ctx), asked)
		if len(result.Conflicts) > 0 {
			return errConflicts
		}
		return err
	})
	if errors.Is(err, errConflicts) {
		err = nil
	}
	return result, err
}

// revert has the recorder carry out or rehearse a revert. It takes the mutex.
func (h *History) revert(ctx context.Context, asked wire.Revert) (result control.Reverted, err error) {
	defer h.s.journal.Tasks.Begin("Working on the " + asked.Of)()
	err = h.Read(func(r *history.Recorder) (err error) {
		result, err = r.Revert(ctx, asked)
		return err
	})
	return result, err
}

// othersHaveTurns also refuses a sandbox that is not running. It takes the mutex.
func (h *History) othersHaveTurns() (bool, error) {
	defer h.s.lock()()
	return len(h.s.Turns.line().all()) > 0, h.s.checkRunning()
}

// remakeFolder makes a deleted folder anew, for a restore to fill. It runs without the mutex.
func (h *History) remakeFolder(ctx context.Context) error {
	s := h.s
	if err := os.MkdirAll(s.Root, 0o755&^fs.FileMode(OriginOf(ctx).Umask)); err != nil {
		return fmt.Errorf("make the deleted folder anew: %w", err)
	}
	if s.can.Remote { // A running container still has the deleted folder mounted.
		if err := s.Stop(ctx, nil); err != nil {
			return err
		}
	}
	return s.Start(ctx)
}

// Diff writes a patch of an agent's unlanded work, or with no name of the history.
func (h *History) Diff(ctx context.Context, draft string, asked wire.Diff, out io.Writer) error {
	if draft != "" {
		return h.s.Drafts.diff(ctx, draft, asked, out)
	}
	return h.Read(func(r *history.Recorder) error { return r.Diff(ctx, asked, out) })
}
