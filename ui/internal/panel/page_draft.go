package panel

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/plain"
)

// draftPage is the diff of an agent's unlanded work. It follows the draft.
type draftPage struct {
	readerPage
	agent control.Agent
	// version is that of the work on view, and problem says why a later one could not be read.
	version, problem string
	reload           feed
}

func needDrafter(s *Scene) string {
	if s.Drafter.Name != "" || (s.Agent.Name != "" && len(plain.Drafters(s.Sandbox)) > 0) {
		return ""
	}
	return cmp.Or(needAgent(s), needDrafts(s), s.Agent.Name+" has no draft: "+s.press("move_to_draft")+" to give it one")
}

// wantedDraft names the agent whose draft the draft action opens: the selected one if that has work, or else one whose work is stuck,
// the selected one after all, one with work, or the first.
func wantedDraft(s *Scene) string {
	if hasUnlanded(s.Drafter) || len(draftOf(s.Drafter).Private) > 0 {
		return s.Drafter.Name
	}
	all := plain.Drafters(s.Sandbox)
	return cmp.Or(find(all, isStuck).Name, s.Drafter.Name, find(all, hasUnlanded).Name, all[0].Name)
}

func readDraft(ctx context.Context, s *Scene, agent string) (*Reader, error) {
	r, err := readDiff(ctx, s, "", control.DiffOptions{Span: control.Span{Draft: agent}})
	if err == nil {
		r.Empty = "No change is waiting to land. Press esc to go back."
		r.addComments(ctx, s, Subject{Draft: agent})
	}
	return r, err
}

// showDraft opens an agent's draft, and has goTo move about in it.
func showDraft(s *Scene, agent string, goTo func(*Reader)) Operation {
	version := draftOf(findDrafter(s.Sandbox, agent)).Version
	fetch := func(ctx context.Context, _ string) (*Reader, error) { return readDraft(ctx, s, agent) }
	return load(s, "Comparing…", fetch, func(_ *Scene, r *Reader) tea.Msg {
		goTo(r)
		page := &draftPage{readerPage: readerPage{Reader: r, about: Subject{Draft: agent}}, version: version}
		return Batch{ClosePages(isA[*draftPage]), SelectAgent(agent), Push{Page: page}}
	})
}

// showStuck opens a draft at its first conflict, if it has any.
func showStuck(s *Scene, agent string) Operation {
	conflicts := draftOf(findDrafter(s.Sandbox, agent)).Conflicts
	return showDraft(s, agent, func(r *Reader) {
		if len(conflicts) > 0 {
			r.Show(conflicts[0])
		}
	})
}

func (p *draftPage) Contribute(s *Scene) {
	s.Subject, p.agent = p.about, findDrafter(s.Sandbox, p.about.Draft)
	p.agent.Name = p.about.Draft // A detached agent goes with the last of its work.
}

func (p *draftPage) Update(s *Scene, msg tea.Msg) tea.Msg {
	switch msg.(type) {
	case Closed:
		p.reload.end()
	case Follow:
		return Batch{p.follow(s), p.readerPage.Update(s, msg)}
	}
	return p.readerPage.Update(s, msg)
}

// follow reads the draft again when it has changed. It holds off while lines are selected or a dialog is open, since those refer to
// the lines on view.
func (p *draftPage) follow(s *Scene) tea.Cmd {
	version, name := draftOf(p.agent).Version, p.agent.Name
	wanted := version != p.version && s.Page == p && s.Dialog == nil && p.anchor == none
	gone := p.agent.Draft == nil
	return p.reload.follow(s, wanted, version, func(ctx context.Context, deliver func(Step)) {
		r, err := readDraft(ctx, s, name)
		deliver(func(*Scene) tea.Msg {
			p.version, p.problem = version, ""
			switch {
			case gone:
				return Close(p)
			case err != nil:
				p.problem = err.Error()
			default:
				p.replace(r)
			}
			return nil
		})
	})
}

// replace shows a later version of the diff, and keeps the view, the search and the cursor.
func (p *draftPage) replace(r *Reader) {
	old := p.Reader
	p.Reader = r
	r.flipList, r.flipSplit, r.split, r.query = old.flipList, old.flipSplit, old.split, old.query
	r.canvas, r.text = old.canvas, old.text
	r.arrange()
	if len(r.rows) == 0 || len(old.patch.Files) == 0 || len(r.patch.Files) == 0 {
		return
	}
	r.showFile(min(old.file(), len(r.patch.Files)-1)) // If the cursor's file has gone, the next has taken its place.
	r.Show(old.Path())
	if kept := old.nearestKept(); len(kept) > 0 && r.Path() == old.Path() {
		line := nearest(r.patch.Files[r.file()].Lines, kept[0].New)
		lineRow := row{rowLine, r.file(), line, none}
		if at := slices.IndexFunc(r.rows, lineRow.becomes); at >= 0 && line != none {
			rowsAbove := old.cursor - old.top
			r.cursor, r.top = at, max(at-rowsAbove, 0)
		}
	}
}

func (p *draftPage) View(c Canvas, at Place, s *Scene) []string {
	d := draftOf(p.agent)
	p.Title = p.agent.Name + "'s draft"
	if d.State != "" && d.State != control.DraftClean {
		p.Title += " · " + plain.DraftState(d)
	}
	warnings := p.Warning
	defer func() { p.Warning = warnings }()
	p.Banner, p.Warning = nil, slices.Concat(p.obstacles(c, s, at), warnings)
	if d.About != "" {
		p.Banner = []string{c.Fit(plain.Line("For: "+firstLine(d.About)), at.W-4)}
	}
	return p.readerPage.View(c, at, s)
}

// obstacles says what keeps the work from landing, and what else to know before it does. The gravest comes first.
func (p *draftPage) obstacles(c Canvas, s *Scene, at Place) (lines []string) {
	d := draftOf(p.agent)
	if p.problem != "" {
		lines = append(lines, "✗ This is out of date: "+p.problem)
	}
	switch {
	case p.agent.Mode == workspace.ReadOnly:
		lines = append(lines, "◇ It is read-only, so this never lands, and is dropped at its next prompt.")
	case len(d.Conflicts) > 0:
		lines = append(lines, "✗ In conflict: "+plain.Some(d.Conflicts, maxNamed)+". Press enter for both sides.")
	case d.State == control.DraftCheckFailed:
		lines = append(lines, "✗ "+cmp.Or(capital(d.Reason), "Its check failed")+". Press enter for more of its output.")
		output := strings.Split(strings.TrimRight(checkOutput(d.CheckOutput), "\n"), "\n")
		for _, line := range output[max(len(output)-at.H/4, 0):] {
			lines = append(lines, c.Fit("│ "+plain.Code(line), at.W-4))
		}
	case d.Checking:
		lines = append(lines, "◆ Its check is running: "+p.agent.Check)
	case d.State == control.DraftLanding && slices.Contains(s.Sandbox.Queue, p.agent.Name) && s.Sandbox.Turn != nil:
		lines = append(lines, "◇ It waits for "+s.Sandbox.Turn.Holder+"'s turn.")
	case d.Reason != "" && !d.Review:
		lines = append(lines, "◇ Not landed: "+d.Reason+".")
	}
	if len(d.Overlaps) > 0 {
		lines = append(lines, overlapGlyph+" "+plain.Overlaps(d.Overlaps, maxNamed)+".")
	}
	if len(d.Private) > 0 {
		lines = append(lines, "◇ "+capital(plain.Private(d.Private, maxNamed))+".")
	}
	if d.Folder != "" {
		lines = append(lines, fmt.Sprintf("~ It is %s, in %s.", control.Cooperative, plain.Home(d.Folder)))
	}
	return lines
}

// capital puts the first letter of one of baton's own clauses in upper case, to begin a sentence with it.
func capital(clause string) string {
	if clause == "" {
		return ""
	}
	return strings.ToUpper(clause[:1]) + clause[1:]
}

func (p *draftPage) Actions() []Action {
	d, moves := draftOf(p.agent), p.diffActions()
	moves = slices.DeleteFunc(moves, func(a Action) bool { return a.HasKey("o") }) // That would read the checkout's file.
	lands := []Need{needSandbox, needRunning, p.needLander, p.needIdle}
	all, file := append(slices.Clip(lands), p.needWork), append(slices.Clip(lands), p.needFile)
	manyFiles := func(*Scene) bool { return len(p.patch.Files) > 1 }
	why := act("", "enter", "Both sides of a conflict", p.showSides).looks().urgentHint("both sides", OnPage).
		needs(needSandbox, func(*Scene) string {
			return unless(len(d.Conflicts) > 0, "nothing is in conflict, and no check has failed")
		})
	if d.State == control.DraftCheckFailed {
		show := func(*Scene) tea.Msg { return showOutput(p.agent.Check, d.CheckOutput) }
		why = act("", "enter", "Output of the check", show).looks().urgentHint("output", OnPage)
	}
	answer := act("", "a", "Its last prompt and answer", p.showAnswer).looks().needs(needSandbox).hint("answer", OnPage)
	settings := func(s *Scene) tea.Msg { return askDraftSettings(s, p.agent) }
	return slices.Concat(group("Draft",
		why,
		act("", "L", "Land all", p.landAll).needs(all...).urgentHint("land", OnPage).
			hintIf(func(*Scene) bool { return len(d.Conflicts) == 0 }),
		act("", "F", "Land the file", p.landFile).needs(file...).hint("land file", OnPage).hintIf(manyFiles),
		act("", "K", "Land without the check", p.landUnchecked).needs(append(all, p.needCheck)...).hint("skip check", OnPage).
			hintIf(func(*Scene) bool { return d.State == control.DraftCheckFailed }),
		act("", "I", "Land ignored files", p.landIgnored).needs(append(lands, p.needIgnored)...).hint("land ignored", OnPage),
		act("", "X", "Discard all", p.discardAll).needs(all...).urgentHint("discard", OnPage),
		act("", "D", "Discard the file", p.discardFile).needs(file...).hint("discard file", OnPage).hintIf(manyFiles),
		act("", "o", "Open a shell in it", p.openShell).needs(needSandbox, needRunning).urgentHint("shell", OnPage).
			hintIf(func(*Scene) bool { return !d.Review }),
		act("", "M", "Set review and check", settings).needs(needSandbox, p.needAttached),
	), group("Review", append(p.commentActions(), p.reviewerAction(), answer)...), moves[:1], p.cursorActions(), moves[1:])
}

// showAnswer shows the agent's latest prompt that has an answer.
func (p *draftPage) showAnswer(s *Scene) tea.Msg {
	agent := p.agent.Name
	fetch := func(ctx context.Context, _ string) ([]control.Prompt, error) { return fetchPrompts(ctx, s) }
	return load(s, "", fetch, func(_ *Scene, prompts []control.Prompt) tea.Msg {
		for _, prompt := range slices.Backward(prompts) {
			if prompt.Agent == agent && prompt.Answer != "" {
				return Push{Page: &answerPage{title: fmt.Sprint("Prompt ", prompt.ID), prompts: []control.Prompt{prompt}}}
			}
		}
		return Complain("no answer of " + agent + "'s is on record")
	})
}

func (p *draftPage) needLander(*Scene) string {
	return unless(p.agent.Mode != workspace.ReadOnly, p.agent.Name+" is read-only, so its draft never lands")
}

func (p *draftPage) needIdle(*Scene) string {
	d := draftOf(p.agent)
	return unless(d.State != control.DraftWorking, p.agent.Name+" is at work: wait until it has finished, or interrupt it in its pane")
}

func (p *draftPage) needWork(*Scene) string {
	return unless(hasUnlanded(p.agent) || len(p.patch.Files) > 0, "no change is waiting to land")
}

func (p *draftPage) needCheck(*Scene) string {
	return unless(p.agent.Check != "", p.agent.Name+" has no check")
}

func (p *draftPage) needIgnored(*Scene) string {
	return unless(len(ignoredFiles(draftOf(p.agent))) > 0, "it has changed no ignored file, and an ignored folder never lands")
}

func (p *draftPage) needAttached(s *Scene) string {
	return unless(findAgent(s.Sandbox, p.agent.Name).Name != "", p.agent.Name+" is detached: "+s.press("attach")+" to attach it again")
}

func (p *draftPage) openShell(s *Scene) tea.Msg {
	agent := p.agent.Name
	return withConsent(s, func(s *Scene) tea.Msg {
		name := freePane(s, "in-"+agent, "")
		return change(s, EnterPane(name), func(ctx context.Context, sandbox string) error {
			return errOf(s.Client.OpenPane(ctx, sandbox, name, control.OpenPaneOptions{In: agent, Launch: launch(s, "")}))
		})
	})
}
