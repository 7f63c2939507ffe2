package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/internal/replica"
)

var errWithdrawn = errors.New("its landing made way for the agent's next prompt, and the work lands with that")

// withdrawLanding takes the draft's landings out of the workspace's line. It returns the one that has begun, if any.
func (d *Draft) withdrawLanding() (begun *Turn) {
	l := d.workspace.lock
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, turn := range l.turnsLocked() {
		switch {
		case !turn.lands || turn.agent != d.agent:
		case turn.info.Number == 0:
			turn.endLocked(errWithdrawn)
		default:
			begun = turn
		}
	}
	return begun
}

// A lander is one call of [Draft.Land].
type lander struct {
	*draftFiles
	draft                           *Draft
	opts                            LandOptions
	chosen, keepDraft, keepCheckout selection
	// found is the latest scan of the draft, made in the call whose number in calls is foundIn. Zero means that it is out of date.
	found   draftScan
	foundIn int
	// published has the notes on the draft's branches that the workspace has been given.
	published []string
}

// Land catches up, checks, and writes the draft's changes to the workspace: all of them or none, even across a crash.
// It does so in a turn of the agent's at the workspace's lock, and takes none if there is nothing to land. The agent must
// not be at work. The error for a conflict is a [*ConflictError], and for the policy's check a [*CheckError].
func (d *Draft) Land(ctx context.Context, opts LandOptions) (landed Landing, err error) {
	l := lander{draftFiles: d.files, draft: d, opts: opts}
	var bad [3]error
	l.chosen, bad[0] = newSelection(opts.Paths)
	l.keepDraft, bad[1] = newSelection(opts.KeepDraft)
	l.keepCheckout, bad[2] = newSelection(opts.KeepCheckout)
	if err := errors.Join(bad[:]...); err != nil {
		return Landing{}, err
	} else if d.mode() == ReadOnly {
		return Landing{}, d.agent.denied("land its draft")
	}
	defer func() {
		landed.Notes = append(landed.Notes, l.published...)
		if err != nil || len(opts.Paths) > 0 {
			d.showWork(ctx, err)
		} else {
			d.workspace.board.change(func() { d.shown.Store(nil) })
		}
	}()
	turn := d.agent.turnIn(ctx, d.workspace.lock)
	if turn == nil {
		if needed, err := l.needsTurn(ctx); err != nil || !needed {
			return Landing{}, err
		}
		if turn, err = d.EnqueueLanding(ctx); err != nil {
			return Landing{}, err
		}
		defer turn.Release()
		if turn.Info().Number == 0 {
			l.foundIn = 0 // Somebody may use the draft while this waits.
			if d.agent.turnIn(ctx, d.lock) != nil && d.promptWaits() {
				d.withdrawLanding() // The next prompt would have done so, but joined before this landing did.
			}
		}
	}
	if err := turn.Wait(ctx); err != nil {
		return Landing{}, err
	}
	err = turn.run(ctx, func(ctx context.Context) (err error) {
		landed, err = l.land(ctx, turn)
		return err
	})
	return landed, err
}

func (l *lander) needsTurn(ctx context.Context) (bool, error) {
	if err := l.enter(ctx); err != nil {
		return false, err
	}
	defer l.leave()
	return l.inspect(ctx)
}

// inspect publishes the draft's branches and scans it, unless this landing did so in the call just before. It refuses what cannot
// land, and reports whether anything is left that may.
func (l *lander) inspect(ctx context.Context) (needed bool, err error) {
	if l.record.Scratch && l.draft.mode() != ReadWrite {
		return false, fmt.Errorf("%w: what is in %q's draft was made while it was %s", ErrMutationDenied, l.agent, ReadOnly)
	}
	if l.foundIn == 0 || l.foundIn != l.calls-1 {
		notes, err := l.git.publish(ctx)
		l.published = append(l.published, notes...)
		if err != nil {
			return false, err
		}
		if l.opts.AsSeen && l.surveyedIn != 0 && l.surveyedIn == l.calls-1 {
			l.found = l.lastSeen()
		} else if l.found, err = l.scan(ctx); err != nil {
			return false, err
		}
		if err := l.findWork(ctx, &l.found); err != nil {
			return false, err
		}
	}
	l.foundIn = l.calls
	seen := l.found
	if named := seen.paths(l.chosen.hasUnrecorded); len(named) > 0 {
		return false, fmt.Errorf("%w: %s is left out of checkpoints, and so cannot land: copy it from %s",
			fs.ErrInvalid, namePaths(named), l.view.tree)
	}
	if err := l.chosen.check(seen, nil); err != nil {
		return false, err
	}
	needed = l.hasWork(seen)
	standing, err := l.git.standing(ctx)
	barredByGit := standing.Away != "" && (standing.Midway || !l.opts.AnyBranch)
	if barredByGit && (needed || len(l.published) > 0) {
		return false, awayError{standing, l.published}
	}
	return needed, err
}

// hasWork reports whether the landing has a change, a commit or a conflict to deal with.
func (l *lander) hasWork(seen draftScan) bool {
	settlesConflicts := len(l.keepDraft)+len(l.keepCheckout) > 0
	onlyDisplaced := seen.displaced && !seen.work.Unlanded() // All differences are git's doing.
	if onlyDisplaced && len(l.chosen) == 0 && !settlesConflicts {
		return false
	}
	return settlesConflicts || seen.work.Commits > 0 || len(seen.paths(l.chosen.has)) > 0 || len(l.chosen.conflicts(seen)) > 0
}

func (l *lander) land(ctx context.Context, turn *Turn) (Landing, error) {
	if err := l.enter(ctx); err != nil {
		return Landing{}, err
	}
	defer l.leave()
	if needed, err := l.inspect(ctx); err != nil || !needed {
		return Landing{}, err
	}
	endLanding := l.announceLanding()
	defer endLanding()
	to, err := l.settledWorkspace(ctx)
	if err != nil {
		return Landing{}, err
	}
	seen, err := l.catchUp(ctx, l.found, to)
	if err == nil {
		seen, err = l.keepSides(ctx, seen, l.keepDraft, l.keepCheckout)
	}
	if err != nil {
		return Landing{}, err
	}
	if conflicts := l.chosen.conflicts(seen); len(conflicts) > 0 {
		return Landing{}, &ConflictError{Conflicts: conflicts}
	}
	planned, order, err := l.plan(ctx, seen, to)
	if err != nil || planned.Empty() {
		return Landing{}, err
	}
	if err := l.checkAlone(ctx, seen, planned); err != nil {
		return Landing{}, err
	}
	err = turn.Mutate(ctx, func(ctx context.Context, _ sandbox.Sandbox) error {
		ctx = context.WithoutCancel(ctx)
		if err := l.deliver(ctx, order); err != nil {
			return err
		}
		l.afterDelivery(ctx, &planned, turn.Info().Number, order.Commits)
		return nil
	})
	if err != nil {
		return Landing{}, err
	}
	return planned, nil
}

// afterDelivery does what follows the writing of a landing's files, and adds its notes and commits to landed.
// The files have landed, so no failure here fails the landing.
func (l *lander) afterDelivery(ctx context.Context, landed *Landing, turn int, withCommits bool) {
	step := landed.Step
	edits, _ := l.store.Edits(ctx, step.Before, step.After) // Without them, a later conflict only lacks its author.
	l.set.noteLanding(fmt.Sprintf("%s's turn %d", l.agent, turn), edits)
	changed := editedPaths(edits)
	landed.Notes = append(landed.Notes, l.warnOfWiping(ctx, l.found.work.Step, changed, turn)...)
	// If this fails, the changes count as another's, and a later commit leaves them out.
	_ = l.git.noteLanded(ctx, l.store.FS(step.Before), l.store.FS(step.After), changed)
	landed.Commits = 0 // It was the number planned.
	if withCommits {
		_ = l.landCommits(ctx, landed) // If its end cannot be stored, it is repeated, which does no harm.
	}
}

// announceLanding makes the calls that only look at the draft use its last scan instead of waiting, until end is called.
func (f *draftFiles) announceLanding() (end func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	close(f.landing)
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.landing = make(chan struct{})
	}
}

// plan works out what the landing changes in the workspace's checkpoint to, which the draft has caught up with. planned is empty if
// that is nothing.
func (l *lander) plan(ctx context.Context, seen draftScan, to checkpoint.ID) (planned Landing, order delivery, err error) {
	base := l.record.Base
	order = delivery{Tag: l.opts.Tag, Step: checkpoint.Step{Before: to}, Paths: seen.paths(l.chosen.has)}
	if order.Base, err = l.replica.Pick(ctx, base, seen.own, order.Paths); err != nil {
		return planned, order, err
	}
	// The base differs from to only where the tree could not be written.
	after, clashes, err := l.replica.Merge(ctx, base, order.Base, to, ownWins)
	if err != nil {
		return planned, order, err
	} else if len(clashes) > 0 {
		return planned, order, fmt.Errorf("nothing has landed: the checkout's %s cannot be brought into the draft: move what is there away",
			quotePath(clashes[0].Path))
	}
	if tooLarge, err := l.replica.Stow(ctx, to, after); err != nil {
		return planned, order, err
	} else if len(tooLarge) > 0 {
		return planned, order, fmt.Errorf("nothing has landed: %w: a landing takes no file above 256 MiB: ignore or discard %s",
			fs.ErrInvalid, namePaths(tooLarge))
	}
	order.Step.After = after
	planned = Landing{Tag: order.Tag, Step: order.Step}
	// A commit may hold any part of the work, so commits land only with all of it.
	if len(seen.paths(l.leftBehind)) == 0 && len(allWork.conflicts(seen)) == 0 {
		planned.Commits, order.Commits = l.found.work.Commits, l.found.work.Commits > 0
	}
	if planned.Changes, err = l.store.Changes(ctx, to, after); err != nil || (len(planned.Changes) == 0 && !order.Commits) {
		return Landing{}, order, err
	}
	return planned, order, nil
}

// leftBehind reports whether a difference is work that this landing leaves in the draft.
func (l *lander) leftBehind(d replica.Difference) bool { return !d.Ignored && !l.chosen.has(d) }

// checkAlone runs the check, with the work that is not to land set aside.
func (l *lander) checkAlone(ctx context.Context, seen draftScan, planned Landing) (err error) {
	check := l.opts.Check
	if check == nil {
		check = l.draft.policyCheck()
	}
	if check == nil {
		return nil
	}
	rest := seen.paths(l.leftBehind)
	if len(rest) == 0 {
		return check(ctx, planned)
	}
	tooLarge, err := l.replica.Stow(ctx, l.record.Base, seen.own)
	if err != nil {
		return err
	}
	alone, err := l.replica.Pick(ctx, seen.own, l.record.Base, without(rest, tooLarge))
	if err != nil {
		return err
	}
	// The rewrite that brings the rest back is stored first, so that it also happens after a crash.
	next := l.record
	next.Rewrite = &rewrite{Step: checkpoint.Step{Before: alone, After: seen.own}, OldBase: next.Base, Returns: true}
	if err := l.save(ctx, next); err != nil {
		return err
	}
	defer func() {
		if failed := l.finishRewrite(context.WithoutCancel(ctx)); err == nil {
			err = failed
		}
	}()
	if left, err := l.replica.Write(ctx, seen.own, alone); err != nil {
		return err
	} else if len(left) > 0 {
		return fmt.Errorf("nothing has landed: %s cannot be set aside for the check: land that too", namePaths(left))
	}
	return check(ctx, planned)
}

// LastLanding returns the latest landing that was whole, be it an earlier process's. It has only its Tag and Step.
func (d *Draft) LastLanding() Landing {
	d.files.mu.Lock()
	defer d.files.mu.Unlock()
	return d.files.lastLanding
}
