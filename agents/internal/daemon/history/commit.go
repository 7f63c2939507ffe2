package history

import (
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/agents/internal/git"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/checkpoint"
)

// commitWindow is how many of the latest turns with changes are set against git's HEAD.
const commitWindow = 500

// ToCommit returns the edits of the latest turns, back to the oldest that is chosen.
func (r *Recorder) ToCommit(ctx context.Context, asked wire.CommitChoice) (choice git.Choice, _ error) {
	<-r.catchUpAside(ctx)
	r.inUse.RLock()
	defer r.inUse.RUnlock()
	name := r.opts.Sandbox.Name
	store, err := r.store.open()
	if err != nil {
		return choice, err
	}
	oldest := math.MaxInt
	for _, number := range asked.Turns {
		switch row, err := r.recordedTurn(number); {
		case err != nil:
			return choice, err
		case row.EndedAt.IsZero():
			return choice, errStillGoingOn(name, number)
		case row.Files > 0:
			oldest = min(oldest, number)
		}
	}
	rows, err := r.opts.Ledger.UndoableTurns(name, commitWindow, oldest)
	if err != nil {
		return choice, err
	}
	for _, row := range rows {
		t := git.Turn{
			Number: row.Number, Prompt: row.Prompt, Undoes: row.Undoes, Restores: row.Restores, Before: row.Before, After: row.After,
			Outside: row.Kind == turn.Outside, ByUser: row.Kind == turn.Outside || row.Agent == control.Operator,
			HeadBefore: store.Head(ctx, row.Before), HeadAfter: store.Head(ctx, row.After),
		}
		edits, err := store.Edits(ctx, row.Before, row.After)
		if err != nil && slices.Contains(asked.Turns, row.Number) {
			return choice, err
		} else if err != nil {
			continue // A turn whose checkpoints were lost must not keep later ones from being committed.
		}
		commits, err := r.opts.Ledger.Commits(row)
		if err != nil {
			return choice, err
		}
		for _, e := range edits {
			edit := git.Edit{Path: git.Path(e.Path), Before: e.Before, After: e.After, Withheld: e.Withheld, Commit: commits[e.Path]}
			t.Edits = append(t.Edits, edit)
		}
		choice.Turns = append(choice.Turns, t)
	}
	choice.Paths = relativeAll(r.opts.Sandbox, asked.Paths)
	return choice, ctx.Err()
}

// Contents sends the content of each file, in order.
func (r *Recorder) Contents(ctx context.Context, files []git.Stored, send func([]byte) error) error {
	store, err := r.store.open()
	if err != nil {
		return err
	}
	views := map[checkpoint.ID]sandbox.FS{} // Each remembers its folders.
	for _, at := range files {
		if views[at.In] == nil {
			views[at.In] = store.FS(at.In)
		}
		content, err := at.Read(ctx, views[at.In])
		if err != nil {
			return err
		}
		if err := send(content); err != nil {
			return err
		}
	}
	return nil
}

// Committed logs a commit that a client has made, and notes which of the turns' files it has.
func (r *Recorder) Committed(made git.Made) error {
	if len(made.Turns) == 0 {
		return nil
	}
	var numbers []string
	for _, t := range made.Turns {
		numbers = append(numbers, strconv.Itoa(t.Number))
		r.mu.Lock()
		if r.outside != nil && r.outside.Number == t.Number { // Later edits are not in the commit, so they begin another entry.
			r.outside = nil
		}
		r.mu.Unlock()
		paths := make([]string, len(t.Edits))
		for i, edit := range t.Edits {
			paths[i] = string(edit.Path)
		}
		if err := r.opts.Ledger.AddCommit(r.opts.Sandbox.Name, t.Number, t.After, paths, made.Commit); err != nil {
			return err
		}
	}
	what := "turn "
	if len(numbers) > 1 {
		what = "turns "
	}
	what += phrase.List(numbers)
	r.opts.Journal.Logf(control.EventCommitted, "", "committed %s as %.7s: %s", what, made.Commit, phrase.Excerpt(made.Subject))
	return nil
}
