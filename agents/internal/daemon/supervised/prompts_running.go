package supervised

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/daemon/prompt"
	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/sandbox/workspace"
)

// A prompt runs from its agent's start signal on. One that has a turn of its own ends with that turn, so that its
// changes are on record by then. Any other ends with the end signal. A task lasts as long as its program.

const wentIdle = "it went idle without finishing"

// ofProgram returns the prompts in that state that a program has. It no longer has those that only wait for their work to land.
func (ps *Prompts) ofProgram(p *program, state control.PromptState) []*livePrompt {
	d := ps.s.Drafts.of(p.Agent)
	return ps.where(func(pr *livePrompt) bool { return pr.Keeper == p.Keeper && pr.State == state && !d.holds(pr) })
}

// current returns the running prompts that a program's next signal can be about.
func (ps *Prompts) current(p *program) []*livePrompt {
	return slices.DeleteFunc(ps.ofProgram(p, control.PromptRunning), func(pr *livePrompt) bool { return pr.turn != nil && pr.turn.Ending() })
}

func (p *program) runsTask() bool { return p.pane != nil && p.pane.stored.Task != "" }

// taskBegan records the task of a program that runs headless.
func (ps *Prompts) taskBegan(p *program, task string) {
	pr, err := ps.record(p, task)
	ps.s.journal.Report(err)
	ps.runIn(pr, p.turn)
}

// record adds a prompt that p is running although it was never queued, such as one that the user typed.
func (ps *Prompts) record(p *program, text string) (*livePrompt, error) {
	running := control.Prompt{Text: text, State: control.PromptRunning}
	added, err := ps.add(ledger.Prompt{Prompt: running, Keeper: p.Keeper}, p.Agent)
	if err != nil {
		return nil, err
	}
	p.hooks.prompt = added[0]
	return added[0], nil
}

// started returns the prompt that a start signal is about: one that runs already, the one that was sent, or else a new one.
// It returns nil for a start with no text.
func (ps *Prompts) started(p *program, signal control.Signal) (pr *livePrompt, err error) {
	current, sent := ps.current(p), ps.ofProgram(p, control.PromptSent)
	// A hook repeats its signal if the supervisor dies.
	repeated := slices.IndexFunc(current, func(pr *livePrompt) bool {
		if pr.heard == "" { // Only an earlier supervisor, if any, has heard its start.
			return p.runsTask() || prompt.Confirms(signal.Text, pr.Text)
		}
		return p.runsTask() || (pr.heard == signal.Text && pr.ownID == signal.TurnID)
	})
	switch {
	case len(sent) > 0 && prompt.Confirms(signal.Text, sent[0].Text):
		pr = sent[0]
		pr.State, p.hooks.prompt = control.PromptRunning, pr
		ps.store(pr)
	case repeated >= 0:
		current[repeated].heard, current[repeated].ownID = signal.Text, signal.TurnID
		return current[repeated], nil
	case strings.TrimSpace(signal.Text) == "":
		return nil, nil
	default:
		if pr, err = ps.record(p, signal.Text); err != nil {
			return nil, err
		}
	}
	pr.heard, pr.ownID = signal.Text, signal.TurnID
	ps.dropDoubt(p)
	if a := p.hooks.agent(); a.Mode == workspace.ReadOnly && !a.Draft {
		ps.runIn(pr, nil)
	}
	return pr, nil
}

// runIn notes the turn that a prompt waits for or runs in, which is nil for a reader's. pr may be nil.
func (ps *Prompts) runIn(pr *livePrompt, t *liveTurn) {
	if pr == nil {
		return
	}
	pr.turn, pr.TurnID = t, 0
	if t == nil { // No turn's beginning tells of it.
		ps.s.journal.Logf(control.EventPromptBegan, pr.Agent, "began prompt %d: %s", pr.ID, phrase.Excerpt(pr.Text))
	} else {
		pr.TurnID = t.record.ID()
		if t.Begun() && t.draft == nil {
			pr.Turn = t.record.Number()
		}
	}
	ps.store(pr)
}

// refused ends a prompt whose start has failed, unless its turn sees to that or another hook still waits. pr may be nil.
func (ps *Prompts) refused(pr *livePrompt, outcome control.Outcome, reason string) {
	if pr == nil || pr.State != control.PromptRunning {
		return
	}
	if t := pr.turn; t == nil || (!t.Ending() && !t.Paused() && t.waitingHooks == 0) {
		ps.end(pr, outcome, reason)
	}
}

// finished takes in a program's end signal.
func (ps *Prompts) finished(p *program, end control.Signal) {
	current := slices.DeleteFunc(ps.current(p), func(pr *livePrompt) bool { return pr.turn != nil && !pr.turn.Begun() })
	if len(current) == 0 {
		ps.answeredLate(p, end)
		return
	}
	last := current[len(current)-1]
	if end.TurnID != "" && last.ownID != "" && end.TurnID != last.ownID {
		return
	}
	// A prompt that is typed in the middle of another shares its answer.
	for _, pr := range current {
		pr.Answer = cmp.Or(end.Answer, pr.Answer)
		switch outcome, reason := signalled(end); {
		case p.runsTask():
			ps.store(pr)
		case pr.turn.isPromptOf(p):
			pr.Outcome, pr.Reason = outcome, reason
			ps.store(pr)
		default:
			ps.end(pr, outcome, reason)
		}
	}
}

// answeredLate takes in an end that comes once its prompt is over.
func (ps *Prompts) answeredLate(p *program, end control.Signal) {
	switch h, last := &p.hooks, p.hooks.prompt; {
	case last == nil || (last.turn != nil && !last.turn.Begun()):
	case last.Outcome != control.OutcomeOK: // Its turn was ended first, and what the agent reports is still the prompt's.
		last.Answer = cmp.Or(last.Answer, end.Answer)
		ps.store(last)
	case h.typedAhead > 0 && !last.turn.isPromptOf(p) && end.TurnID != last.ownID:
		// This is the answer to a prompt that was typed ahead. With no turn of its own, that ended along with the one before.
		h.typedAhead--
		last.Answer = cmp.Or(end.Answer, last.Answer)
		ps.store(last)
	}
}

// goOn forgets the end that a program has signalled, since it has gone back to work.
func (ps *Prompts) goOn(p *program) {
	for _, pr := range ps.current(p) {
		pr.Outcome, pr.Reason = "", ""
		ps.store(pr)
	}
}

// forgetIDs lets an end with any id be that of a program's prompts.
func (ps *Prompts) forgetIDs(p *program) {
	for _, pr := range ps.current(p) {
		pr.ownID = ""
	}
}

// finishedUnheard takes in an end that a program signalled while no supervisor could hear. p may be nil.
func (ps *Prompts) finishedUnheard(p *program, outcome control.Outcome, report []byte) {
	if p == nil {
		return
	}
	var end control.Signal
	_ = json.Unmarshal(report, &end) // A keeper of an earlier release has kept only the outcome.
	end.Outcome = outcome
	if !slices.Contains(signalledOutcomes, outcome) {
		end.Outcome = control.OutcomeOK
	}
	ps.charge(p, end.Usage)
	ps.finished(p, end)
}

// programOf returns the program with an agent's oldest running prompt, or nil.
func (ps *Prompts) programOf(agent string) *program {
	for _, pr := range ps.open {
		if pr.Agent == agent && pr.State == control.PromptRunning && !ps.s.Drafts.of(agent).holds(pr) {
			return ps.s.Programs.byKeeper(pr.Keeper)
		}
	}
	return nil
}

// wentIdle ends the prompts of a program that has stopped work on them, and signalled no end.
func (ps *Prompts) wentIdle(p *program) {
	for _, pr := range ps.current(p) {
		ps.end(pr, control.OutcomeInterrupted, wentIdle)
	}
}

// inTurn returns the open prompts that wait for t, or run in it.
func (ps *Prompts) inTurn(t *liveTurn) []*livePrompt {
	return ps.where(func(pr *livePrompt) bool { return pr.turn == t })
}

// turnBegan gives the prompts that waited for t its number.
func (ps *Prompts) turnBegan(t *liveTurn) {
	for _, pr := range ps.inTurn(t) {
		if !t.Ending() {
			ps.runIn(pr, t)
		}
	}
}

// turnEnded ends a turn's prompts. One that waited goes on without it if its agent has been made read-only.
func (ps *Prompts) turnEnded(t *liveTurn) {
	for _, pr := range ps.inTurn(t) {
		if pr.Turn == 0 && t.kind != turn.Command && ps.s.Agents.byName(pr.Agent).onlyReads() {
			ps.runIn(pr, nil)
		} else {
			ps.end(pr, t.Outcome(), t.Reason())
		}
	}
}

// programEnded ends the prompts of a program that no turn's end will.
func (ps *Prompts) programEnded(p *program, outcome control.Outcome, reason string) {
	if outcome == control.OutcomeOK && (!p.runsTask() || p.killed) {
		outcome, reason = control.OutcomeInterrupted, "its program ended first"
	}
	for _, pr := range slices.Concat(ps.current(p), ps.ofProgram(p, control.PromptSent)) {
		ps.end(pr, outcome, reason)
	}
	ps.dropDoubt(p)
}

// detached ends the prompts of an agent that no turn's end will.
func (ps *Prompts) detached(agent string) {
	ps.dropDoubt(ps.recipient(agent))
	for _, pr := range ps.where(func(pr *livePrompt) bool { return pr.Agent == agent && pr.turn == nil }) {
		ps.end(pr, control.OutcomeRevoked, agent+" was detached")
	}
}

// restore goes on with the prompts that an earlier supervisor left open. It follows the restoration of the turns.
func (ps *Prompts) restore(rows []ledger.Prompt) {
	s := ps.s
	ps.open = nil
	for _, row := range rows {
		pr, p := &livePrompt{Prompt: row, inherited: true}, s.Programs.byKeeper(row.Keeper)
		if pr.Unconfirmed {
			ps.inheritDoubt(pr, p)
			continue
		}
		ps.open = append(ps.open, pr)
		if p != nil && pr.State == control.PromptRunning {
			p.hooks.prompt = pr
		}
		for _, t := range s.Turns.open {
			if t.record.ID() == pr.TurnID {
				pr.turn = t
			}
		}
		switch {
		case pr.turn != nil:
			ps.runIn(pr, pr.turn)
			if p != nil && pr.Outcome != "" { // The user's own end hooks were still running.
				h := &p.hooks
				h.assumeEnd()
				h.finishing, h.end = pr.turn, control.Signal{Kind: control.SignalEnd, Outcome: pr.Outcome, Text: pr.Reason}
			}
		case pr.State == control.PromptQueued, s.Drafts.of(pr.Agent).inherits(pr):
		case pr.TurnID != 0 || p == nil || p.Over:
			ended, err := s.shared.ledger.NumberedTurn(s.Name, pr.Turn)
			s.journal.Report(err)
			ps.end(pr, cmp.Or(ended.Outcome, control.OutcomeInterrupted), whileDown)
		}
	}
}
