package supervised

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/prompt"
	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/agents/internal/wire"
)

// A process keeps the view that it began with. So an agent moves into a draft, or out of one, by starting again.

// confirmPatience is how long a move waits for a prompt that is being typed.
const confirmPatience = 5 * time.Second

// movable reports whether the program could start again with nothing lost, as far as its kind tells.
func (p *program) movable() bool {
	if !p.shown() || p.Agent == "" {
		return false
	}
	if p.turn != nil {
		return !p.Over && p.turn.inLine()
	}
	return p.Pane == p.Agent && p.pane.takesPromptsOf(p.Agent) && !p.Over
}

// movable reports whether a turn in line would begin at once if its agent were given a draft.
func (t *liveTurn) movable() bool {
	if t.kind != turn.Prompt && t.kind != turn.Command {
		return false
	}
	a, p := t.s.Agents.stored(t.agent), t.s.Programs.byKeeper(t.keeper)
	a.Draft = true
	return p != nil && t.inLine() && p.movable() && t.s.Drafts.checkSettings(a, control.AttachOptions{}) == nil
}

// move gives an agent settings that give it a draft or take that away, and starts its panes again on that side.
func (ds *Drafts) move(ctx context.Context, a *agent, to ledger.Agent, env []string) error {
	s := ds.s
	ctx = context.WithoutCancel(ctx) // An agent must not be left ended.
	ds.awaitDelivery(ctx, a)
	openings, err := ds.planMove(a, env)
	for _, o := range openings {
		if err == nil && a.draft == nil {
			err = s.Panes.rehearse(ctx, o, a.Agent)
		}
	}
	if err == nil && a.draft != nil && a.draft.handle != nil && len(openings) > 0 {
		err = a.draft.ensureNoWork(ctx, "take its draft away")
	}
	if err == nil { // Much may have happened meanwhile.
		ds.awaitDelivery(ctx, a)
		openings, err = ds.planMove(a, env)
	}
	if err != nil {
		return err
	}

	var panes []*Pane
	for _, o := range openings {
		panes = append(panes, s.Panes.byName(o.Name))
	}
	err = ds.vacate(ctx, a, panes)
	if err == nil {
		err = s.Agents.set(ctx, a, to)
	}
	prompted, readErr := s.Prompts.table.AnyOver(a.Name)
	for i, o := range openings { // After a failure they go back to where they were.
		o.unprompted = !prompted && readErr == nil
		if _, failed := s.Panes.open(ctx, o); failed != nil {
			err = errors.Join(err, fmt.Errorf("pane %s did not start again: %w: run `baton pane restart %s %[1]s`", o.Name, failed, s.Name))
		}
		panes[i].moving = false
	}
	s.journal.Touch()
	return err
}

// delivering reports whether a prompt is being typed at the agent, or has been and is not confirmed yet.
func (ds *Drafts) delivering(a *agent) bool {
	sent := func(pr *livePrompt) bool { return pr.Agent == a.Name && pr.State == control.PromptSent }
	return a.mail.typing || slices.ContainsFunc(ds.s.Prompts.open, sent)
}

func (ds *Drafts) awaitDelivery(ctx context.Context, a *agent) {
	ctx, cancel := context.WithTimeout(ctx, confirmPatience)
	defer cancel()
	ds.s.await(ctx, func() bool { return !ds.delivering(a) })
}

// planMove returns the panes that have to start again, or why the agent cannot move now.
func (ds *Drafts) planMove(a *agent, env []string) (openings []opening, _ error) {
	s := ds.s
	if err := s.checkRunning(); err != nil {
		return nil, err
	}
	refuse := func(format string, args ...any) ([]opening, error) {
		return nil, wire.Refused.Withf("%s cannot move %s", a.Name, fmt.Sprintf(format, args...))
	}
	for _, t := range s.Turns.every() {
		switch {
		case t.agent != a.Name:
		case t.draft != nil || t.kind == turn.Landing:
			return refuse("while it is at work in its draft, or landing that: try again when it has finished")
		case !t.inLine():
			return refuse("while it has the turn: try again when it has finished, or end that with `baton release %s`", s.Name)
		case t.kind != turn.Command && !t.onlyPromptsWait():
			return refuse("while it waits for the turn with no prompt to type again: run `baton release %s --waiting %s`", s.Name, a.Name)
		}
	}
	if ds.delivering(a) {
		return refuse("while a prompt is being typed into its pane: try again in a moment")
	}
	for _, p := range s.Programs.all {
		switch {
		case (p.Agent != a.Name && p.Draft != a.Name) || p.empty():
		case !p.movable():
			return refuse("while %s is running, since that would stay behind: %s", p.Command, p.howToEnd())
		case p.turn == nil && s.Turns.ownedBy(a.Name) == nil && p.hooks.atWork():
			return refuse("in the middle of a prompt: try again when it has finished, or interrupt it in pane %s", p.Pane)
		case p.env == nil && env == nil:
			return refuse("without an environment for %s, which no supervisor stores: run `baton attach` in a terminal", p.Command)
		case p.env == nil:
			openings = append(openings, p.pane.again(env))
		default: // Its own environment has its API keys, and says where its conversation is stored.
			openings = append(openings, p.pane.again(p.env))
		}
	}
	return openings, nil
}

// onlyPromptsWait reports whether all that waits for the turn is prompts that have not begun, and that can be typed again.
func (t *liveTurn) onlyPromptsWait() bool {
	prompts := t.s.Prompts.inTurn(t)
	untypable := func(pr *livePrompt) bool {
		_, err := prompt.Clean(pr.Text)
		return err != nil
	}
	return t.kind == turn.Prompt && len(prompts) > 0 && !slices.ContainsFunc(prompts, untypable)
}

// howToEnd advises the user on ending the program, for a refusal that it stands in the way of.
func (p *program) howToEnd() string {
	switch {
	case p.Pane != "" && p.s.Panes.byName(p.Pane) == p.pane:
		return fmt.Sprintf("end it with `baton pane close %s %s`", p.s.Name, p.Pane)
	case p.Over && len(p.status.Survivors) > 0:
		return fmt.Sprintf("end what it has left with `baton kill %s %d --tree`", p.s.Name, p.status.Survivors[0])
	case p.Over: // It was adopted, and its keeper has not listed the survivors yet.
		return fmt.Sprintf("find what it has left with `baton ps %s`, and end that", p.s.Name)
	}
	return "wait for it to end, or interrupt it"
}

// vacate ends an agent's panes and its waits, and puts the prompts that waited back in its queue.
func (ds *Drafts) vacate(ctx context.Context, a *agent, panes []*Pane) (err error) {
	s := ds.s
	a.moving = true
	defer func() { a.moving = false }()
	reason := "it moves to a draft"
	if a.draft != nil {
		reason = "it leaves its draft"
	}
	for _, pn := range panes {
		pn.moving, pn.program.moved = true, true
		pn.program.end(reason)
	}
	if t := s.Turns.ownedBy(a.Name); t != nil {
		s.Prompts.requeue(s.Prompts.inTurn(t))
	}
	s.Turns.revoke(reason, func(t *liveTurn) bool { return t.agent == a.Name })
	for _, pn := range panes {
		err = cmp.Or(err, pn.endPrograms(ctx, reason))
	}
	return err
}
