package panel

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
)

// historyActions act on the scene's subject, which may be a panel's or a page's.
func historyActions() []Action {
	diffAll := func(s *Scene) tea.Msg { return showDiff(s, 0, "") }
	undo := func(s *Scene) tea.Msg { return newRevert(s.Turn, control.Undo).open(s) }
	restore := func(s *Scene) tea.Msg { return newRevert(s.Turn, control.Restore).open(s) }
	inHistory := func(s *Scene) bool { return isA[*historyPage](s.Page) }
	// While an agent waits for the turn, the footer offers a fork, in which it would not have to, unless a draft would do.
	forkHelps := func(s *Scene) bool {
		waits := slices.ContainsFunc(s.Sandbox.Waiting, func(w control.Waiter) bool { return !w.Landing })
		return inHistory(s) || (s.Page == nil && waits && s.HeldUp() == "")
	}
	return slices.Concat(group("Sandbox",
		act("fork", "b", "Fork sandbox", fork).onPages().needs(needSandbox).
			urgentHint("fork", SandboxesID, AgentsID, TurnID, ChangesID, PanesID, OnPage).hintIf(forkHelps),
	), group("History",
		act("history", "h", "History of turns", showHistory).looks().onPages().needs(needSandbox).
			urgentHint("history", AgentsID, TurnID, ChangesID).hintIf(func(s *Scene) bool { return len(s.Turns) > 0 }),
		act("find_file", "f", "Find a file", findFile).looks().onPages().needs(needSandbox, needRunning).
			hint("find file", AgentsID, ChangesID),
		act("diff", "C", "Diff of the turn", showTurnDiff).looks().needs(needSandbox, needTurn).hint("diff", TurnID),
		act("diff_all", "=", "Diff since the beginning", diffAll).looks().onPages().needs(needSandbox).
			hint("all changes", ChangesID),
		act("undo", "u", "Undo the turn", undo).onPages().needs(needEndedTurn, needNotBeginning).
			urgentHint("undo", AgentsID, TurnID, ChangesID, OnPage).hintIf(func(s *Scene) bool { return s.Draft == "" }),
		act("restore", "U", "Restore files to the turn", restore).onPages().needs(needEndedTurn).
			hint("restore", OnPage).hintIf(inHistory),
		commitAction(),
	))
}
