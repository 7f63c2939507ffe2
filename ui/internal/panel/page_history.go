package panel

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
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

// historyPage is the page of turns that have ended, newest first, above the details of
// the one under the cursor.
type historyPage struct {
	// Path is the file that it is about, if any.
	Path string

	// list names the turns by their numbers.
	list   List
	turns  map[string]control.TurnRecord
	reload feed
	git    gitMarks
	// unseen is the sandbox's unseen turns, as of the last reload.
	unseen []int
	// mark is the turn at which a range was begun, or zero.
	mark int
}

func showHistory(s *Scene) tea.Msg {
	h := &historyPage{unseen: s.Sandbox.Unseen}
	if s.Page != nil {
		h.Path = s.File
	}
	// It replaces an open history of the same file, so that going to and fro does not pile pages up.
	twin := func(open Page) bool { return isA[*historyPage](open) && open.(*historyPage).Path == h.Path }
	fetch := func(ctx context.Context, _ string) ([]control.TurnRecord, error) { return h.fetch(ctx, s) }
	return load(s, "Reading the history…", fetch, func(_ *Scene, turns []control.TurnRecord) tea.Msg {
		h.Set(turns)
		return Batch{ClosePages(twin), Push{Page: h}}
	})
}

func (h *historyPage) fetch(ctx context.Context, s *Scene) ([]control.TurnRecord, error) {
	return s.Client.Turns(ctx, s.Sandbox.Name, control.TurnsOptions{Last: historyTurns, Path: h.Path})
}

func (h *historyPage) Actions() []Action {
	return append(h.diffActions(), answerAction(), markAllAction(), filterAction("Filter by words", "filter"))
}

// Contribute makes the turn under the cursor the subject.
func (h *historyPage) Contribute(s *Scene) {
	s.Subject = Subject{Turn: h.turns[h.list.selected].Number, HasTurn: h.list.selected != "", File: h.Path}
}

// Update reloads the page whenever a turn has ended or been seen. That ends an earlier reload, whose answer might come last.
func (h *historyPage) Update(s *Scene, msg tea.Msg) tea.Msg {
	_, ended := msg.(pastTurns)
	switch {
	case msg == Closed{}:
		h.git.feed.end()
		h.reload.end()
	case ended, msg == Follow{} && !slices.Equal(h.unseen, s.Sandbox.Unseen):
		h.reload.end()
		h.unseen = s.Sandbox.Unseen
		return h.reload.follow(s, true, "", func(ctx context.Context, deliver func(Step)) {
			if turns, err := h.fetch(ctx, s); err == nil { // The watch reports whatever is wrong.
				deliver(does(func() { h.Set(turns) }))
			}
		})
	case msg == clearFilter{} && h.mark != 0:
		h.mark = 0
		return Batch{}
	case msg == Follow{}:
		return h.git.follow(s)
	}
	return h.list.update(msg)
}

// Set replaces the turns, which are oldest first. The cursor stays on its turn.
func (h *historyPage) Set(turns []control.TurnRecord) {
	if h.Path == "" {
		turns = append([]control.TurnRecord{{Undoable: true}}, turns...) // Turn zero can be restored and forked.
	}
	h.turns, h.list.words, h.list.toTop = map[string]control.TurnRecord{}, map[string]string{}, true
	var numbers []string
	for _, t := range slices.Backward(turns) {
		number, paths := strconv.Itoa(t.Number), changedPaths(t.Changes)
		h.list.words[number] = fmt.Sprintln(number, plain.Author(t), t.Prompt, t.Answer, t.Command, t.Outcome, strings.Join(paths, " "))
		numbers, h.turns[number] = append(numbers, number), t
	}
	h.list.SetNames(numbers)
}

func (h *historyPage) Rows() int { return h.list.height }

func (h *historyPage) View(c Canvas, at Place, _ *Scene) []string {
	frame := Frame{Title: c.Accent.Bold(true).Render("History")}
	if h.Path != "" {
		frame.Title += " of " + c.Path(h.Path, at.W/2)
	}
	if first, last := h.span(); first > 0 {
		frame.Title += c.Accent.Render(fmt.Sprintf(" · turns %d..%d", first, last))
	}
	if h.list.selected == "" {
		return h.list.draw(c, at, frame, []string{c.Muted.Render("No turn has changed it."), c.Hint("esc", "goes back")}, nil)
	}
	list, details := at.SplitTop(max(at.H/3, min(len(h.turns)+3, at.H*3/5)))
	at.Rect = list
	left, right := historyRow(c, at.W-4, "turn", "agent", "prompt or command", "took", "outcome", "files", "lines")
	gitColumn := func(text string) string {
		if !h.git.feed.running() {
			return ""
		}
		return c.right(text, 4)
	}
	h.list.heading = c.Muted.Render(c.Spread("  "+left, right+gitColumn("git"), at.W-4))
	pointed := h.turns[h.list.selected]
	_, inGit := h.git.of(c, pointed.Number)
	return append(h.list.draw(c, at, frame, nil, func(number string) (string, string) {
		left, right := turnRow(c, h.turns[number], at.W-4, number == h.list.selected)
		glyph, _ := h.git.of(c, h.turns[number].Number)
		return left, right + gitColumn(glyph+" ")
	}), turnDetails(c, details, pointed, inGit)...)
}

func historyRow(c Canvas, width int, number, agent, what, took, outcome, files, lines string) (left, right string) {
	return c.right(number, 5) + " " + c.Fit(agent, max(9, width/10)) + " " + what,
		c.right(took, 5) + "  " + c.Fit(outcome, max(9, min(width/8, 13))) + c.right(files, 6) + " " + c.Fit(lines, max(11, width/9))
}

func turnRow(c Canvas, t control.TurnRecord, width int, selected bool) (left, right string) {
	style := c.Strong.Bold(selected)
	what, took, outcome := style.Render(plain.Line(plain.Task(t))), plain.Clock(t.EndedAt.Sub(t.StartedAt)), outcomeMark(c, t.Outcome)
	if t.Outside || t.Number == 0 {
		what, took, outcome = c.Muted.Render(plain.Task(t)), "", ""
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
	number, author := unseenMark(c, t.Unseen)+style.Render(fmt.Sprint(t.Number)), style.Render(plain.Line(plain.Author(t)))
	return historyRow(c, width, number, author, what, c.Muted.Render(took), outcome, files, lines)
}

func outcomeMark(c Canvas, outcome control.Outcome) string {
	if outcome == control.OutcomeOK {
		return c.Holding.Render("✓ ok")
	}
	return c.Failure.Render("✗ " + plain.Words(outcome))
}

// turnDetails draws the box below the list.
func turnDetails(c Canvas, at Rect, t control.TurnRecord, inGit string) []string {
	width := at.W - 4
	if t.Number == 0 {
		return c.Box(at, Frame{Title: c.Strong.Render("The beginning")}, []string{
			c.Muted.Render("The files before any turn."), c.Hint("enter", "shows all that has changed since"),
		})
	}
	frame := Frame{Title: c.Strong.Render(fmt.Sprintf("Turn %d", t.Number)), Note: c.Muted.Render(t.EndedAt.Local().Format(time.DateTime))}
	if t.Unseen {
		frame.Title += " " + unseenMark(c, true) + c.Accent.Render(" unseen")
	}
	if inGit != "" {
		frame.Title += "  " + inGit
	}
	body := c.Wrap(cmp.Or(plain.Task(t), "A turn without a command."), width, c.Muted)
	body = body[:min(len(body), at.H/4)]
	if t.Prompt != "" {
		body = slices.Concat(promptText(c, t.Prompt, width, at.H/4), c.prose(briefAnswer(t.Agent, t.Answer), width, at.H/4), []string{""})
		frame.Footer = c.Muted.Render(plain.Usage(t.Usage))
	}
	if t.Failure != "" {
		body = append(body, c.Wrap("✗ "+t.Failure, width, c.Failure)...)
	}
	switch {
	case t.Problem != "":
		body = append(body, c.Wrap("! "+t.Problem, width, c.Failure)...)
	case !t.Undoable:
		body = append(body, c.Waiting.Render("Its checkpoints have expired or were off, so it has no diff or undo."))
	case t.Files == 0 && t.Failure == "":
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

// momentAfter words the moment at which a turn ended. Turn zero is the sandbox's beginning.
func momentAfter(turn int) string {
	if turn == 0 {
		return "at the beginning"
	}
	return fmt.Sprintf("after turn %d", turn)
}
