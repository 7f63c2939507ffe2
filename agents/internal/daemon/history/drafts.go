package history

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/checkpoint"
)

// Drafts is what a sandbox's drafts need of its recorder.
type Drafts struct{ r *Recorder }

// Store returns the checkpoints, which drafts share.
func (d Drafts) Store() (*checkpoint.Store, error) {
	store, err := d.r.store.open()
	if errors.Is(err, errSwitchedOff) {
		err = wire.Refused.Withf("a draft is made of checkpoints, and %v: switch them on", err)
	}
	return store, err
}

// Settled returns the files as they are now, or during a turn as they were before that. They never have half of a turn.
func (d Drafts) Settled(ctx context.Context) (checkpoint.ID, error) {
	r := d.r
	if err := r.catchUpIfFree(ctx); err != nil {
		return "", err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	unfinished := r.recording
	for t := range r.open {
		if t.row.Suspended {
			unfinished = t
		}
	}
	switch {
	case unfinished != nil && unfinished.row.Before == "":
		return "", wire.Refused.With("the turn in progress began with no checkpoint: try again when it has ended")
	case unfinished != nil:
		return unfinished.row.Before, nil
	case r.ends.Head == "":
		return "", errNoCheckpointYet(r.opts.Sandbox.Name)
	}
	return r.ends.Head, nil
}

// A Reader is whom a text addresses as "you".
type Reader int

// The readers.
const (
	ForUser Reader = iota
	ForAgent
)

// LastChanger says who last changed a path, as "tester's turn 4". It is empty if that is not known.
func (d Drafts) LastChanger(path string, reader Reader) string {
	switch last, _ := d.r.opts.Ledger.EndedTurns(d.r.opts.Sandbox.Name, 1, path); {
	case len(last) == 0:
		return ""
	case last[0].Kind == turn.Outside && reader == ForUser:
		return fmt.Sprintf("your own edit, or another program's (entry %d)", last[0].Number)
	case last[0].Kind == turn.Outside:
		return "an edit by the user or another program"
	case last[0].Agent == control.Operator && reader == ForUser:
		return fmt.Sprintf("your turn %d", last[0].Number)
	case last[0].Agent == control.Operator:
		return fmt.Sprintf("the operator's turn %d", last[0].Number)
	default:
		return fmt.Sprintf("%s's turn %d", last[0].Agent, last[0].Number)
	}
}

// BeginInDraft stores that a turn in a draft has begun. It changes nothing in the workspace, so it gets no number.
func (t *Turn) BeginInDraft(at time.Time) error {
	r := t.recorder
	r.mu.Lock()
	defer r.mu.Unlock()
	t.row.StartedAt = at
	return errors.Join(r.opts.Ledger.UpdateTurn(t.row), r.opts.Ledger.Flush())
}

// A landing's record takes no checkpoint of its own. It holds just what the draft brings, so whatever
// the user saves meanwhile comes after it, as outside changes. One that meets a conflict gets no number.

// Reserve fixes the files that a landing builds on. [Turn.Begin] follows once the draft has merged with those.
func (t *Turn) Reserve() {
	r := t.recorder
	r.mu.Lock()
	defer r.mu.Unlock()
	t.row.Before = r.ends.Head
	r.recording, r.handedTo = t, nil
}

// Numbered reports whether [Turn.Begin] has been called.
func (t *Turn) Numbered() bool {
	t.recorder.mu.Lock()
	defer t.recorder.mu.Unlock()
	return t.row.Number != 0
}

// NoteFailure keeps why a landing has failed, for [Turn.Finish] to store.
func (t *Turn) NoteFailure(reason string) {
	t.recorder.mu.Lock()
	defer t.recorder.mu.Unlock()
	t.row.Failure = reason
}

// EndLanding is [Turn.End] for a landing. landed is what it has written, and zero if that is nothing.
func (t *Turn) EndLanding(landed checkpoint.Step, changes []checkpoint.Change) {
	r := t.recorder
	defer r.collectIfDue()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.recording == t {
		r.recording = nil
	}
	r.opts.Journal.Report(r.Drafts.setLandedLocked(&t.row, landed, changes))
}

func (d Drafts) setLandedLocked(row *ledger.Turn, landed checkpoint.Step, changes []checkpoint.Change) error {
	r := d.r
	if landed == (checkpoint.Step{}) {
		row.After = row.Before
		return nil
	}
	row.Before = landed.Before
	if err := r.setChangesLocked(row, landed.After, changes); err != nil {
		return err
	}
	return r.advanceLocked(landed.After)
}

// EndCrashedLanding ends a landing that an earlier supervisor left open, and which its draft has since made whole or absent.
func (d Drafts) EndCrashedLanding(row ledger.Turn, landed checkpoint.Step, changes []checkpoint.Change) {
	r := d.r
	r.mu.Lock()
	defer r.mu.Unlock()
	r.opts.Journal.Report(d.setLandedLocked(&row, landed, changes))
	row.EndedAt, row.Outcome, row.Suspended = time.Now(), control.OutcomeOK, false
	reason := "it landed as the supervisor ended"
	if landed == (checkpoint.Step{}) {
		row.Outcome, reason = control.OutcomeInterrupted, "the supervisor ended first, and nothing landed"
	}
	r.storeEnd(row, reason)
}
