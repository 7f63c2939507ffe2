package panel

import (
	"context"
	"fmt"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
)

// diffActions open the diff of the turn under the cursor, of a range that ends there, or of its agent.
func (h *historyPage) diffActions() []Action {
	enter := act("", "enter", "Show turn's diff", showTurnDiff).looks().needs(needTurn).urgentHint("diff", OnPage)
	if first, last := h.span(); first != last {
		title, opts := fmt.Sprintf("turns %d to %d", first, last), control.DiffOptions{Span: control.Span{Turn: first}, Through: last}
		if h.Path != "" {
			opts.Paths = []string{h.Path}
		}
		enter = act("", "enter", "Show diff of "+title, showTurns("Diff of "+title, opts)).looks().urgentHint("diff of "+title, OnPage)
	}
	pointed := h.turns[h.list.selected]
	mark := does(func() {
		if h.mark == 0 {
			h.mark = max(pointed.Number, 1)
		} else {
			h.mark = 0
		}
	})
	needAgent := func(*Scene) string { return unless(pointed.Agent != "", "this is no agent's turn: move to one") }
	agents := showTurns("Diff of all turns by "+pointed.Agent, control.DiffOptions{Agent: pointed.Agent})
	return []Action{
		enter,
		act("", "v", "Begin or drop a range", mark).looks().needs(needTurn).hint("range", OnPage),
		act("", "A", "Diff of all the agent's turns", agents).looks().needs(needAgent).hint("agent's diff", OnPage),
	}
}

// span returns the turns from the mark to the cursor. Without a mark, both are zero.
func (h *historyPage) span() (first, last int) {
	if h.mark == 0 {
		return 0, 0
	}
	pointed := max(h.turns[h.list.selected].Number, 1)
	return min(h.mark, pointed), max(h.mark, pointed)
}

func showTurns(title string, opts control.DiffOptions) Step {
	opts.Partial = true
	return func(s *Scene) tea.Msg {
		fetch := func(ctx context.Context, _ string) (*Reader, error) {
			r, err := readDiff(ctx, s, title, opts)
			if err == nil {
				r.addComments(ctx, s, Subject{})
			}
			if err == nil && len(opts.Paths) == 0 {
				markSeen(ctx, s, opts.Turn, opts.Through)
			}
			return r, err
		}
		return load(s, "Comparing…", fetch, func(_ *Scene, r *Reader) tea.Msg { return Push{Page: &readerPage{Reader: r, several: true}} })
	}
}
