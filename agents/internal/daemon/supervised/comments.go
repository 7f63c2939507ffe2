package supervised

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/history"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/daemon/review"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/workspace"
)

// maxCommented is the largest file in which lines are looked for, as it is the largest that a diff compares.
const maxCommented = 8 << 20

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

// anchor returns a comment with no text yet: it quotes the excerpt's lines unless they may be secret,
// notes how to find them again, and names the agent that wrote them.
func (cs *Comments) anchor(ctx context.Context, on control.Excerpt) (c ledger.Comment, _ error) {
	s := cs.s
	if err := review.Check(on); err != nil {
		return c, err
	}
	name := phrase.Command(on.Path)
	on.Path = s.recorder.Relative(on.Path)
	if !filepath.IsLocal(on.Path) {
		return c, wire.Invalid.Withf("%s is no file in the workspace: give a path as `baton diff %s` shows it", name, s.Name)
	}
	origin, err := s.recorder.OriginOf(on.Path, on.Turn)
	if err != nil {
		return c, err
	}
	if on.Draft != "" {
		withheld := func(c checkpoint.Change) bool { return c.Path == on.Path && c.Content == checkpoint.Secret }
		err = s.Drafts.withWork(ctx, on.Draft, func(_ *checkpoint.Store, work workspace.Work) error {
			origin = history.Origin{Agent: on.Draft, Secret: origin.Secret || slices.ContainsFunc(work.Changes, withheld)}
			return nil
		})
		if err != nil {
			return c, err
		}
	}
	var file []string
	var linked bool
	err = cs.withFiles(ctx, on, func(files sandbox.FS) (err error) {
		linked = isLinked(ctx, files, on.Path)
		switch file, err = readLines(ctx, files, on.Path); {
		case len(on.Quote) > 0: // It was on view, even if the file has gone since.
			return nil
		case errors.Is(err, fs.ErrNotExist):
			return wire.NotFound.Withf("there is no file %s%s: give a path as `baton diff %s` shows it, with --removed for removed lines",
				name, review.When(on), s.Name)
		}
		return err
	})
	if err == nil {
		on.Quote, err = review.Quote(on, file)
	}
	if linked || origin.Secret || checkpoint.IsSecret(on.Path) {
		on.Quote = []string{}
	}
	return ledger.Comment{Comment: control.Comment{Excerpt: on, Agent: origin.Agent}, Anchor: review.NewAnchor(on, file)}, err
}

// withFiles gives use the files in which an excerpt has its numbers.
func (cs *Comments) withFiles(ctx context.Context, on control.Excerpt, use func(sandbox.FS) error) error {
	switch {
	case on.Draft != "" && on.Removed:
		return cs.s.Drafts.withWork(ctx, on.Draft, func(store *checkpoint.Store, work workspace.Work) error {
			return use(store.FS(work.Step.Before))
		})
	case on.Turn == 0 && !on.Removed && cs.s.Live(): // A checkpoint would lack an ignored file.
		return cs.withPresentFiles(on.Draft, use)
	}
	return cs.s.History.Read(func(r *history.Recorder) error {
		return r.WithFiles(ctx, on.Turn, func(before, after sandbox.FS) error {
			if on.Removed {
				return use(before)
			}
			return use(after)
		})
	})
}

// withPresentFiles gives use an agent's draft, or the checkout if there is no such draft.
func (cs *Comments) withPresentFiles(draft string, use func(sandbox.FS) error) error {
	unlock := cs.s.lock()
	has := cs.s.Drafts.of(draft) != nil
	unlock()
	if has {
		return cs.s.Drafts.read(draft, func(handle *workspace.Draft) error { return use(handle.Sandbox()) })
	}
	return cs.s.Files.Read(func(sb sandbox.Sandbox) error { return use(sb) })
}

// isLinked reports whether a path goes through a symbolic link, which may lead to a secret.
func isLinked(ctx context.Context, files sandbox.FS, at string) bool {
	for ; at != "."; at = path.Dir(at) {
		if info, err := files.Lstat(ctx, at); err == nil && info.Mode&fs.ModeSymlink != 0 {
			return true
		}
	}
	return false
}

func readLines(ctx context.Context, files sandbox.FS, at string) ([]string, error) {
	file, err := files.Open(ctx, at)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var content strings.Builder
	if _, err := io.Copy(&content, io.LimitReader(file, maxCommented+1)); err != nil {
		return nil, err
	}
	if content.Len() > maxCommented || strings.Contains(content.String(), "\x00") {
		return nil, wire.Refused.Withf("%s is binary or larger than %d MiB, so it has no lines: name it in a prompt instead",
			phrase.Command(at), maxCommented>>20)
	}
	return review.Split(content.String()), nil
}

// located describes comments, each with where its lines are now. Neighbours on the same file share one reading of it.
func (cs *Comments) located(ctx context.Context, comments ...ledger.Comment) []control.Comment {
	views := viewsOf(comments)
	var file []string
	var missing, read bool
	for i, c := range comments {
		if i == 0 || c.Path != comments[i-1].Path || c.Draft != comments[i-1].Draft {
			missing, read = false, false
			// This fails in a sandbox that has stopped, where the lines then count as unknown.
			_ = cs.withPresentFiles(c.Draft, func(files sandbox.FS) (err error) {
				file, err = readLines(ctx, files, c.Path)
				missing, read = errors.Is(err, fs.ErrNotExist), err == nil
				return nil
			})
		}
		switch {
		case read:
			views[i].Now = c.Anchor.Locate(file)
		case missing && !c.Removed:
			views[i].Now.State = control.LinesFileGone
		default:
			views[i].Now.State = control.LinesUnknown
		}
	}
	return views
}
