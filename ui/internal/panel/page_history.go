package panel

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

const (
	// historyTurns is how many turns the page lists.
	historyTurns = 1000
	// maxNamed is how many things a sentence lists.
	maxNamed = 6
)

// historyActions act on the scene's subject, which may be a panel's or a page's.
func historyActions() []Action {
	const diffs = "Diff of turn, of all"
	diffAll := func(s *Scene) tea.Msg { return showDiff(s, 0, "") }
	undo := func(s *Scene) tea.Msg { return NewUndo(s.Turn).Open(s) }
	restore := func(s *Scene) tea.Msg { return newRevert(s.Turn, control.Restore).Open(s) }
	inHistory := func(s *Scene) bool { return isA[*History](s.Page) }
	// While an agent waits for the turn, the footer offers a fork, in which it would not have to.
	forkHelps := func(s *Scene) bool { return inHistory(s) || (s.Page == nil && len(s.Sandbox.Queue) > 0) }
	return slices.Concat(group("History",
		act("history", "h", "History of turns", showHistory).looks().onPages().needs(needSandbox).
			urgentHint("history", AgentsID, TurnID, ChangesID).hintIf(func(s *Scene) bool { return len(s.Turns) > 0 }),
		act("diff", "C", "Diff of the turn", showTurnDiff).row(diffs).looks().needs(needSandbox, needTurn).hint("diff", TurnID),
		act("diff_all", "=", "Diff since the beginning", diffAll).row(diffs).looks().onPages().needs(needSandbox).
			hint("all changes", ChangesID),
		act("undo", "u", "Undo the turn", undo).onPages().needs(needEndedTurn, needNotBeginning).urgentHint("undo", ChangesID, OnPage),
		act("restore", "U", "Restore files to the turn", restore).onPages().needs(needEndedTurn).hint("restore", OnPage).hintIf(inHistory),
	), group("Sandbox",
		act("fork", "b", "Fork sandbox", fork).onPages().needs(needSandbox).
			urgentHint("fork", SandboxesID, AgentsID, TurnID, ChangesID, PanesID, OnPage).hintIf(forkHelps),
	), group("History",
		act("find_file", "f", "Find a file", findFile).looks().onPages().needs(needSandbox, needRunning).
			hint("find file", AgentsID, ChangesID),
	))
}

// History is the page of turns that have ended, newest first, above the details of
// the one under the cursor.
type History struct {
	// Path is the file that it is about, if any.
	Path string

	all, shown     []control.TurnRecord
	filter         string
	cursor, offset int
	height         int
}

func showHistory(s *Scene) tea.Msg {
	h := &History{}
	if s.Page != nil {
		h.Path = s.File
	}
	// One that is open already makes way, so that going to and fro piles nothing up.
	twin := func(open Page) bool { return isA[*History](open) && open.(*History).Path == h.Path }
	fetch := func(ctx context.Context, _ string) ([]control.TurnRecord, error) { return h.fetch(ctx, s) }
	return load(s, "Reading the history…", fetch, func(_ *Scene, turns []control.TurnRecord) tea.Msg {
		h.Set(turns)
		return Batch{ClosePages(twin), Push{Page: h}}
	})
}

func (h *History) fetch(ctx context.Context, s *Scene) ([]control.TurnRecord, error) {
	return s.Client.Turns(ctx, s.Sandbox.Name, control.TurnsOptions{Last: historyTurns, Path: h.Path})
}

// Actions implements [Part].
func (*History) Actions() []Action {
	return []Action{
		act("", "enter", "Show turn's diff", showTurnDiff).looks().needs(needTurn).urgentHint("diff", OnPage),
		filterAction("Filter by words", "filter"),
	}
}

// Contribute makes the turn under the cursor the subject.
func (h *History) Contribute(s *Scene) {
	turn, ok := h.Selected()
	s.Subject = Subject{Turn: turn.Number, HasTurn: ok, File: h.Path}
}

// Update implements [Part]. The page reloads whenever a turn has ended.
func (h *History) Update(s *Scene, msg tea.Msg) tea.Msg {
	switch msg := msg.(type) {
	case Move:
		h.cursor = max(0, min(h.cursor+msg.Rows, len(h.shown)-1))
	case Click:
		if row := msg.Y - 2; row >= 0 && row < h.height && h.offset+row < len(h.shown) {
			h.cursor = h.offset + row
		}
	case pastTurns:
		return tea.Cmd(func() tea.Msg {
			turns, err := h.fetch(s.Context, s)
			if err != nil {
				return nil // The watch reports whatever is wrong.
			}
			return does(func() { h.Set(turns) })
		})
	}
	return updateFilter(h, msg, "filter")
}

// Set replaces the turns, which are oldest first. The cursor stays on its turn.
func (h *History) Set(turns []control.TurnRecord) {
	h.all = slices.Clone(turns)
	slices.Reverse(h.all)
	if h.Path == "" {
		h.all = append(h.all, control.TurnRecord{Undoable: true}) // Turn zero can be restored and forked.
	}
	h.SetFilter(h.filter)
}

// Selected returns the turn under the cursor. Number zero is the sandbox's beginning.
func (h *History) Selected() (turn control.TurnRecord, ok bool) {
	if len(h.shown) == 0 {
		return turn, false
	}
	return h.shown[h.cursor], true
}

// SetFilter keeps the turns that have every word of text, in their paths too.
func (h *History) SetFilter(text string) {
	was, had := h.Selected()
	h.filter, h.shown = text, h.all
	if text != "" {
		h.shown = slices.DeleteFunc(slices.Clone(h.all), func(t control.TurnRecord) bool {
			parts := []string{fmt.Sprint(t.Number), plain.Author(t), t.Prompt, t.Command, string(t.Outcome)}
			for _, change := range t.Changes {
				parts = append(parts, change.Path)
			}
			return !hasWords(strings.Join(parts, " "), text)
		})
	}
	h.cursor = max(slices.IndexFunc(h.shown, func(t control.TurnRecord) bool { return had && t.Number == was.Number }), 0)
}

// Filter returns the filter.
func (h *History) Filter() string { return h.filter }

// Rows implements [Page].
func (h *History) Rows() int { return h.height }

// View implements [Part].
func (h *History) View(c Canvas, at Place, _ *Scene) []string {
	frame := Frame{Title: c.Accent.Bold(true).Render("History"), Focused: at.Focused}
	if h.Path != "" {
		frame.Title += " of " + c.Path(h.Path, at.W/2)
	}
	if h.filter != "" {
		frame.Note = filterNote(c, h.filter)
	}
	selected, ok := h.Selected()
	if !ok && h.filter != "" {
		return c.Box(at.Rect, frame, noMatch(c))
	} else if !ok {
		return c.Box(at.Rect, frame, []string{c.Muted.Render("No turn has changed it."), c.Hint("esc", "goes back")})
	}
	list, details := at.Rect, at.Rect
	list.H = max(at.H/3, min(len(h.all)+3, at.H*3/5))
	details.H -= list.H
	h.height = list.H - 3
	h.offset = scrollTo(h.cursor, h.offset, h.height, len(h.shown))
	if len(h.shown) > h.height {
		frame.FooterNote = c.Muted.Render(fmt.Sprintf("%d of %d", h.cursor+1, len(h.shown)))
	}
	body := []string{c.Muted.Render(historyRow(c, at.W-4, "  ", "turn", "agent", "prompt or command", "took", "outcome", "files", "lines"))}
	for i := h.offset; i < min(h.offset+h.height, len(h.shown)); i++ {
		body = append(body, turnRow(c, h.shown[i], at.W-4, i == h.cursor))
	}
	return append(c.Box(list, frame, body), turnDetails(c, details, selected)...)
}

func historyRow(c Canvas, width int, cursor, number, agent, what, took, outcome, files, lines string) string {
	return c.Spread(cursor+c.right(number, 4)+" "+c.Fit(agent, max(9, width/10))+" "+what,
		c.right(took, 5)+"  "+c.Fit(outcome, max(9, min(width/8, 13)))+c.right(files, 6)+" "+c.Fit(lines, max(11, width/9)), width)
}

func turnRow(c Canvas, t control.TurnRecord, width int, selected bool) string {
	style := c.Strong.Bold(selected)
	what, took, outcome := style.Render(plain.Line(plain.Task(t))), plain.Clock(t.EndedAt.Sub(t.StartedAt)), c.Holding.Render("✓ ok")
	if t.Outside || t.Number == 0 {
		what, took, outcome = c.Muted.Render(plain.Task(t)), "", ""
	} else if t.Outcome != control.OutcomeOK {
		outcome = c.Failure.Render("✗ " + string(t.Outcome))
	}
	files, lines := c.Muted.Render("·"), lineCounts(c, t.Added, t.Removed)
	if t.Files > 0 {
		files = fmt.Sprint(t.Files)
	}
	if !t.Undoable && t.Problem != "" {
		lines = c.Failure.Render("! no record")
	} else if !t.Undoable {
		lines = c.Muted.Render("expired")
	}
	number, author := style.Render(fmt.Sprint(t.Number)), style.Render(plain.Line(plain.Author(t)))
	return historyRow(c, width, pointer(c, selected), number, author, what, c.Muted.Render(took), outcome, files, lines)
}

func turnDetails(c Canvas, at Rect, t control.TurnRecord) []string {
	width := at.W - 4
	if t.Number == 0 {
		return c.Box(at, Frame{Title: c.Strong.Render("The beginning")}, []string{
			c.Muted.Render("The files before any turn."), c.Hint("enter", "shows all that has changed since"),
		})
	}
	frame := Frame{Title: c.Strong.Render(fmt.Sprintf("Turn %d", t.Number)), Note: c.Muted.Render(t.EndedAt.Local().Format(time.DateTime))}
	body := c.Wrap(plain.Line(cmp.Or(plain.Task(t), "A turn without a command.")), width, c.Muted)
	body = body[:min(len(body), at.H/3)]
	switch {
	case t.Problem != "":
		body = append(body, c.Wrap("! "+plain.Line(t.Problem), width, c.Failure)...)
	case !t.Undoable:
		body = append(body, c.Waiting.Render("Its checkpoints have expired or were off, so it has no diff or undo."))
	case t.Files == 0:
		body = append(body, "It changed nothing.")
	}
	room := max(at.H-2-len(body), 0)
	if len(t.Changes) > room {
		frame.FooterNote = c.Muted.Render(fmt.Sprintf("and %d more", len(t.Changes)-room))
	}
	for _, change := range t.Changes[:min(len(t.Changes), room)] {
		left, right := changeRow(c, change, width-1)
		body = append(body, left+"  "+right)
	}
	return c.Box(at, frame, body)
}

func moment(turn int) string {
	if turn == 0 {
		return "at the beginning"
	}
	return fmt.Sprintf("after turn %d", turn)
}
