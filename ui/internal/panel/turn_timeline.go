package panel

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"charm.land/lipgloss/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

// A mark is one cell of an agent's timeline. A greater one hides a lesser.
type mark int

const (
	markIdle mark = iota
	markDrafted
	markWaited
	markHeld
	markFailed
)

// A stretch is a span of time for which an agent's timeline has one mark.
type stretch struct {
	agent    string
	from, to time.Time
	mark     mark
}

// windows are the spans that the timeline can cover. It takes the shortest that
// holds the last recentTurns turns.
var windows = []time.Duration{
	15 * time.Second, 30 * time.Second, time.Minute, 2 * time.Minute, 5 * time.Minute, 15 * time.Minute,
	30 * time.Minute, time.Hour, 3 * time.Hour, 8 * time.Hour, 24 * time.Hour,
}

const (
	recentTurns   = 8
	timelineLabel = 9
)

// timeline draws a row for each party to recent turns. The legend begins with how far back those go.
func (t *turnPanel) timeline(c Canvas, sb control.Sandbox, width, height int) (lines []string, legend string) {
	history := slices.DeleteFunc(slices.Clone(t.past), func(t control.TurnRecord) bool { return t.Outside }) // Nobody held those.
	all := stretches(sb, history, t.drafted, c.Now)
	if len(all) == 0 || height < 1 {
		return nil, ""
	}
	drafted := slices.Clone(t.drafted[max(len(t.drafted)-recentTurns, 0):])
	if older := len(history) - recentTurns; older > 0 {
		history = history[older:]
		drafted = slices.DeleteFunc(drafted, func(s stretch) bool { return s.to.Before(history[0].QueuedAt) })
	}
	window := windowFor(stretches(sb, history, drafted, c.Now), c.Now)
	cells, start := width-timelineLabel, c.Now.Add(-window)
	perCell := window / time.Duration(cells)
	cell := func(t time.Time) int { return max(0, min(int(t.Sub(start)/perCell), cells-1)) }
	rows := map[string][]mark{}
	for _, s := range all {
		if s.to.Before(start) {
			continue
		}
		if rows[s.agent] == nil {
			rows[s.agent] = make([]mark, cells)
		}
		for x := cell(s.from); x <= cell(s.to); x++ {
			rows[s.agent][x] = max(rows[s.agent][x], s.mark)
		}
	}

	for _, name := range append(agentNames(sb), control.Operator) {
		if row := rows[name]; row != nil && len(lines) < height {
			lines = append(lines, c.Fit(plain.Line(name), timelineLabel-1)+" "+drawMarks(c, row))
		}
	}
	if len(lines) == 0 {
		return nil, ""
	}
	explain := func(m mark, word string) string { return " " + drawMarks(c, []mark{m}) + " " + c.Muted.Render(word) }
	marks := explain(markHeld, "held") + explain(markWaited, "waited") + explain(markFailed, "failed")
	if slices.ContainsFunc(all, func(s stretch) bool { return s.mark == markDrafted && s.to.After(start) }) { // There is room for three.
		marks = explain(markDrafted, "draft") + explain(markHeld, "turn") + explain(markWaited, "waited")
	}
	return lines, c.Muted.Render(plain.Span(window)) + marks
}

// noteDrafting keeps each stretch of work in a draft that this workbench has seen to end. The history knows only work that
// has landed, and counts the wait for a review as part of it.
func (t *turnPanel) noteDrafting(sb control.Sandbox, now time.Time) {
	drafting := each(AtWork(sb), func(a control.Agent) stretch { return stretch{agent: a.Name, from: a.Draft.Since, mark: markDrafted} })
	for _, was := range t.drafting {
		goesOn := slices.ContainsFunc(drafting, func(s stretch) bool { return s.agent == was.agent && s.from.Equal(was.from) })
		if !goesOn && !was.from.IsZero() {
			was.to = now
			t.drafted = append(t.drafted[max(len(t.drafted)-timelineTurns, 0):], was)
		}
	}
	t.drafting = drafting
}

// stretches returns all that the timelines can show, in no order: work in drafts, waits and turns, past and present. drafted is the
// work that this workbench saw end, which is more exact than the history's account of it.
func stretches(sb control.Sandbox, history []control.TurnRecord, drafted []stretch, now time.Time) []stretch {
	all := slices.Clone(drafted)
	draft := func(agent string, from, to time.Time) {
		seen := func(s stretch) bool { return s.agent == agent && !s.from.After(from) && s.to.After(from) }
		if !from.IsZero() && !slices.ContainsFunc(drafted, seen) {
			all = append(all, stretch{agent, from, to, markDrafted})
		}
	}
	for _, agent := range AtWork(sb) {
		all = append(all, stretch{agent.Name, cmp.Or(agent.Draft.Since, now), now, markDrafted})
	}
	for _, turn := range history {
		draft(turn.Agent, turn.DraftedAt, turn.QueuedAt)
		held := markHeld
		if turn.Outcome != control.OutcomeOK {
			held = markFailed
		}
		all = append(all, stretch{turn.Agent, turn.QueuedAt, turn.StartedAt, markWaited})
		all = append(all, stretch{turn.Agent, turn.StartedAt, turn.EndedAt, held})
	}
	for _, turn := range openTurns(sb) {
		draft(turn.Holder, turn.DraftedAt, turn.QueuedAt)
		all = append(all, stretch{turn.Holder, turn.QueuedAt, turn.Since, markWaited}, stretch{turn.Holder, turn.Since, now, markHeld})
	}
	for _, waiter := range sb.Waiting {
		all = append(all, stretch{waiter.Agent, waiter.Since, now, markWaited})
	}
	return all
}

// windowFor returns the shortest of windows that covers all of recent, which must not be empty.
func windowFor(recent []stretch, now time.Time) time.Duration {
	oldest := slices.MinFunc(recent, func(a, b stretch) int { return a.from.Compare(b.from) }).from
	return cmp.Or(find(windows, func(window time.Duration) bool { return now.Sub(oldest) <= window }), windows[len(windows)-1])
}

func drawMarks(c Canvas, row []mark) string {
	glyphs := [...]string{markIdle: "·", markDrafted: "▄", markWaited: "░", markHeld: "█", markFailed: "▓"}
	styles := [...]lipgloss.Style{
		markIdle: c.Border, markDrafted: c.Accent, markWaited: c.Waiting, markHeld: c.Holding, markFailed: c.Failure,
	}
	var out strings.Builder
	for from := 0; from < len(row); {
		to := from + 1
		for to < len(row) && row[to] == row[from] {
			to++
		}
		out.WriteString(styles[row[from]].Render(strings.Repeat(glyphs[row[from]], to-from)))
		from = to
	}
	return out.String()
}
