package supervised

import (
	"context"
	"fmt"
	"slices"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/history"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/workspace"
)

// openDrafts opens the agents' drafts, without the mutex. One that fails stays closed, unless a shortage keeps it from making its
// crashed landing whole or absent. The restoration then fails, so that no turn builds on half a landing, and no save counts as part of it.
func (r Restoration) openDrafts(ctx context.Context, ws *workspace.Workspace, agents []ledger.Agent) (map[string]openedDraft, error) {
	unfinished, err := r.s.shared.ledger.OpenTurns(r.s.Name)
	if err != nil {
		return nil, err
	}
	opened := map[string]openedDraft{}
	for _, row := range unfinished { // These come first, so that a try which fails leaves no other draft open.
		hasDraft := slices.ContainsFunc(agents, func(a ledger.Agent) bool { return a.Draft && a.Name == row.Agent })
		if _, done := opened[row.Agent]; done || !hasDraft || row.Kind != turn.Landing || row.Number == 0 {
			continue
		}
		opened[row.Agent] = openDraft(ctx, ws, workspace.NewAgent(row.Agent))
		if advice, short := history.ShortageAdvice(opened[row.Agent].problem); short {
			return nil, fmt.Errorf("the landing of %s's draft was cut short, and %s", row.Agent, advice)
		}
	}
	for _, a := range agents {
		if _, done := opened[a.Name]; a.Draft && !done {
			opened[a.Name] = openDraft(ctx, ws, workspace.NewAgent(a.Name))
		}
	}
	return opened, nil
}

// adopt takes up the drafts that a restoration has opened, before the sandbox is connected.
func (ds *Drafts) adopt(stored []ledger.Draft, opened map[string]openedDraft) {
	for _, row := range stored {
		if d := ds.of(row.Agent); d != nil {
			d.Draft = row
		}
	}
	for name, found := range opened {
		d := ds.of(name)
		d.agent.handle, d.handle, d.problem = found.member, found.handle, found.problem
	}
}

// endCrashedLanding records a landing that an earlier supervisor left open. Opening its draft has made it whole or absent.
func (ds *Drafts) endCrashedLanding(ctx context.Context, row ledger.Turn) {
	s, d := ds.s, ds.of(row.Agent)
	if row.Number == 0 || d == nil || d.handle == nil {
		s.recorder.Abandon(row, whileDown)
		return
	}
	last := d.handle.LastLanding()
	if last.Tag != landingTag(row.ID) {
		s.recorder.Drafts.EndCrashedLanding(row, checkpoint.Step{}, nil)
		return
	}
	store, err := s.recorder.Drafts.Store()
	if err == nil {
		last.Changes, err = store.Changes(ctx, last.Step.Before, last.Step.After)
	}
	s.journal.Report(err)
	s.recorder.Drafts.EndCrashedLanding(row, last.Step, last.Changes)
	d.recovered = row.Number
	d.creditPrompts(row.Number)
}

// restoreTurns brings back the turns that the agent has in the draft.
func (d *draft) restoreTurns(ctx context.Context, open []ledger.Turn) error {
	s := d.s
	var kept []ledger.Turn
	var infos []workspace.TurnInfo
	for _, row := range open {
		if !row.InDraft || row.Agent != d.Agent {
			continue
		}
		if d.handle == nil || !s.Turns.canGoOn(row) {
			s.recorder.Abandon(row, whileDown)
			d.Reason = "it ended while no supervisor was running, so its work lands with its next prompt"
			continue
		}
		info := workspace.TurnInfo{Agent: d.Agent, QueuedAt: row.QueuedAt, StartedAt: row.StartedAt}
		if !row.StartedAt.IsZero() {
			info.Number = 1
		}
		kept, infos = append(kept, row), append(infos, info)
	}
	if len(kept) == 0 {
		return nil
	}
	tickets, err := d.handle.Restore(ctx, infos)
	s.Turns.adoptAll(kept, tickets)
	return err
}

// inherits reports whether pr had finished when the last supervisor ended, and only waited for its work to land.
// If so, the draft takes it over. d may be nil.
func (d *draft) inherits(pr *livePrompt) bool {
	if d == nil || pr.turn != nil || pr.State != control.PromptRunning {
		return false
	}
	d.prompts = append(d.prompts, pr)
	return true
}

// carryOn looks at drafts that have just been opened, lands what is due, and ends the prompts that nothing else will.
func (ds *Drafts) carryOn(opened ...*draft) {
	s := ds.s
	for _, d := range opened {
		if d.handle == nil || d.busy() {
			continue
		}
		d.occupied = true
		go s.locked(func() {
			// A check's environment comes from a running program, once its keeper has reported.
			s.await(forever, func() bool {
				return !slices.ContainsFunc(d.programs(), func(p *program) bool { return !p.heardFrom })
			})
			due := d.Due
			_ = d.occupy(func() error { d.lookOrLog(); return nil })
			d.landIfDue()
			switch {
			case d.busy() || d.sentBackIsOpen():
			case due:
				d.conclude(verdict{outcome: control.OutcomeOK, result: control.Landed{Turn: d.recovered}})
			case len(d.prompts) > 0:
				d.conclude(verdict{outcome: control.OutcomeInterrupted, reason: whileDown})
			}
		})()
	}
}
