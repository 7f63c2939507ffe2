package panel

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

// turnPanel shows who holds the turn, who waits, and the recent past.
type turnPanel struct {
	// past is nil until the feed has delivered.
	past   pastTurns
	offset int // the first place of the queue that is on view
	// ending is the turn that was last seen to be ending, and endingSince when that began.
	ending      int
	endingSince time.Time
	// drafting is the work in drafts that is going on in sandbox, and drafted that which has ended.
	sandbox           identity
	drafting, drafted []stretch
}

// Contribute makes the turn in progress the subject, or else the last one.
func (t *turnPanel) Contribute(s *Scene) {
	s.Turns = t.past
	if t.sandbox != identify(s.Sandbox) {
		t.sandbox, t.drafting, t.drafted = identify(s.Sandbox), nil, nil
	}
	t.noteDrafting(s.Sandbox, time.Now())
	if turn := s.Sandbox.Turn; turn != nil && turn.Phase == control.PhaseRelease && turn.Number != t.ending {
		t.ending, t.endingSince = turn.Number, time.Now()
	}
	if s.Sandbox.Turn != nil && s.Sandbox.Turn.Number > 0 { // A landing has no number until it has merged.
		s.Turn, s.HasTurn = s.Sandbox.Turn.Number, true
	} else if len(t.past) > 0 {
		s.Turn, s.HasTurn = t.past[len(t.past)-1].Number, true
	}
}

func (t *turnPanel) Update(_ *Scene, msg tea.Msg) tea.Msg {
	switch msg := msg.(type) {
	case Move:
		t.offset = max(t.offset+msg.Rows, 0)
	case eventsBegan:
		*t = turnPanel{}
	case pastTurns:
		t.past = msg
	}
	return nil
}

// openTurns returns the turns that have begun and not ended: the holder's, and one that is paused.
func openTurns(sb control.Sandbox) []*control.Turn {
	return slices.DeleteFunc([]*control.Turn{sb.Turn, sb.Paused}, func(t *control.Turn) bool { return t == nil })
}

func inProgress(sb control.Sandbox, number int) bool {
	return slices.ContainsFunc(openTurns(sb), func(t *control.Turn) bool { return t.Number == number })
}

const (
	// roomyTurn is the height from which the panel spends lines on detail, even if not all fits.
	roomyTurn = 5
	maxRecent = 12
	// Past slowPhase, the panel says why a turn is not running.
	slowPhase = time.Second
)

func (t *turnPanel) Height(s *Scene) int { return listHeight(t.rows(s.Sandbox)) }

// rows is how many rows the panel asks for: two for the holder and its task, up to three for the queue or recent turns, and the
// timelines. The caps make it settle after a few turns, so that the panels below stay where they are.
func (t *turnPanel) rows(sb control.Sandbox) int {
	const maxListed, maxTimelines = 3, 4
	listed := min(len(t.past)+len(sb.Waiting)+len(AtWork(sb)), maxListed)
	hasWriters := sb.Turn != nil && len(sb.Turn.OpenWriters) > 0
	if hasWriters || sb.Paused != nil || len(sb.Alerts) > 0 || sb.State == control.SandboxUnavailable {
		listed = maxListed
	}
	all := stretches(sb, t.past, t.drafted, time.Time{})
	takesPart := func(name string) bool {
		return slices.ContainsFunc(all, func(s stretch) bool { return s.agent == name })
	}
	parties := only(append(agentNames(sb), control.Operator), takesPart)
	return 2 + listed + min(len(parties), maxTimelines)
}

// View has what goes on now at the top, and the past at the bottom: recent turns, above the timelines.
func (t *turnPanel) View(c Canvas, at Place, s *Scene) []string {
	sb, frame := s.Sandbox, Frame{Title: c.title(at, "Turn"), Focused: at.Focused, FooterNote: at.Folded}
	width, height := at.W-4, at.H-2
	if sb.Name == "" {
		return c.Box(at.Rect, frame, nil)
	}
	if hasNoTurnToShow(sb) {
		return c.Box(at.Rect, frame, halted(c, sb, width, height))
	}
	if sb.Turn != nil && sb.Turn.Number > 0 {
		frame.Title = c.title(at, fmt.Sprintf("Turn %d", sb.Turn.Number))
	}
	frame.Note = turnNote(c, sb)

	roomy := height >= min(roomyTurn, t.rows(sb))
	present := t.present(c, sb, width, height, roomy)
	if !roomy && t.timelinesNeedEveryRow(c, sb, present, width, height) {
		frame.Note, present = strings.TrimSpace(c.Muted.Render(turnIsFree)+" "+frame.Note), nil
	}
	var past []string
	roomLeft := func() int { return height - len(present) - len(past) }
	if t.past != nil {
		room := roomLeft()
		if roomy { // The timelines leave room for the head of the queue.
			room -= min(len(sb.Waiting), 2)
		}
		past, frame.Footer = t.timeline(c, sb, width, room)
	}
	if roomy {
		present = append(present, t.queue(c, sb, width, roomLeft())...)
		if sb.Turn != nil {
			present = append(present, workLines(c, AtWork(sb), width, roomLeft())...)
		}
	}
	past = append(t.recent(c, sb, width, min(roomLeft(), maxRecent)), past...)
	if len(sb.Alerts) > 0 || t.delay(c, sb.Turn) != "" {
		frame.Footer = c.Hint(c.Keys["why"], "why, and what to do")
	}
	gap := make([]string, max(roomLeft(), 0))
	return c.Box(at.Rect, frame, slices.Concat(present, gap, past))
}

const turnIsFree = "The turn is free."

// timelinesNeedEveryRow reports whether present only says that the turn is free, and would push an agent's timeline out to do so.
func (t *turnPanel) timelinesNeedEveryRow(c Canvas, sb control.Sandbox, present []string, width, height int) bool {
	if sb.Turn != nil || sb.Elsewhere != nil || len(sb.Alerts) > 0 || len(present) != 1 || len(AtWork(sb)) > 0 {
		return false
	}
	timelines, _ := t.timeline(c, sb, width, height)
	return len(timelines) == height
}

// present returns the panel's first lines: who has the turn or is at work, and any trouble. Only a roomy panel gets details.
func (t *turnPanel) present(c Canvas, sb control.Sandbox, width, height int, roomy bool) []string {
	working, delay := AtWork(sb), t.delay(c, sb.Turn)
	lines := []string{holderLine(c, sb, width, !roomy)}
	switch {
	case delay != "":
		lines = append(lines, "  "+c.Waiting.Render(delay))
	case len(working) > 0 && !roomy && t.past != nil: // In a few rows, only the timelines show who works beside whom.
		lines = nil
	case len(working) > 0 && sb.Turn == nil && sb.Elsewhere == nil: // That the turn is free is no news.
		forTimelines := min(len(sb.Agents), height/2)
		lines = workLines(c, working, width, max(height-forTimelines, 1))
	case roomy && (sb.Turn != nil || t.past != nil):
		lines = append(lines, "  "+turnDetail(c, sb))
	}
	if roomy && sb.Paused != nil {
		lines = append(lines, c.Waiting.Render(fmt.Sprintf("◇ %s is paused in turn %d", plain.Line(sb.Paused.Holder), sb.Paused.Number)))
	}
	// Trouble needs the room more than the lines above. It leaves the first of those, unless it would then have less than two.
	troubled := trouble(c, sb, width, max(height-1, min(height, 2)))
	if len(troubled) > 0 {
		lines = append(lines[:min(len(lines), height-len(troubled))], troubled...)
	}
	return lines
}

func turnNote(c Canvas, sb control.Sandbox) string {
	switch working := len(AtWork(sb)); {
	case len(sb.Queue) > 0:
		return c.Waiting.Render(fmt.Sprintf("%d waiting", len(sb.Queue)))
	case working > 0:
		return c.Holding.Render(fmt.Sprintf("» %d at work", working))
	case len(sb.Unseen) > 0:
		return c.Accent.Render(fmt.Sprintf("• %d unseen", len(sb.Unseen)))
	}
	return ""
}

// workLines says what each agent is doing in its draft, and for how long.
func workLines(c Canvas, working []control.Agent, width, height int) []string {
	return rowsThatFit(c, len(working), height, func(i int) string {
		agent := working[i]
		left := c.Holding.Render("» "+plain.Line(agent.Name)) + " " + c.Muted.Render(plain.Line(firstLine(agent.Draft.About)))
		return c.Spread(left, plain.Clock(c.Now.Sub(cmp.Or(agent.Draft.Since, c.Now))), width)
	})
}

// delay says what baton is doing for a turn that is slow to begin or to end, or returns "".
func (t *turnPanel) delay(c Canvas, turn *control.Turn) string {
	switch {
	case turn == nil || turn.Phase == control.PhaseRun:
		return ""
	case turn.Phase == control.PhaseRelease:
		if c.Now.Sub(t.endingSince) < slowPhase {
			return ""
		}
		return "finishing the turn…"
	case c.Now.Sub(turn.Since) < slowPhase:
		return ""
	case turn.Phase == control.PhaseBind:
		return "getting the files ready…"
	}
	return "starting the sandbox…"
}

func hasNoTurnToShow(sb control.Sandbox) bool {
	return sb.Unknown != "" || (sb.Turn == nil && sb.State != control.SandboxRunning)
}

// halted says why there is no turn to show. The panes' area cannot say so, since it may still show the panes of an earlier run.
func halted(c Canvas, sb control.Sandbox, width, height int) []string {
	state := c.Muted.Render("■ The sandbox is " + string(sb.State) + ".")
	switch {
	case sb.Unknown != "" && !IsStopped(sb):
		return unknownLines(c)
	case isExternal(sb) && IsStopped(sb):
		return []string{state}
	case sb.State != control.SandboxUnavailable:
		return []string{state, c.offer(c.Keys["start_sandbox"], "starts it")}
	}
	lines := clip(c, c.Wrap("✗ "+sb.Problem, width, c.Failure), width, height-1)
	if sb.Isolation != nil {
		lines = append(lines, c.offer(c.Keys["start_sandbox"], "brings it back"))
	}
	return lines
}

// holderLine says who has the turn, and for how long. withQueue adds who comes next, for a panel with no room to list them.
func holderLine(c Canvas, sb control.Sandbox, width int, withQueue bool) string {
	if other := sb.Elsewhere; other != nil && sb.Turn == nil {
		return c.Spread(c.Waiting.Render("◈ "+plain.Line(other.Holder)), plain.Clock(c.Now.Sub(other.Since)), width)
	}
	if sb.Turn == nil {
		return c.Muted.Render("· " + turnIsFree)
	}
	holder, age := c.Holding.Bold(true).Render("◆ "+plain.Line(sb.Turn.Holder)), plain.Clock(c.Now.Sub(sb.Turn.Since))
	if sb.Turn.Landing {
		holder += c.Holding.Render(" is " + plain.DraftState(control.Draft{State: control.DraftLanding, Checking: isChecking(sb)}))
	}
	if !withQueue {
		return c.Spread(holder, age, width)
	}
	next := sb.Queue
	if sb.Paused != nil {
		next = append([]string{sb.Paused.Holder + " (paused)"}, next...)
	}
	if len(next) == 0 {
		return holder + " " + age + "  " + c.Muted.Render(plain.Line(cmp.Or(sb.Turn.Command, sb.Turn.Prompt)))
	}
	return holder + " " + age + "  " + c.Waiting.Render("then "+plain.Line(strings.Join(next, ", ")))
}

func isChecking(sb control.Sandbox) bool {
	return sb.Turn != nil && draftOf(findDrafter(sb, sb.Turn.Holder)).Checking
}

// turnDetail is the line under the holder: what its turn is for, or with no turn which key begins one.
func turnDetail(c Canvas, sb control.Sandbox) string {
	switch {
	case isChecking(sb):
		return plain.Line(findDrafter(sb, sb.Turn.Holder).Check)
	case sb.Turn != nil && sb.Turn.Command != "":
		return plain.Line(sb.Turn.Command)
	case sb.Turn != nil && sb.Turn.Prompt != "":
		return "“" + plain.Line(sb.Turn.Prompt) + "”"
	case sb.Turn != nil:
		return c.Muted.Render("until ") + cmp.Or(c.offer(c.Keys["release"], "releases it"), c.Muted.Render("it is released"))
	case sb.Elsewhere != nil:
		return c.Muted.Render("has the turn on this folder")
	}
	return startHint(c, sb)
}

// trouble names what keeps a gate open, or else sums up the most urgent alert.
func trouble(c Canvas, sb control.Sandbox, width, height int) (lines []string) {
	for _, turn := range openTurns(sb) {
		if len(turn.OpenWriters) > 0 {
			lines = append(lines, c.Wrap("! "+plain.Writers(turn.OpenWriters), width, c.Failure)...)
		}
	}
	if len(lines) == 0 && len(sb.Alerts) > 0 {
		lines = c.Wrap("! "+sb.Alerts[0].Summary, width, c.Waiting)
	}
	return clip(c, lines, width, height)
}

// clip keeps the wrapped lines that fit, and marks the cut.
func clip(c Canvas, lines []string, width, height int) []string {
	if len(lines) > height && height > 0 {
		lines[height-1] = c.Fit(lines[height-1]+" "+lines[height], width)
	}
	return lines[:min(len(lines), max(height, 0))]
}

func startHint(c Canvas, sb control.Sandbox) string {
	if len(sb.Agents) == 0 {
		return c.offer(c.Keys["take"], "takes it")
	}
	run := c.offer(c.Keys["run"], "runs one")
	if !slices.ContainsFunc(sb.Agents, func(a control.Agent) bool { return a.Draft == nil }) {
		return run
	}
	return run + "  " + c.offer(c.Keys["give"], "gives it")
}

// queue lists those who wait for the turn, from where the user has scrolled to.
func (t *turnPanel) queue(c Canvas, sb control.Sandbox, width, height int) []string {
	t.offset = min(t.offset, max(len(sb.Waiting)-max(height, 1), 0))
	return rowsThatFit(c, len(sb.Waiting)-t.offset, height, func(row int) string {
		place := t.offset + row
		waiter := sb.Waiting[place]
		task := plain.Line(cmp.Or(waiter.Command, waiter.Prompt))
		if waiter.Landing {
			task = "to land"
		}
		left := c.Waiting.Render(fmt.Sprintf("#%d %s", place+1, plain.Line(waiter.Agent))) + " " + c.Muted.Render(task)
		return c.Spread(left, c.Waiting.Render(plain.Clock(c.Now.Sub(waiter.Since))), width)
	})
}

// recent lists the last turns that ended, in whatever room the queue leaves.
func (t *turnPanel) recent(c Canvas, sb control.Sandbox, width, height int) (lines []string) {
	for _, turn := range t.past[max(len(t.past)-max(height, 0), 0):] {
		glyph, took := c.Holding.Render("✓"), c.Muted.Render(plain.Clock(turn.EndedAt.Sub(turn.StartedAt)))
		if turn.Outside {
			glyph, took = c.Muted.Render("·"), c.Muted.Render(plain.Count(turn.Files, "file"))
		} else if turn.Outcome != control.OutcomeOK {
			glyph, took = c.Failure.Render("✗"), c.Failure.Render(string(turn.Outcome))+" "+took
		}
		name := c.Muted.Render(fmt.Sprintf("%d %s", turn.Number, plain.Line(plain.Author(turn))))
		lines = append(lines, c.Spread(glyph+" "+name+" "+unseenMark(c, slices.Contains(sb.Unseen, turn.Number)), took, width))
	}
	return lines
}
