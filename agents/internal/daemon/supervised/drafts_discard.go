package supervised

import (
	"cmp"
	"context"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/sandbox/workspace"
)

// Discard drops an agent's unlanded work at or under some paths, or with none all of it.
func (ds *Drafts) Discard(ctx context.Context, name string, paths []string) (dropped workspace.Discarded, _ error) {
	s := ds.s
	defer s.lock()()
	d, err := ds.find(name)
	if err == nil {
		paths, err = s.recorder.Inside(paths)
	}
	if err == nil {
		err = d.awaitIdle(ctx, "discard")
	}
	if err != nil {
		return dropped, err
	}
	wasInLine := d.landing != nil
	d.landing.withdraw("the operator discards work first")
	handle := d.handle
	err = d.occupy(func() (err error) {
		s.aside(func() { dropped, err = handle.Discard(context.WithoutCancel(ctx), paths...) })
		d.refreshViews(ctx)
		d.lookOrLog()
		return err
	})
	d.landIfDue() // What is left goes back in line.
	if err != nil {
		return dropped, d.explain(err)
	}
	d.dropSentBack() // The operator has taken the matter in hand.
	if (wasInLine || len(d.prompts) > 0) && !d.busy() {
		d.conclude(verdict{outcome: control.OutcomeRevoked, reason: "the operator discarded its work"})
	}
	if kept := cmp.Or(dropped.Patch, dropped.Copies, dropped.Commits); kept != "" {
		d.addNews("The user has discarded changes of yours that had not landed.")
		files := phrase.Count(len(dropped.Changes), "file")
		s.journal.Logf(control.EventDraft, name, "had %s discarded from its draft; a copy is in %s", files, kept)
	}
	return dropped, nil
}
