package panel

import (
	"cmp"
	"context"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/plain"
)

const inCheckout, inDraft = "in the checkout", "in a draft"

// draftFields are the part of a form that says where an agent works, and how its work lands.
type draftFields struct{ works, land, check *Field }

// newDraftFields fills the fields in with agent's settings. reads reports whether the form's mode is read-only at the moment.
func newDraftFields(sb control.Sandbox, agent control.Agent, reads func() bool) draftFields {
	check := agent.Check
	if agent.Draft == nil {
		check = usualCheck(sb)
	}
	f := draftFields{
		works: &Field{Label: "Works", Choices: []string{inCheckout, inDraft}, When: func() bool { return canDraft(sb) },
			Help: "← → choose. A draft is the agent's private view of this folder, with your uncommitted work, ignored files and git."},
		land: &Field{Label: "Lands", Choices: []string{string(control.LandAuto), string(control.LandReview)}, Default: string(agent.Land),
			Help: "← → choose. auto merges each finished prompt into the checkout. With review, that waits until you land it."},
		check: &Field{Label: "Check", Example: "optional, such as: npm test", Initial: check,
			Help: "A shell line that must succeed in the draft before that lands. A failure goes back to the agent."},
	}
	f.works.Meanings = func() []string {
		if reads() {
			return []string{"reads it as others change it", "can build and test; never lands"}
		}
		return []string{"takes turns; other writers wait", "starts at once; merged when done"}
	}
	f.land.When = func() bool { return f.drafts() && !reads() }
	f.check.When = f.land.When
	return f
}

// usualCheck returns the check of the first draft that has one, or "". A new draft begins with it, so that it does not land unchecked by
// oversight.
func usualCheck(sb control.Sandbox) string {
	return find(plain.Drafters(sb), func(a control.Agent) bool { return a.Check != "" }).Check
}

func (f draftFields) drafts() bool { return f.works.shown() && f.works.Value() == inDraft }

// apply puts the user's choice into opts. agent is as it is attached now, or the zero value for a new one.
func (f draftFields) apply(opts *control.AttachOptions, agent control.Agent) {
	if f.drafts() || agent.Draft != nil {
		opts.Draft = new(f.drafts())
	}
	if f.land.shown() {
		opts.Land, opts.Check = control.LandPolicy(f.land.Value()), new(f.check.Value())
	}
}

// HeldUp returns an agent whose prompt waits for the turn and would start at once in a draft, or "". The selected one comes first.
func (s *Scene) HeldUp() string {
	if !canDraft(s.Sandbox) {
		return ""
	}
	waiting := only(s.Sandbox.Waiting, func(w control.Waiter) bool {
		agent := findAgent(s.Sandbox, w.Agent)
		canMove := agent.Profile != "" && agent.Draft == nil && agent.State != control.AgentHolding
		return w.Prompt != "" && !w.Landing && canMove
	})
	if len(waiting) == 0 {
		return ""
	}
	return cmp.Or(find(waiting, func(w control.Waiter) bool { return w.Agent == s.Agent.Name }).Agent, waiting[0].Agent)
}

func needDrafts(s *Scene) string {
	return unless(canDraft(s.Sandbox), "this sandbox cannot have drafts: "+s.press("fork")+" to fork it, and work side by side")
}

// moveToDraft gives a draft to the agent that [Scene.HeldUp] returns. If there is none, it asks where the selected agent is to work.
func moveToDraft(s *Scene) tea.Msg {
	agent := s.HeldUp()
	if agent == "" {
		if reason := needAgent(s); reason != "" {
			return Complain(reason)
		}
		return askDraftSettings(s, s.Agent)
	}
	opts, notice := moveOptions(s, agent)
	move := change(s, Batch{SelectAgent(agent), showAgentsPane, Inform(notice)}, func(ctx context.Context, sandbox string) error {
		return errOf(s.Client.Attach(ctx, sandbox, agent, opts))
	})
	move.Status = "Moving " + agent + " to a draft…"
	return move
}

// moveOptions returns what moves an agent to a draft with no dialog, and what the footer then says.
func moveOptions(s *Scene, agent string) (opts control.AttachOptions, notice string) {
	opts = control.AttachOptions{Draft: new(true), Env: &s.Env}
	check := usualCheck(s.Sandbox)
	if check == "" {
		return opts, agent + " goes on in a draft, with its conversation and its prompt"
	}
	opts.Check = &check
	return opts, agent + " goes on in a draft, which lands if `" + check + "` passes"
}

func askDraftSettings(s *Scene, agent control.Agent) tea.Msg {
	f := newDraftFields(s.Sandbox, agent, func() bool { return agent.Mode == workspace.ReadOnly })
	f.works.Default = inDraft
	var intro string
	if agent.Profile != "" && findPane(s.Sandbox, agent.Name).State == control.PaneRunning {
		intro = "If it moves, its program starts again with its conversation."
	}
	return ask(s, newForm("How "+agent.Name+" works", "save", intro, f.works, f.land, f.check), func(s *Scene) tea.Msg {
		opts := control.AttachOptions{Env: &s.Env}
		f.apply(&opts, agent)
		if opts.Draft == nil { // It works in the checkout, as it did.
			return closeDialog
		}
		save := request(s, agent.Name+" works "+f.works.Value(), func(ctx context.Context, sandbox string) error {
			return errOf(s.Client.Attach(ctx, sandbox, agent.Name, opts))
		})
		save.Status = "Setting " + agent.Name + " up…"
		if f.check.shown() && f.check.Value() != "" {
			return withConsent(s, save)
		}
		return save
	})
}
