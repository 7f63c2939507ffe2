package supervised

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/daemon/prompt"
	"github.com/baton/baton/agents/internal/wire"
)

const (
	// maxQueued stops a script that has run away, long before the machine would.
	maxQueued = 100
	// pruneEvery is how many prompts are added between two prunings of the oldest.
	pruneEvery = 100
)

// Prompts is a sandbox's prompts, from their being queued or typed to their end.
type Prompts struct {
	s     *Sandbox
	table ledger.Prompts
	// open are those that are not over, oldest first.
	open []*livePrompt
	// added counts the additions under this supervisor.
	added int
}

// A livePrompt is a prompt that is not over, or was its program's last.
type livePrompt struct {
	ledger.Prompt
	// turn is the one that it waits for or runs in. A reader's prompt has none.
	turn *liveTurn
	// heard is its text in the agent's start signal, and ownID the agent's own id for it, if the agent has such ids.
	heard, ownID string
	// inherited means that an earlier supervisor left it open.
	inherited bool
}

// Send queues text as the next prompt of each agent. If any of them cannot take it, none does.
func (ps *Prompts) Send(agents []string, text string) ([]control.Prompt, error) {
	defer ps.s.lock()()
	return ps.queue(agents, text)
}

// queue is Send for the sandbox's own use. It deletes the comments with those ids, and does not let go of the mutex.
func (ps *Prompts) queue(agents []string, text string, comments ...int) ([]control.Prompt, error) {
	s := ps.s
	if err := s.checkRunning(); err != nil {
		return nil, err
	}
	text, err := prompt.Clean(text)
	if err != nil {
		return nil, err
	}
	if len(agents) == 0 {
		return nil, wire.Invalid.With("a prompt needs an agent: name at least one")
	}
	for i, name := range agents {
		if slices.Contains(agents[:i], name) {
			return nil, wire.Invalid.Withf("%s is named twice: name each agent once", name)
		}
		if err := ps.checkRecipient(name); err != nil {
			return nil, err
		}
	}
	added, err := ps.add(ledger.Prompt{Prompt: control.Prompt{Text: text, State: control.PromptQueued}, Comments: comments}, agents...)
	if err != nil {
		return nil, err
	}
	for _, pr := range added {
		s.journal.Logf(control.EventPromptQueued, "", "queued prompt %d for %s: %s", pr.ID, pr.Agent, phrase.Excerpt(text))
		ps.attendTo(s.Agents.byName(pr.Agent)) // The answer says what it waits for.
	}
	return ps.describe(added), nil
}

// queueFirst is queue for a prompt of the supervisor's own, which goes before all that the agent has waiting.
func (ps *Prompts) queueFirst(agent, text string) (*livePrompt, error) {
	text, err := prompt.Clean(text)
	if err = cmp.Or(err, ps.s.checkRunning(), ps.checkRecipient(agent)); err != nil {
		return nil, err
	}
	added, err := ps.add(ledger.Prompt{Prompt: control.Prompt{Text: text, State: control.PromptQueued}}, agent)
	if err != nil {
		return nil, err
	}
	// add has put it last. It moves to the place of the agent's first queued prompt, which may be itself.
	pr, first := added[0], slices.Index(ps.open, ps.queuedFor(agent)[0])
	ps.open = slices.Insert(ps.open[:len(ps.open)-1], first, pr)
	return pr, nil
}

// checkRecipient refuses an agent that could never take a queued prompt.
func (ps *Prompts) checkRecipient(name string) error {
	s := ps.s
	a, pn := s.Agents.byName(name), s.Panes.byName(name)
	switch {
	case a == nil:
		return s.Agents.unknown(name)
	case a.Detached:
		return s.Agents.errDetached(name)
	case !pn.takesPromptsOf(name):
		return wire.Refused.Withf("%s has no pane with an agent that confirms prompts: start one with `baton attach %s %[1]s --profile PROFILE`",
			name, s.Name)
	}
	fix := "take one back with `baton prompts " + s.Name + " --cancel ID`"
	return phrase.CheckRoom(len(ps.queuedFor(name)), maxQueued, "prompts queued for "+name, fix)
}

// add stores a new prompt for each of the agents.
func (ps *Prompts) add(row ledger.Prompt, agents ...string) (added []*livePrompt, _ error) {
	row.QueuedAt = time.Now()
	first, err := ps.table.Add(row, agents...)
	if err != nil {
		return nil, err
	}
	for i, name := range agents {
		row.ID, row.Agent = first+i, name
		added = append(added, &livePrompt{Prompt: row})
	}
	ps.open = append(ps.open, added...)
	ps.added++
	if ps.added%pruneEvery == 1 { // The first counts, since a supervisor may not live to see many.
		ps.s.journal.Report(ps.table.Prune())
	}
	ps.s.journal.Touch()
	return added, nil
}

func (ps *Prompts) store(pr *livePrompt) {
	ps.s.journal.Report(ps.table.Update(pr.Prompt))
	ps.s.journal.Touch()
}

// end ends a prompt. The log tells of that, unless the end of its turn does.
func (ps *Prompts) end(pr *livePrompt, outcome control.Outcome, reason string) {
	pr.State, pr.Outcome, pr.Reason = control.PromptOver, outcome, ""
	if outcome != control.OutcomeOK {
		pr.Reason = reason
	}
	ps.open = slices.DeleteFunc(ps.open, func(other *livePrompt) bool { return other == pr })
	ps.store(pr)
	if a := ps.s.Agents.byName(pr.Agent); a != nil { // The courier's timers were about this prompt.
		a.mail.courier = prompt.Courier{}
	}
	if pr.TurnID == 0 {
		message := fmt.Sprintf("ended prompt %d: %s", pr.ID, reason)
		ps.s.journal.Add(control.Event{Kind: control.EventPromptEnded, Agent: pr.Agent, Outcome: outcome, Message: message})
	}
	ps.s.Drafts.of(pr.Agent).promptEnded(pr)
}

// where returns the open prompts that match, in a slice of its own.
func (ps *Prompts) where(match func(*livePrompt) bool) (found []*livePrompt) {
	for _, pr := range ps.open {
		if match(pr) {
			found = append(found, pr)
		}
	}
	return found
}

func (ps *Prompts) byID(id int) *livePrompt {
	if i := slices.IndexFunc(ps.open, func(pr *livePrompt) bool { return pr.ID == id }); i >= 0 {
		return ps.open[i]
	}
	return nil
}

func (ps *Prompts) describe(prompts []*livePrompt) []control.Prompt {
	views := make([]control.Prompt, len(prompts))
	for i, pr := range prompts {
		views[i] = pr.Prompt.Prompt
		if pr.State != control.PromptOver {
			views[i].Outcome, views[i].Reason = "", ps.reasonOf(pr)
		}
	}
	return views
}

// outline describes the open prompts with only the start of their texts.
func (ps *Prompts) outline() []control.Prompt {
	views := ps.describe(ps.open)
	for i, view := range views {
		views[i].Text, views[i].Answer = phrase.Excerpt(view.Text), phrase.Excerpt(view.Answer)
	}
	return views
}

// List returns prompts in full, oldest first.
func (ps *Prompts) List(opts control.PromptsOptions) ([]control.Prompt, error) {
	defer ps.s.lock()()
	var rows []ledger.Prompt
	var err error
	switch {
	case opts.ID != 0:
		pr, err := ps.find(opts.ID)
		if err != nil {
			return nil, err
		}
		return ps.describe([]*livePrompt{pr}), nil
	case opts.Turn != 0:
		rows, err = ps.table.InTurn(opts.Turn)
	case opts.Last > 0:
		rows, err = ps.table.Last(opts.Last)
	default:
		return ps.describe(ps.open), nil
	}
	prompts := make([]*livePrompt, len(rows))
	for i, row := range rows {
		prompts[i] = cmp.Or(ps.byID(row.ID), &livePrompt{Prompt: row})
	}
	return ps.describe(prompts), err
}

// find returns a prompt, whether it is open or over.
func (ps *Prompts) find(id int) (*livePrompt, error) {
	if pr := ps.byID(id); pr != nil {
		return pr, nil
	}
	row, err := ps.table.ByID(id)
	if err == nil && row.ID == 0 {
		err = wire.NotFound.Withf("%s has no prompt %d: see `baton prompts %[1]s`", ps.s.Name, id)
	}
	return &livePrompt{Prompt: row}, err
}

// Wait returns a prompt once it is over.
func (ps *Prompts) Wait(ctx context.Context, id int) (control.Prompt, error) {
	s := ps.s
	defer s.lock()()
	pr, err := ps.find(id)
	switch {
	case err != nil:
		return control.Prompt{}, err
	case !s.await(ctx, func() bool { return pr.State == control.PromptOver || s.journal.Removed() }):
		return control.Prompt{}, context.Cause(ctx)
	case pr.State != control.PromptOver:
		return control.Prompt{}, s.journal.CheckNotRemoved()
	}
	return pr.Prompt.Prompt, nil
}

// Cancel takes back a prompt that is still queued. For one that was not confirmed, it lets the later ones go on.
func (ps *Prompts) Cancel(id int) (control.Prompt, error) {
	s := ps.s
	defer s.lock()()
	pr, err := ps.find(id)
	switch {
	case err != nil:
		return control.Prompt{}, err
	case pr.Unconfirmed:
		ps.dropDoubt(s.Programs.byKeeper(pr.Keeper))
		return pr.Prompt.Prompt, nil
	case pr.State == control.PromptOver:
		return control.Prompt{}, wire.Refused.Withf("prompt %d is over already (%s)", id, pr.Outcome)
	case pr.State != control.PromptQueued:
		return control.Prompt{}, wire.Refused.Withf("%s has prompt %d already: interrupt it in its pane, with `baton open %s %[1]s`",
			pr.Agent, id, s.Name)
	}
	if err := s.shared.ledger.Flush(); err != nil { // It would come back after a crash.
		return control.Prompt{}, err
	}
	ps.end(pr, control.OutcomeRevoked, "the operator took it back")
	return pr.Prompt.Prompt, nil
}

// requeue takes prompts that have not begun from their program, and puts them before all that their agent has queued.
func (ps *Prompts) requeue(prompts []*livePrompt) {
	for _, pr := range prompts {
		if p := ps.s.Programs.byKeeper(pr.Keeper); p != nil {
			p.hooks.prompt = nil
		}
		pr.Text, _ = prompt.Clean(pr.Text) // onlyPromptsWait has checked that it can be typed.
		pr.State, pr.Keeper = control.PromptQueued, ""
		pr.turn, pr.TurnID = nil, 0
		pr.heard, pr.ownID = "", ""
		ps.store(pr)
	}
	others := ps.where(func(pr *livePrompt) bool { return !slices.Contains(prompts, pr) })
	ps.open = slices.Concat(prompts, others)
}
