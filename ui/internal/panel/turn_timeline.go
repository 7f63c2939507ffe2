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
	markWaited
	markHeld
	markFailed
)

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
func timeline(c Canvas, sb control.Sandbox, history []control.TurnRecord, width, height int) (lines []string, legend string) {
	history = slices.DeleteFunc(slices.Clone(history), func(t control.TurnRecord) bool { return t.Outside }) // Nobody held those.
	all := stretches(sb, history, c.Now)
	if len(all) == 0 || height < 1 {
		return nil, ""
	}
	window := windowFor(stretches(sb, history[max(len(history)-recentTurns, 0):], c.Now), c.Now)
	cells, start := width-timelineLabel, c.Now.Add(-window)
	rows := map[string][]mark{}
	for _, s := range all {
		if s.to.Before(start) {
			continue
		}
		if rows[s.agent] == nil {
			rows[s.agent] = make([]mark, cells)
		}
		cell := func(t time.Time) int { return max(0, min(int(t.Sub(start)/(window/time.Duration(cells))), cells-1)) }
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
	return lines, c.Muted.Render(plain.Span(window)) + marks
}

func stretches(sb control.Sandbox, history []control.TurnRecord, now time.Time) (all []stretch) {
	for _, turn := range history {
		held := markHeld
		if turn.Outcome != control.OutcomeOK {
			held = markFailed
		}
		all = append(all, stretch{turn.Agent, turn.QueuedAt, turn.StartedAt, markWaited})
		all = append(all, stretch{turn.Agent, turn.StartedAt, turn.EndedAt, held})
	}
	for _, turn := range openTurns(sb) {
		all = append(all, stretch{turn.Holder, turn.QueuedAt, turn.Since, markWaited}, stretch{turn.Holder, turn.Since, now, markHeld})
	}
	for _, waiter := range sb.Waiting {
		all = append(all, stretch{waiter.Agent, waiter.Since, now, markWaited})
	}
	return all
}

func windowFor(recent []stretch, now time.Time) time.Duration {
	oldest := slices.MinFunc(recent, func(a, b stretch) int { return a.from.Compare(b.from) }).from
	return cmp.Or(find(windows, func(window time.Duration) bool { return now.Sub(oldest) <= window }), windows[len(windows)-1])
}

func drawMarks(c Canvas, row []mark) string {
	glyphs := [...]string{markIdle: "·", markWaited: "░", markHeld: "█", markFailed: "▓"}
	styles := [...]lipgloss.Style{markIdle: c.Border, markWaited: c.Waiting, markHeld: c.Holding, markFailed: c.Failure}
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
