package panel

import (
	"context"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/ui/internal/plain"
)

// reviewActions lead to what waits for the user's review, from anywhere.
func reviewActions() []Action {
	elsewhere := func(s *Scene) bool { return !isA[*commentsPage](s.Page) && !isA[*revertPage](s.Page) }
	return group("History",
		act("next_unseen", ".", "Diff of the next unseen turn", showUnseen).looks().onPages().needs(needSandbox, needUnseen).
			urgentHint("unseen", AgentsID, TurnID, ChangesID, OnPage).hintIf(elsewhere),
		act("comments", "l", "List the unsent comments", showComments).looks().onPages().needs(needSandbox, needComments).
			urgentHint("comments", AgentsID, TurnID, ChangesID).hintIf(elsewhere),
	)
}

func needUnseen(s *Scene) string {
	return unless(len(s.Sandbox.Unseen) > 0, "you have seen every turn")
}

// showUnseen opens the oldest unseen turn, in place of a diff that is open. A workbench that only watches marks nothing as seen, so it
// goes to the unseen turn after the one on view.
func showUnseen(s *Scene) tea.Msg {
	unseen, at := s.Sandbox.Unseen, 0
	page, reading := s.Page.(*readerPage)
	if reading && s.Watching {
		at, _ = slices.BinarySearch(unseen, s.Turn+1)
	}
	open := showDiff(s, unseen[at%len(unseen)], "")
	if reading && !page.whole {
		open.Done = Batch{Close(page), open.Done}
	}
	return open
}

// markSeen clears the marks of the turns from first to last, whose diff has been read. If that fails, they stay for the user to see.
func markSeen(ctx context.Context, s *Scene, first, last int) {
	var ended []int
	for turn := max(first, 1); turn <= last; turn++ {
		if !inProgress(s.Sandbox, turn) {
			ended = append(ended, turn)
		}
	}
	if len(ended) > 0 && len(s.Sandbox.Unseen) > 0 && !s.Watching {
		_, _ = s.Client.Review.MarkSeen(ctx, s.Sandbox.Name, ended...)
	}
}

func markAllAction() Action {
	markAll := func(s *Scene) tea.Msg {
		call := func(ctx context.Context, sandbox string) ([]int, error) {
			return s.Client.Review.MarkSeen(ctx, sandbox)
		}
		return load(s, "", call, func(_ *Scene, marked []int) tea.Msg {
			return Inform("marked " + plain.Count(len(marked), "turn") + " as seen")
		})
	}
	return act("", "m", "Mark all turns as seen", markAll).needs(needSandbox, needUnseen).hint("all seen", OnPage)
}

// unseenMark is a dot for an unseen turn, and otherwise a blank of the same width.
func unseenMark(c Canvas, unseen bool) string {
	if unseen {
		return c.Accent.Render("•")
	}
	return " "
}
