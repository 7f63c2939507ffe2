package supervised

import (
	"context"
	"slices"
	"sync"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/daemon/review"
	"github.com/baton/baton/agents/internal/wire"
)

// Comments is a sandbox's unsent comments. Unlike the other parts, its functions run without the sandbox's mutex.
type Comments struct {
	s     *Sandbox
	table ledger.Comments
	// editing serializes their changes, so that a prompt carries exactly those that it deletes. It comes before the mutex.
	editing sync.Mutex
}

// Add stores a comment.
func (cs *Comments) Add(ctx context.Context, on control.Excerpt, text string) (control.Comment, error) {
	text, err := cleanComment(text)
	if err != nil {
		return control.Comment{}, err
	}
	added, err := cs.anchor(ctx, on)
	if err != nil {
		return control.Comment{}, err
	}
	added.Text = text
	err = cs.edit(func(all []ledger.Comment) (err error) {
		if err = review.CheckFit(viewsOf(append(all, added))); err == nil {
			added.ID, err = cs.table.Add(added)
		}
		return err
	})
	if err != nil {
		return control.Comment{}, err
	}
	return cs.located(ctx, added)[0], nil
}

func cleanComment(text string) (string, error) {
	text, err := review.Clean("comment", text)
	if err == nil && text == "" {
		err = wire.Invalid.With("the comment is empty: say what should change")
	}
	return text, err
}

// Edit replaces a comment's text.
func (cs *Comments) Edit(ctx context.Context, id int, text string) (control.Comment, error) {
	text, err := cleanComment(text)
	if err != nil {
		return control.Comment{}, err
	}
	var edited ledger.Comment
	err = cs.edit(func(all []ledger.Comment) error {
		i, err := cs.indexOf(all, id)
		if err != nil {
			return err
		}
		all[i].Text = text
		if err := review.CheckFit(viewsOf(all)); err != nil {
			return err
		}
		edited = all[i]
		return cs.table.SetText(id, text)
	})
	if err != nil {
		return control.Comment{}, err
	}
	return cs.located(ctx, edited)[0], nil
}

// Drop deletes all of some comments, or none.
func (cs *Comments) Drop(ctx context.Context, ids []int) ([]control.Comment, error) {
	var dropped []ledger.Comment
	err := cs.edit(func(all []ledger.Comment) error {
		for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
			i, err := cs.indexOf(all, id)
			if err != nil {
				return err
			}
			dropped = append(dropped, all[i])
		}
		return cs.table.Delete(ids)
	})
	if err != nil {
		return nil, err
	}
	return cs.located(ctx, dropped...), nil
}

// List returns the comments, each with what has become of its lines.
func (cs *Comments) List(ctx context.Context) ([]control.Comment, error) {
	all, err := cs.table.All()
	return cs.located(ctx, all...), err
}

// Send queues the comments as one prompt. Those on another agent's unlanded work stay, since only that one has their lines.
func (cs *Comments) Send(ctx context.Context, opts control.SendCommentsOptions) (sent control.Prompt, _ error) {
	note, err := review.Clean("note", opts.Note)
	if err != nil {
		return sent, err
	}
	err = cs.edit(func(all []ledger.Comment) error {
		if len(all) == 0 {
			return wire.Refused.Withf("%s has no unsent comments: make one with `baton comment %[1]s`", cs.s.Name)
		}
		recipient, err := recipientOf(all, opts.Agent)
		if err != nil {
			return err
		}
		owner := all[0].Draft
		inAnothersDraft := func(c ledger.Comment) bool { return c.Draft != recipient && cs.s.Drafts.holdsWork(c.Draft) }
		all = slices.DeleteFunc(all, inAnothersDraft)
		if len(all) == 0 {
			return wire.Refused.Withf("the comments are on work that only the draft of %s has: send them to %[1]s, or land that first", owner)
		}
		var ids []int
		for _, c := range all {
			ids = append(ids, c.ID)
		}
		text := review.Comments(cs.located(ctx, all...), note)
		defer cs.s.lock()()
		queued, err := cs.s.Prompts.queue([]string{recipient}, text, ids...)
		if err == nil {
			sent = queued[0]
		}
		return err
	})
	return sent, err
}

// recipientOf returns the named agent, or with no name the one agent whose work the comments are on.
func recipientOf(comments []ledger.Comment, named string) (string, error) {
	if named != "" {
		return named, nil
	}
	var authors []string
	for _, c := range comments {
		if c.Agent != "" && !slices.Contains(authors, c.Agent) {
			authors = append(authors, c.Agent)
		}
	}
	switch len(authors) {
	case 0:
		return "", wire.Invalid.With("no agent has changed the files with comments: name the agent that is to get them")
	case 1:
		return authors[0], nil
	}
	return "", wire.Invalid.Withf("the comments are on the work of %s: name the agent that is to get them", phrase.List(authors))
}

// Locate finds an excerpt in its file as that is now.
func (cs *Comments) Locate(ctx context.Context, lines control.Excerpt) (control.Whereabouts, error) {
	anchored, err := cs.anchor(ctx, lines)
	if err != nil {
		return control.Whereabouts{}, err
	}
	return cs.located(ctx, anchored)[0].Now, nil
}

// edit calls change with all the comments, while nobody else can change them.
func (cs *Comments) edit(change func(all []ledger.Comment) error) error {
	cs.editing.Lock()
	defer cs.editing.Unlock()
	all, err := cs.table.All()
	if err != nil {
		return err
	}
	defer cs.s.journal.Touch()
	return change(all)
}

func (cs *Comments) indexOf(all []ledger.Comment, id int) (int, error) {
	if i := slices.IndexFunc(all, func(c ledger.Comment) bool { return c.ID == id }); i >= 0 {
		return i, nil
	}
	return 0, wire.NotFound.Withf("%s has no unsent comment %d: see `baton comments %[1]s`", cs.s.Name, id)
}

func viewsOf(comments []ledger.Comment) []control.Comment {
	views := make([]control.Comment, len(comments))
	for i, c := range comments {
		views[i] = c.Comment
	}
	return views
}
