package panel

import (
	"context"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/patch"
	"github.com/baton/baton/ui/internal/plain"
)

// sidesPage goes through a draft's conflicts one file at a time, and shows what the draft and the checkout have each done to it. Once
// the user has chosen a side for every file, it lands the draft.
type sidesPage struct {
	*Reader
	agent control.Agent
	sides workspace.Sides
	// left is the files that are still to be chosen for, the one on view first.
	left   []string
	chosen control.LandOptions
}

// showSides opens the conflicts, beginning with the cursor's file if that is one of them.
func (p *draftPage) showSides(s *Scene) tea.Msg {
	conflicts := draftOf(p.agent).Conflicts
	at := max(slices.Index(conflicts, p.Path()), 0)
	return sidesPage{agent: p.agent, left: slices.Concat(conflicts[at:], conflicts[:at])}.open(s)
}

func (p sidesPage) open(s *Scene) tea.Msg {
	fetch := func(ctx context.Context, sandbox string) (workspace.Sides, error) {
		return s.Client.Drafts.Sides(ctx, sandbox, p.agent.Name, p.left[0])
	}
	return load(s, "Comparing…", fetch, func(_ *Scene, sides workspace.Sides) tea.Msg {
		p.set(sides)
		return Push{Page: &p}
	})
}

func (p *sidesPage) set(sides workspace.Sides) {
	side := func(text []byte, whose string) patch.File {
		file := patch.File{Path: sides.Path, Kind: workspace.Modified, Facts: []string{"its content is not shown"}}
		if files := patch.Parse(string(text)).Files; len(files) > 0 {
			file = files[0]
		}
		file.Facts = append([]string{whose}, file.Facts...)
		return file
	}
	both := []patch.File{side(sides.Draft, "1: "+p.agent.Name+"'s draft"), side(sides.Checkout, "2: the checkout")}
	done := len(p.chosen.KeepDraft) + len(p.chosen.KeepCheckout)
	p.sides, p.Reader = sides, NewDiff(fmt.Sprintf("Conflict %d of %d", done+1, done+len(p.left)), patch.Patch{Files: both})
	p.Banner, p.oneFile = []string{sides.Path + ": " + plain.DraftConflict(sides.DraftConflict) + "."}, true
}

func (p *sidesPage) Actions() []Action {
	needs := []Need{needSandbox, needRunning}
	keep := func(draft bool) Step { return func(s *Scene) tea.Msg { return p.keep(s, draft) } }
	skip := func(s *Scene) tea.Msg {
		next := *p
		next.left = append(slices.Clone(p.left[1:]), p.left[0])
		return Batch{Close(p), next.open(s)}
	}
	return slices.Concat([]Action{
		act("", "1", "Keep the draft's side", keep(true)).needs(needs...).urgentHint("keep the draft's", OnPage),
		act("", "2", "Keep the checkout's side", keep(false)).needs(needs...).urgentHint("keep the checkout's", OnPage),
		act("", "enter", "Next conflict", skip).looks().urgentHint("next", OnPage).
			needs(func(*Scene) string { return unless(len(p.left) > 1, "no other conflict is left") }),
		steerBothWays("The other side", p.NextFile, "]", "[", "right", "left").hint("side", OnPage),
		steerBothWays("Next, previous hunk", p.NextHunk, "}", "{").hint("hunk", OnPage),
	}, p.searchActions(), p.cursorActions())
}

// keep chooses the draft's side, or else the checkout's, for the file on view. Each choice opens a new page and changes no file, so
// going back takes a choice back. After the last, it asks whether to land.
func (p *sidesPage) keep(s *Scene, draft bool) tea.Msg {
	next := *p
	next.left = p.left[1:]
	if draft {
		next.chosen.KeepDraft = append(slices.Clip(p.chosen.KeepDraft), p.left[0])
	} else {
		next.chosen.KeepCheckout = append(slices.Clip(p.chosen.KeepCheckout), p.left[0])
	}
	if len(next.left) > 0 {
		return next.open(s)
	}
	var lost []string
	if paths := next.chosen.KeepDraft; len(paths) > 0 {
		lost = append(lost, "The checkout's side is replaced in "+plain.Some(paths, maxNamed)+". An undo of the landing brings it back.")
	}
	if paths := next.chosen.KeepCheckout; len(paths) > 0 {
		lost = append(lost, p.agent.Name+"'s side is dropped in "+plain.Some(paths, maxNamed)+".")
	}
	lost = append(lost, "The rest of its work lands too.")
	settle := Batch{ClosePages(isA[*sidesPage]), land(s, p.agent, next.chosen)}
	return confirm(s, settle, "Land "+p.agent.Name+"'s work that way?", "land it", "not yet", lost...)
}

// outputPage shows what a check has printed.
type outputPage struct{ *Reader }

func (p outputPage) Actions() []Action { return slices.Concat(p.searchActions(), p.cursorActions()) }

// checkOutput returns a check's output without the colours that test runners print even to a pipe.
func checkOutput(output string) string {
	return strings.ReplaceAll(ansi.Strip(output), "\r\n", "\n")
}

func showOutput(check, output string) Push {
	r := NewFile("", checkOutput(output))
	r.Title, r.Empty = "The check failed: "+check, "It printed nothing."
	r.Move(farRows)
	return Push{Page: outputPage{r}}
}
