package stall

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/phrase"
)

// A Draft is what is known of an attached agent's draft.
type Draft struct {
	Agent string
	control.Draft
	control.DraftSettings
	// Work is the turn that the agent has in the draft, and Landing the one that it has or awaits in the workspace. Either may be nil.
	Work, Landing *Turn
	// SentBack means that the agent has been asked to mend what kept its work from landing, for the Tries'th time.
	SentBack bool
	Tries    int
	// NeedsUser means that its work waits for a review, or that its landing has failed and nobody else is going to see to that.
	NeedsUser bool
}

// landingIn returns the draft that a turn lands, or nil.
func (f Facts) landingIn(t *Turn) *Draft {
	for _, d := range f.Drafts {
		if d.Landing != nil && d.Landing.ID == t.ID {
			return d
		}
	}
	return nil
}

// explainDraft has something to say unless the draft is clean, or its landing has the turn and so is explained as the holder.
func (e *examination) explainDraft(d *Draft) (findings []*finding) {
	if d.Work != nil {
		findings = e.explainWork(d)
	}
	switch {
	case d.State == control.DraftLanding:
		if f := e.explainWaitToLand(d); f != nil {
			findings = append(findings, f)
		}
	case d.State != control.DraftClean && d.State != control.DraftWorking:
		findings = append(findings, e.explainUnlanded(d))
	}
	return findings
}

// explainWork says what an agent is doing in its draft, where it holds nobody up.
func (e *examination) explainWork(d *Draft) []*finding {
	t, programs := d.Work, e.programsOf(d.Work)
	if t.Phase != control.PhaseRun || len(programs) == 0 {
		f := e.newFinding(control.CauseUnknown, d.Agent)
		switch {
		case t.Phase == control.PhaseRun:
			f.say("%s is at work in its draft, and runs no command now.", d.Agent)
		case t.Phase == control.PhaseRelease:
			f.say("%s has ended its work, and baton is reading its draft.", d.Agent)
		case d.Landing != nil:
			f.say("%s has new work, which waits for its landing to end.", d.Agent)
		default:
			f.say("%s has new work, and its draft is catching up.", d.Agent)
		}
		return []*finding{f}
	}
	worked := fmt.Sprintf("%s has worked in its draft for %s", d.Agent, since(t.Since))
	if d.SentBack {
		worked += ", on what kept it from landing"
	}
	findings := e.explainPrograms(programs)
	for _, f := range findings {
		f.say("%s.", worked)
	}
	return findings
}

// explainWaitToLand returns nil unless the landing is in line.
func (e *examination) explainWaitToLand(d *Draft) *finding {
	place := slices.IndexFunc(e.Queue, func(t *Turn) bool { return d.Landing != nil && t.ID == d.Landing.ID })
	if place < 0 || e.Holder == nil {
		return nil
	}
	f := e.newFinding(control.CauseLanding, d.Agent)
	f.say("%s has finished, and has waited %s to land. %s the turn, and the landing is number %d in line.",
		d.Agent, since(d.Landing.QueuedAt), whoHas(e.Holder.Agent), place+1)
	f.advise("See what is to land", "diff", "--draft", d.Agent)
	return f
}

// explainLanding is for a holder that lands its draft.
func (e *examination) explainLanding(d *Draft, programs []*examined) []*finding {
	if len(programs) == 0 {
		f := e.newFinding(control.CauseLanding, d.Agent)
		f.say("baton is merging its draft, and writing the changes.")
		return []*finding{f}
	}
	findings := e.explainPrograms(programs)
	runs := fmt.Sprintf("runs the check%s, which may take %v.", quoting(" ", phrase.Excerpt(d.Check)), d.CheckTimeout)
	for _, f := range findings {
		if e.causeLeads(f) {
			f.say("The landing of %s %s", d.Agent, runs)
		} else {
			f.Summary = "Its landing " + runs + " " + f.Summary
		}
	}
	return findings
}

// explainUnlanded is for work that is not going to land as things stand.
func (e *examination) explainUnlanded(d *Draft) *finding {
	f, work := e.newFinding(control.CauseUnlanded, d.Agent), "The work of "+d.Agent
	if d.Files > 0 {
		work += ", on " + phrase.Count(d.Files, "file") + ","
	}
	f.Stalled = d.NeedsUser
	look := func() { f.advise("See its changes", "diff", "--draft", d.Agent) }
	switch {
	case d.State == control.DraftConflict:
		f.Cause = control.CauseConflict
		f.say("%s has not landed: %s.", work, cmp.Or(d.Reason, "it conflicts in "+phrase.List(d.Conflicts)))
		f.advise("Edit the files in its draft, and then land it", "pane open", "fix", "--in", d.Agent)
		f.advise("Keep its side", "land", d.Agent, "--keep", "draft", d.Conflicts[0])
		f.advise("Keep the checkout's side", "land", d.Agent, "--keep", "checkout", d.Conflicts[0])
	case d.State == control.DraftCheckFailed:
		f.Cause = control.CauseCheckFailed
		f.say("%s has not landed: %s.", work, cmp.Or(d.Reason, "its check failed"))
		if output := strings.TrimSpace(d.CheckOutput); output != "" {
			f.Evidence = append(f.Evidence, quoting("the check's last line is ", phrase.Excerpt(output[strings.LastIndexByte(output, '\n')+1:])))
		}
		f.advise("Try things in its draft", "pane open", "try", "--in", d.Agent)
		f.advise("Check it again, and land it", "land", d.Agent)
		f.advise("Land it unchecked", "land", d.Agent, "--no-check")
	case d.Review:
		f.Cause = control.CauseReview
		f.say("%s is finished, and waits for your review.", work)
		look()
		f.advise("Land it", "land", d.Agent)
	default:
		f.say("%s has not landed: %s.", work, cmp.Or(strings.TrimSuffix(d.Reason, "."), "it lands with the next prompt"))
		look()
		f.advise("Land it now", "land", d.Agent)
	}
	f.advise("Drop it, and keep a copy", "discard", d.Agent)
	f.sayWhoMends(d)
	return f
}

func (f *finding) sayWhoMends(d *Draft) {
	switch {
	case d.SentBack:
		f.say("That was sent back to %s.", d.Agent)
	case !d.NeedsUser || d.Review || f.Cause == control.CauseUnlanded:
	case d.Tries > 0:
		f.say("It was sent back %s, so it needs you.", phrase.Count(d.Tries, "time"))
	default:
		f.say("%s runs nothing that takes a prompt, so it needs you.", d.Agent)
	}
}

// advise adds a remedy that has no fix, since it needs the user's terminal or judgement. args follow the sandbox's name.
func (f *finding) advise(label, command string, args ...string) {
	f.Remedies = append(f.Remedies, fmt.Sprintf("%s: `baton %s %s %s`", label, command, f.sandbox, phrase.Command(args...)))
}

// offerDraft offers to take the first waiter that could have a draft out of the line.
func (e *examination) offerDraft(f *finding) {
	if i := slices.IndexFunc(e.Queue, func(t *Turn) bool { return t.Movable }); i >= 0 {
		agent := e.Queue[i].Agent
		fix := control.Fix{Kind: control.FixDraft, Label: "Move " + agent + " to a draft, where it need not wait", Agent: agent}
		f.offer(fix, "attach", " "+agent+" --draft")
	}
}
