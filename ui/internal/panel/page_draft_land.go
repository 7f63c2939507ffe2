package panel

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/plain"
)

func (p *draftPage) landAll(s *Scene) tea.Msg { return land(s, p.agent, control.LandOptions{}) }

func (p *draftPage) landFile(s *Scene) tea.Msg {
	return land(s, p.agent, control.LandOptions{Paths: []string{p.Path()}})
}

func (p *draftPage) landUnchecked(s *Scene) tea.Msg {
	return confirm(s, land(s, p.agent, control.LandOptions{NoCheck: true}), "Land without the check?", "land it", "leave it",
		"This lands all of "+p.agent.Name+"'s work, whatever `"+p.agent.Check+"` would say. It is a turn, which can be undone.")
}

// ignoredFiles returns the git-ignored files that a draft has changed, without the ignored folders, which never land.
func ignoredFiles(d control.Draft) []string {
	return slices.DeleteFunc(slices.Clone(d.Private), isFolder)
}

func isFolder(path string) bool { return strings.HasSuffix(path, "/") }

// landIgnored has the user choose each git-ignored file to land, since no diff shows what is in them.
func (p *draftPage) landIgnored(s *Scene) tea.Msg {
	rows := each(ignoredFiles(draftOf(p.agent)), func(path string) checkRow { return checkRow{Path: path} })
	list := &checklistDialog{Title: "Which ignored files are to replace the checkout's?", Verb: "land", Rows: rows}
	return ask(s, list, func(s *Scene) tea.Msg { return land(s, p.agent, control.LandOptions{Paths: list.checkedPaths()}) })
}

// land lands an agent's draft without asking, since a landing can be undone. The user has the keys back while it waits for the turn or
// for its check.
func land(s *Scene, agent control.Agent, opts control.LandOptions) Operation {
	var landed control.Landed
	var refusal error
	report := func(s *Scene) tea.Msg { return landingOutcome(s, agent.Name, opts, landed, refusal) }
	op := change(s, report, func(ctx context.Context, sandbox string) (err error) {
		if agent.Check != "" && !opts.NoCheck {
			s.Send(Status{Of: ctx, Text: "it lands once its check has passed", Aside: true})
		}
		opts.Env, opts.OnWait = s.Env, s.stepAside(ctx, "the landing")
		landed, err = s.Client.Drafts.Land(ctx, sandbox, agent.Name, opts)
		if errors.Is(err, control.ErrConflict) || errors.Is(err, control.ErrCheckFailed) {
			refusal, err = err, nil
		}
		if landed.Turn > 0 { // The user has just read its diff, as a draft.
			_, _ = s.Client.Review.MarkSeen(ctx, sandbox, landed.Turn)
		}
		return err
	})
	op.Status = "Landing…"
	return op
}

// landingOutcome words the result for the footer, and closes the pages of a draft that has landed whole.
func landingOutcome(s *Scene, agent string, opts control.LandOptions, landed control.Landed, refusal error) tea.Msg {
	switch {
	case errors.Is(refusal, control.ErrConflict):
		paths := each(landed.Conflicts, func(c workspace.DraftConflict) string { return c.Path })
		return Complain("nothing has landed: " + agent + " is in conflict in " + plain.Some(paths, maxNamed))
	case refusal != nil:
		failed := Complain("nothing has landed: the check of " + agent + "'s work failed")
		if page, open := s.Page.(*draftPage); open && page.about.Draft == agent && s.Dialog == nil {
			return Batch{showOutput(page.agent.Check, landed.CheckOutput), failed} // The draft forgets it once the agent has answered.
		}
		return failed
	}
	did := fmt.Sprintf("landed %s of %s's as turn %d", plain.Count(len(landed.Changes), "file"), agent, landed.Turn)
	if landed.Turn == 0 {
		did = "nothing of " + agent + "'s was left to land"
	}
	report := Inform(strings.Join(append([]string{did}, landed.Notes...), ". "))
	if len(opts.Paths) > 0 && hasUnlanded(findDrafter(s.Sandbox, agent)) {
		return report
	}
	return Batch{closeDraft(agent), report}
}

func closeDraft(agent string) ClosePages {
	return func(page Page) bool {
		open, is := page.(*draftPage)
		return is && open.about.Draft == agent
	}
}

func (p *draftPage) discardAll(s *Scene) tea.Msg {
	d := draftOf(p.agent)
	lost := "all that it has not landed"
	if len(d.Paths) > 0 {
		lost = plain.DraftSize(d) + ": " + plain.Some(d.Paths, maxNamed)
	}
	return askDiscard(s, p.agent.Name, "Discard all of "+p.agent.Name+"'s work?", lost)
}

func (p *draftPage) discardFile(s *Scene) tea.Msg {
	file := p.patch.Files[p.file()]
	lost := fmt.Sprintf("its changes to %s (+%d -%d)", file.Path, file.Added, file.Removed)
	return askDiscard(s, p.agent.Name, "Discard this file's changes?", lost, file.Path)
}

func askDiscard(s *Scene, agent, question, lost string, paths ...string) tea.Msg {
	call := func(ctx context.Context, sandbox string) (workspace.Discarded, error) {
		return s.Client.Drafts.Discard(ctx, sandbox, agent, paths...)
	}
	discard := load(s, "", call, func(s *Scene, kept workspace.Discarded) tea.Msg {
		ways := plain.WaysBack(s.Sandbox.Name, agent, kept)
		if len(ways) == 0 && len(kept.Reset) > 0 {
			return Inform(plain.Line(strings.Join(kept.Reset, ", ")) + ": like the checkout's again")
		}
		if len(ways) == 0 {
			return Inform(agent + " had nothing to discard")
		}
		commands := each(ways, func(way string) string {
			_, command, _ := strings.Cut(way, ": ") // Each is a few words, a colon and a command.
			return command
		})
		copyWay := Batch{Copy(strings.Join(commands, "\n")), Inform("sent the way back to the clipboard")}
		told := confirm(s, copyWay, "Discarded "+plain.Count(len(kept.Changes), "file")+" of "+agent+"'s", "copy that", "close", ways...)
		if hasUnlanded(findDrafter(s.Sandbox, agent)) {
			return told
		}
		return Batch{closeDraft(agent), told}
	})
	return confirm(s, discard, question, "discard", "keep it",
		agent+"'s draft loses "+lost+".", "The checkout is not touched. baton keeps a copy, and says how to get it back.")
}
