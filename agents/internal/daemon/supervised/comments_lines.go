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
