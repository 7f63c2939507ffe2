package supervised

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/adapter/profile"
	"github.com/baton/baton/agents/internal/daemon/prompt"
	"github.com/baton/baton/agents/internal/daemon/stall"
	"github.com/baton/baton/agents/internal/terminal/pane"
	"github.com/baton/baton/agents/internal/terminal/vt"
)

// deliveryPoll is how often an agent's screen is looked at while a prompt depends on it.
const deliveryPoll = 100 * time.Millisecond

// A mailbox is the state of the deliveries to one agent.
type mailbox struct {
	courier prompt.Courier
	// obstacle is what its first queued prompt waits for.
	obstacle prompt.Obstacle
	// blockedAt is when obstacles with that one's patience began, and keyedAt when somebody last typed in the pane.
	blockedAt, keyedAt time.Time
	// typing means that a prompt is between being stored as sent and its Enter.
	typing bool
}

// meet notes what the first queued prompt now waits for, and reports whether that is news.
func (m *mailbox) meet(obstacle prompt.Obstacle) (changed bool) {
	if obstacle.Patience != m.obstacle.Patience {
		m.blockedAt = time.Now()
	}
	changed, m.obstacle = obstacle != m.obstacle, obstacle
	return changed
}

// alertAt returns when the operator is to be alerted that a prompt is held up. It is zero for never.
func (m *mailbox) alertAt(pr *livePrompt) time.Time {
	if m.obstacle.Patience == 0 {
		return time.Time{}
	}
	patience := m.obstacle.Patience
	ends := []time.Time{m.blockedAt.Add(patience), pr.QueuedAt.Add(patience), m.keyedAt.Add(prompt.TypistPatience)}
	return slices.MaxFunc(ends, time.Time.Compare)
}

// A doubt is a prompt that may still stand in a program's input. It holds the queue back until the operator has looked.
type doubt struct {
	*livePrompt
	since time.Time
}

// tend carries out what package prompt decides, for as long as any prompt needs that.
func (ps *Prompts) tend(ctx context.Context) {
	s := ps.s
	for s.await(ctx, func() bool { return slices.ContainsFunc(s.Agents.all, ps.needsTending) }) {
		for _, a := range s.Agents.all {
			if ps.needsTending(a) {
				ps.attendTo(a)
			}
		}
		if !s.sleep(ctx, deliveryPoll) {
			return
		}
	}
}

// needsTending reports whether any of the agent's prompts depends on a look at its screen.
func (ps *Prompts) needsTending(a *agent) bool {
	depends := slices.ContainsFunc(ps.open, func(pr *livePrompt) bool {
		return pr.Agent == a.Name && (pr.State != control.PromptRunning || ps.turnless(pr))
	})
	if ps.recipient(a.Name) == nil { // There is no screen to watch, and all that is left to do is to say so.
		return depends && a.mail.obstacle != ps.factsOf(a, nil).Obstacle()
	}
	return depends || ps.doubtOf(a.Name) != nil
}

// turnless reports whether only an end signal, or the agent's going idle, will end a running prompt.
func (ps *Prompts) turnless(pr *livePrompt) bool {
	p := ps.s.Programs.byKeeper(pr.Keeper)
	if ps.s.Drafts.of(pr.Agent).holds(pr) {
		return false
	}
	if p == nil || p.runsTask() {
		return false
	}
	inGivenTurn := pr.turn != nil && pr.turn.Running() && !pr.turn.isPromptOf(p)
	return pr.turn == nil || inGivenTurn
}

// recipient returns the running program that takes an agent's queued prompts, or nil.
func (ps *Prompts) recipient(agent string) *program {
	if pn := ps.s.Panes.byName(agent); pn.takesPromptsOf(agent) && pn.running() {
		return pn.program
	}
	return nil
}

// takesPromptsOf reports whether the pane is an agent's own, with a program that confirms prompts. pn may be nil.
func (pn *Pane) takesPromptsOf(agent string) bool {
	return pn != nil && pn.stored.Agent == agent && profile.TakesPrompts(pn.stored.Base) && pn.stored.Task == ""
}

func (ps *Prompts) queuedFor(agent string) []*livePrompt {
	return ps.where(func(pr *livePrompt) bool { return pr.Agent == agent && pr.State == control.PromptQueued })
}

// attendTo takes the step that is due for an agent. It does not let go of the mutex.
func (ps *Prompts) attendTo(a *agent) {
	s, p := ps.s, ps.recipient(a.Name)
	if s.checkRunning() != nil || a.mail.typing || a.moving {
		return
	}
	facts, queued := ps.factsOf(a, p), ps.queuedFor(a.Name)
	if len(queued) > 0 && facts.Greeted && facts.Input == profile.NoInput {
		p.pane.screen.Focus()
	}
	a.mail.keyedAt = facts.KeyedAt
	if a.mail.meet(facts.Obstacle()) {
		s.journal.Touch()
	}
	switch a.mail.courier.Next(facts, time.Now()) {
	case prompt.Wait:
	case prompt.Type:
		if len(queued) > 0 {
			ps.deliver(queued[0], a, p)
		}
	case prompt.GiveUp:
		cause := "no hook told of it"
		if facts.Inherited {
			cause = "the supervisor ended as it was typed"
		}
		ps.giveUp(ps.ofProgram(p, control.PromptSent)[0], p, cause)
	case prompt.Interrupt:
		p.hooks.assumeEnd()
		ps.wentIdle(p)
	}
}

// factsOf gathers what the courier needs to know of an agent, whose program p may be nil. On the way,
// it drops a doubt if the operator has typed in the pane since.
func (ps *Prompts) factsOf(a *agent, p *program) prompt.Facts {
	facts := prompt.Facts{Sandbox: ps.s.Name, Agent: a.Name, Gone: p == nil}
	if p == nil {
		facts.NoPane = !ps.s.Panes.byName(a.Name).takesPromptsOf(a.Name)
		return facts
	}
	h, base, desk := &p.hooks, p.pane.stored.Base, p.pane.screen.Desk()
	if h.doubt != nil && desk.KeyedAt.After(h.doubt.since) {
		ps.dropDoubt(p)
	} else if h.doubt != nil {
		facts.Unconfirmed = h.doubt.ID
	}
	for _, pr := range ps.ofProgram(p, control.PromptSent) {
		facts.Sent, facts.Inherited = true, pr.inherited
	}
	for _, pr := range ps.ofProgram(p, control.PromptRunning) {
		facts.Running, facts.Turnless = pr.ID, ps.turnless(pr)
	}
	// A landing that need not wait goes first, so that each prompt is a turn of its own.
	if d := a.draft; d != nil && d.landing.underWay() && len(d.prompts) > 0 {
		facts.Running = d.prompts[0].ID
	}
	facts.Paused, facts.Shown, facts.SignalledAt = p.status.Paused, h.activity(), h.lastAt
	switch {
	case h.last.Kind == control.SignalPermission:
		facts.Signalled = profile.Asking
	case stall.MidPrompt(h.last):
		facts.Signalled = profile.Busy
	}
	facts.Input, facts.Typing, facts.KeyedAt = profile.ReadInput(base, desk.Caret), desk.InUse, desk.KeyedAt
	// A greeting is sent only once, and is lost if the supervisor cannot be reached just then.
	plainlyReady := facts.Input == profile.EmptyInput && facts.Shown == profile.Idle && time.Since(p.launchedAt) > hookPatience
	facts.Greeted = p.adopted || plainlyReady || profile.Greeted(base, h.heard, facts.Shown)
	return facts
}

// deliver types a prompt in the background. It is stored as sent first, so that no later supervisor types it again.
func (ps *Prompts) deliver(pr *livePrompt, a *agent, p *program) {
	s, screen, base := ps.s, p.pane.screen, p.pane.stored.Base
	if err := ps.table.MarkSent(pr.ID, p.Keeper); err != nil {
		a.mail.meet(prompt.Lasting(err.Error()))
		return
	}
	pr.State, pr.Keeper, a.mail.typing = control.PromptSent, p.Keeper, true
	s.journal.Touch()
	text := prompt.AsPasted(pr.Text)
	is := func(want profile.Input) func(vt.Caret) bool {
		return func(caret vt.Caret) bool { return profile.ReadInput(base, caret) == want }
	}
	go func() {
		err := screen.Submit(text, is(profile.EmptyInput), is(profile.Draft))
		defer s.lock()()
		a.mail.typing = false
		switch {
		case err == nil || pr.State != control.PromptSent || s.shared.Closing.Load():
		case errors.Is(err, pane.ErrNotReady):
			pr.State, pr.Keeper = control.PromptQueued, ""
			ps.store(pr)
		default:
			ps.giveUp(pr, p, err.Error())
		}
	}()
}

// typing reports whether a prompt is on its way into a pane.
func (ps *Prompts) typing() bool {
	return slices.ContainsFunc(ps.s.Agents.all, func(a *agent) bool { return a.mail.typing })
}

// giveUp fails a prompt that was typed and not confirmed, and holds the agent's later ones back.
func (ps *Prompts) giveUp(pr *livePrompt, p *program, cause string) {
	pr.Unconfirmed, p.hooks.doubt = true, &doubt{pr, time.Now()}
	ps.end(pr, control.OutcomeFailed, fmt.Sprintf("%s did not confirm it (%s): look at its pane; `baton prompts %s --show %d` prints the text",
		pr.Agent, cause, ps.s.Name, pr.ID))
}

// inheritDoubt lets an earlier supervisor's doubt stand, if its program does. p may be nil.
func (ps *Prompts) inheritDoubt(pr *livePrompt, p *program) {
	pr.Unconfirmed = p != nil && !p.Over
	if pr.Unconfirmed {
		p.hooks.doubt = &doubt{pr, time.Now()}
	} else {
		ps.store(pr)
	}
}

// inheritAlerts spares the prompts that an earlier supervisor alerted of a second wait, after which they would ring again.
func (ps *Prompts) inheritAlerts(standing []control.Finding) {
	for _, alert := range standing {
		if a := ps.s.Agents.byName(alert.Agent); a != nil && alert.Cause == control.CausePromptHeld {
			a.mail.obstacle, a.mail.blockedAt = prompt.Lasting(a.Name+" was not ready when the last supervisor ended"), time.Time{}
		}
	}
}

// doubtOf returns nil unless a doubt holds the agent's queue back.
func (ps *Prompts) doubtOf(agent string) *doubt {
	if p := ps.recipient(agent); p != nil {
		return p.hooks.doubt
	}
	return nil
}

// dropDoubt lets a program's queue go on. p may be nil.
func (ps *Prompts) dropDoubt(p *program) {
	if p != nil && p.hooks.doubt != nil {
		p.hooks.doubt.Unconfirmed = false
		ps.store(p.hooks.doubt.livePrompt)
		p.hooks.doubt = nil
	}
}

// reasonOf says what an open prompt waits for, if anything.
func (ps *Prompts) reasonOf(pr *livePrompt) string {
	s := ps.s
	if d := s.Drafts.of(pr.Agent); d.holds(pr) {
		return d.describeWait()
	}
	if place := pr.turn.place(); place.Position > 0 {
		return fmt.Sprintf("%s has the turn", place.Holder)
	}
	// On a full disk, the ledger may still have a prompt as queued that has ended since.
	if pr.State != control.PromptQueued || !slices.Contains(ps.open, pr) {
		return ""
	}
	if err := s.checkRunning(); err != nil {
		return err.Error()
	}
	undelivered := func(other *livePrompt) bool { return other.Agent == pr.Agent && other.State != control.PromptRunning }
	if first := ps.open[slices.IndexFunc(ps.open, undelivered)]; first != pr {
		return fmt.Sprintf("prompt %d comes first", first.ID)
	}
	return s.Agents.byName(pr.Agent).mail.obstacle.Reason
}

// held lists, for each agent, the prompt that was not confirmed, or else the first that cannot be delivered.
func (ps *Prompts) held() (held []stall.Prompt) {
	for _, a := range ps.s.Agents.all {
		queued := ps.queuedFor(a.Name)
		switch doubted := ps.doubtOf(a.Name); {
		case doubted != nil:
			held = append(held, stall.Prompt{ID: doubted.ID, Agent: a.Name, Unconfirmed: true, Behind: len(queued), Reason: doubted.Reason})
		case len(queued) > 0 && a.mail.obstacle.Reason != "":
			held = append(held, stall.Prompt{
				ID: queued[0].ID, Agent: a.Name, Behind: len(queued) - 1, Reason: ps.reasonOf(queued[0]), Lasting: a.mail.obstacle.Lasting,
				Restartable: ps.s.checkRunning() == nil && ps.s.Panes.byName(a.Name).takesPromptsOf(a.Name),
				AlertAt:     a.mail.alertAt(queued[0]),
			})
		}
	}
	return held
}
