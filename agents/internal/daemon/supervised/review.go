package supervised

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/history"
	"github.com/baton/baton/agents/internal/daemon/review"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/workspace"
)

// shownUnseen bounds [control.Sandbox.Unseen], which every update to a watcher repeats.
const shownUnseen = 100

// AskForReview queues a prompt with the patch of a turn or a draft.
func (h *History) AskForReview(ctx context.Context, opts control.AskOptions) (asked control.Asked, _ error) {
	s := h.s
	note, err := review.Clean("note", opts.Note)
	if err != nil {
		return asked, err
	}
	patch, err := h.readPatch(ctx, opts)
	if err != nil {
		return asked, err
	}
	turn, err := s.shared.ledger.NumberedTurn(s.Name, opts.Turn)
	if err != nil {
		return asked, err
	}
	what, task := "all changes to this workspace so far", cmp.Or(turn.Prompt, turn.Command)
	if opts.Turn != 0 {
		what = fmt.Sprintf("the changes of turn %d, by %s", opts.Turn, cmp.Or(turn.Agent, "somebody outside any turn"))
		prompts, err := s.Prompts.List(control.PromptsOptions{Turn: opts.Turn})
		if err != nil {
			return asked, err
		}
		texts := make([]string, len(prompts))
		for i, pr := range prompts {
			texts[i] = pr.Text
		}
		task = cmp.Or(strings.Join(texts, "\n\n"), task)
	}
	if patch.Text == "" && len(patch.LeftOut) == 0 {
		return asked, wire.Refused.Withf("no file has changed there, so there is nothing to review: see `baton turns %s`", s.Name)
	}

	defer s.lock()()
	if d := s.Drafts.of(opts.Draft); d != nil {
		what = fmt.Sprintf("the changes that %s has made in its draft, which your files do not have yet", d.Agent)
		task, turn.Agent = cmp.Or(d.Prompt, d.Command), d.Agent
	}
	reviewer := cmp.Or(opts.Agent, h.reader(turn.Agent))
	if reviewer == "" {
		return asked, wire.Invalid.Withf("%s has no other read-only agent that takes prompts: name a reviewer, or attach one with "+
			"`baton attach %[1]s reviewer --mode read_only --profile PROFILE`", s.Name)
	}
	queued, err := s.Prompts.queue([]string{reviewer}, review.Request(what, task, note, patch))
	if err != nil {
		return asked, err
	}
	return control.Asked{Prompt: queued[0], LeftOut: patch.LeftOut}, nil
}

// readPatch returns as much of the patch to review as a prompt has room for. It runs without the mutex.
func (h *History) readPatch(ctx context.Context, opts control.AskOptions) (review.Patch, error) {
	from, to := io.Pipe()
	defer from.Close()
	go func() { to.CloseWithError(h.Diff(ctx, opts.Draft, wire.Diff{Turn: opts.Turn, NoBinary: true}, to)) }()
	return review.ReadPatch(from)
}

// reader returns the first read-only agent but the author that can take a prompt, or "".
func (h *History) reader(author string) string {
	for _, a := range h.s.Agents.attached() {
		if a.Mode == workspace.ReadOnly && a.Name != author && h.s.Prompts.checkRecipient(a.Name) == nil {
			return a.Name
		}
	}
	return ""
}

// MarkSeen marks some turns as seen, or with none all. It returns those that were not.
func (h *History) MarkSeen(numbers []int) ([]int, error) {
	s, store := h.s, h.s.shared.ledger
	unseen, err := store.UnseenTurns(s.Name, -1)
	if err != nil {
		return nil, err
	}
	last, err := store.LastTurn(s.Name)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(numbers, func(number int) bool { return number < 1 || number > last }); i >= 0 {
		return nil, history.NoSuchTurn(s.Name, numbers[i])
	}
	unseen = slices.DeleteFunc(unseen, func(number int) bool { return len(numbers) > 0 && !slices.Contains(numbers, number) })
	defer s.journal.Touch()
	return unseen, store.MarkSeen(s.Name, unseen)
}

// describeReview adds the count of comments and the unseen turns to a view. It needs no mutex.
// It ignores a ledger that cannot be read, which the supervisor's status reports.
func (s *Sandbox) describeReview(view *control.Sandbox) {
	view.Comments, _ = s.Comments.table.Count()
	unseen, _ := s.shared.ledger.UnseenTurns(s.Name, shownUnseen)
	// The ledger has a turn's end a moment before the lock passes on.
	stillShown := func(number int) bool { return view.Turn != nil && view.Turn.Number == number }
	view.Unseen = append(view.Unseen, slices.DeleteFunc(unseen, stillShown)...)
}
