package supervised

import (
	"context"
	"slices"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/sandbox/workspace"
)

// hookReturn is how long a hook that was waiting gets to find a new supervisor.
const hookReturn = 5 * time.Second

// signalledOutcomes are those that an agent can give for its own turn.
var signalledOutcomes = []control.Outcome{control.OutcomeOK, control.OutcomeFailed, control.OutcomeInterrupted, control.OutcomeTimeout}

// restore brings back the turns that can go on, and records the end of the others.
func (ts *Turns) restore(ctx context.Context) error {
	s := ts.s
	open, err := s.recorder.OpenTurns()
	if err != nil {
		return err
	}
	for _, d := range s.Drafts.all() {
		if err := d.restoreTurns(ctx, open); err != nil {
			return err
		}
	}
	var kept []ledger.Turn
	var infos []workspace.TurnInfo
	for _, row := range open {
		switch {
		case row.InDraft && s.Drafts.of(row.Agent) != nil:
			continue
		case row.Kind == turn.Landing:
			s.Drafts.endCrashedLanding(ctx, row)
			continue
		case row.InDraft || !ts.canGoOn(row):
			s.recorder.Abandon(row, whileDown)
			continue
		}
		info := workspace.TurnInfo{Number: row.Number, QueuedAt: row.QueuedAt, StartedAt: row.StartedAt, Suspended: row.Suspended}
		// A turn that was ending goes back as the operator's. It only waits for its gates, whatever its agent's mode is by now.
		if row.Agent != control.Operator && row.Outcome == "" {
			info.Agent = row.Agent
		}
		kept, infos = append(kept, row), append(infos, info)
	}
	// Restoring the lock also drops a claim on the folder that the last supervisor left, and for which other
	// programs may be waiting. So a sandbox in place needs that even with no turns.
	if len(kept) == 0 && (s.live == nil || s.Kind != control.SandboxInPlace) {
		return nil
	}
	tickets, err := s.live.workspace.Restore(ctx, infos)
	ts.adoptAll(kept, tickets)
	return err
}

// adoptAll follows the restored turns that have a ticket, and tells those that were ending their outcome again.
func (ts *Turns) adoptAll(rows []ledger.Turn, tickets []*workspace.Turn) {
	for i, ticket := range tickets {
		ts.adopt(rows[i], ticket)
	}
	for i, ticket := range tickets {
		if outcome := rows[i].Outcome; outcome != "" {
			ts.open[ticket].end(outcome, string(outcome))
		}
	}
}

func (ts *Turns) canGoOn(row ledger.Turn) bool {
	s := ts.s
	if s.live == nil {
		return false
	}
	if row.Outcome != "" {
		return true
	}
	if a := s.Agents.byName(row.Agent); a != nil && (a.Detached || a.onlyReads()) {
		return false
	}
	p := s.Programs.byKeeper(row.Keeper)
	return row.Kind == turn.Held || (p != nil && !p.Over)
}

func (ts *Turns) adopt(row ledger.Turn, ticket *workspace.Turn) {
	s := ts.s
	// The ticket cannot tell whether the turn had begun, since a free lock has passed to it already.
	begun := row.Number != 0 || (row.InDraft && !row.StartedAt.IsZero())
	t := &liveTurn{
		s: s, ticket: ticket, record: s.recorder.Adopt(row),
		request: request{kind: row.Kind, agent: row.Agent, keeper: row.Keeper, command: row.Command, prompt: row.Prompt, queuedAt: row.QueuedAt},
		State:   turn.Restore(row.Kind, turn.Stored{Begun: begun, Paused: row.Suspended, Ending: row.Outcome != ""}),
	}
	if row.InDraft {
		t.draft, t.caughtUp = s.Drafts.of(row.Agent), begun
	}
	ts.open[ticket] = t
	for _, p := range s.Programs.all {
		if p.TurnID == row.ID {
			p.turn = t
		}
	}
	if t.Begun() || t.kind != turn.Prompt {
		return
	}
	s.after(hookReturn, func() {
		if p := s.Programs.byKeeper(t.keeper); p != nil && !p.hooks.heard && t.promptID == "" {
			t.end(control.OutcomeInterrupted, "its prompt was refused while no supervisor was running")
		}
	})
}

// takeEndNotes ends the turns of the guests that left word of that. It must follow the opening of their sockets,
// after which none leaves a note.
func (ts *Turns) takeEndNotes() {
	s := ts.s
	if !s.can.Guests {
		return
	}
	for _, a := range s.Agents.all {
		var noted control.Outcome
		for _, outcome := range signalledOutcomes {
			if report, found := s.launcher.TakeEndNote(a.Name, outcome); found {
				noted = outcome
				s.Prompts.finishedUnheard(s.Prompts.programOf(a.Name), outcome, report)
			}
		}
		if t := ts.ownedBy(a.Name); noted != "" && t != nil && t.kind == turn.Prompt && t.Begun() {
			t.endWhileDown(noted)
		}
	}
}

// endWhileDown ends a turn whose agent signalled its end, with that outcome, while no supervisor could hear.
func (t *liveTurn) endWhileDown(outcome control.Outcome) {
	if outcome != control.OutcomeOK && slices.Contains(signalledOutcomes, outcome) {
		t.end(outcome, string(outcome)+" while no supervisor was running")
	} else {
		t.end(control.OutcomeOK, "it finished while no supervisor was running")
	}
}
