package panel

import (
	"fmt"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/plain"
)

// Changes lists what the turn in progress has changed, or else the last one.
type Changes struct {
	List
	turn control.TurnChanges
	// byPath is nil until the first Set.
	byPath map[string]checkpoint.Change
}

// Set replaces the changes.
func (p *Changes) Set(turn control.TurnChanges) {
	p.turn, p.byPath = turn, make(map[string]checkpoint.Change, len(turn.Changes))
	paths := make([]string, len(turn.Changes))
	for i, change := range turn.Changes {
		paths[i], p.byPath[change.Path] = change.Path, change
	}
	p.SetNames(paths)
}

// Turn returns the number of the turn that is shown, or zero.
func (p *Changes) Turn() int { return p.turn.Turn }

// View draws the panel. sb is the zero Sandbox if none is selected.
func (p *Changes) View(c Canvas, at Place, sb control.Sandbox) []string {
	frame := Frame{Title: c.title("4", "Changes", at.Focused)}
	if p.turn.Live {
		frame.Note = c.Holding.Render(fmt.Sprintf("● turn %d", p.turn.Turn))
	} else if p.turn.Turn > 0 {
		frame.Note = c.Muted.Render(fmt.Sprintf("turn %d", p.turn.Turn))
	}
	var empty []string
	switch {
	case p.byPath == nil || sb.Name == "" || sb.Kind == control.SandboxExternal:
	case p.turn.Problem != "":
		empty = c.Wrap("✗ "+plain.Line(p.turn.Problem), at.W-4, c.Failure)
	case p.turn.Turn == 0:
		empty = []string{c.Muted.Render("No turn has changed a file."), c.Hint(c.Keys["find_file"], "finds one to read")}
	case p.turn.Live:
		empty = []string{c.Muted.Render("Nothing so far."), c.Hint(c.Keys["history"], "shows earlier turns")}
	default:
		empty = []string{c.Muted.Render("No change is on record."), c.Hint(c.Keys["history"], "shows earlier turns")}
	}
	return p.draw(c, at, frame, empty, func(path string) (string, string) { return changeRow(c, p.byPath[path], at.W-6) })
}

func changeRow(c Canvas, change checkpoint.Change, width int) (left, right string) {
	if right = lineCounts(c, change.Added, change.Removed); change.Content != checkpoint.Text && change.Content != "" {
		right = c.Muted.Render(plain.Words(change.Content))
	}
	return changeGlyph(c, change.Kind) + " " + c.Path(change.Path, width-3-c.Width(right)), right
}

func changeGlyph(c Canvas, kind workspace.ChangeKind) string {
	switch kind {
	case workspace.Added:
		return c.Holding.Render("A")
	case workspace.Deleted:
		return c.Failure.Render("D")
	default:
		return c.Accent.Render("M")
	}
}

func lineCounts(c Canvas, added, removed int) string {
	var counts []string
	if added > 0 {
		counts = append(counts, c.Holding.Render(fmt.Sprintf("+%d", added)))
	}
	if removed > 0 {
		counts = append(counts, c.Failure.Render(fmt.Sprintf("-%d", removed)))
	}
	return strings.Join(counts, " ")
}
