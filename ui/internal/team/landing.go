package team

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/config"
	"github.com/baton/baton/ui/internal/plain"
)

// draftSlots lets one step at a time into each agent's draft. A step that queued at the supervisor
// would withdraw the landing of the one before it, and the two would then succeed or fail as one.
type draftSlots map[string]chan struct{}

func slotsFor(agents []config.TeamAgent) draftSlots {
	slots := draftSlots{}
	for _, agent := range agents {
		if agent.Draft {
			slots[agent.Name] = make(chan struct{}, 1)
		}
	}
	return slots
}

// enter waits until no other step is in the agent's draft. It returns at once for an agent that has none.
func (s draftSlots) enter(ctx context.Context, agent string) (leave func(), _ error) {
	slot, drafts := s[agent]
	if !drafts {
		return func() {}, nil
	}
	select {
	case slot <- struct{}{}:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return nil, errInterrupted
	}
	return func() { <-slot }, nil
}

// awaitStep returns a step's pane once its program has ended, and its agent's draft, if any, once that is at rest.
func (t *Team) awaitStep(ctx context.Context, step config.TeamStep) (control.Pane, *control.Draft, error) {
	client, sandbox := t.opts.Client, t.file.Sandbox.Name
	pane, err := client.WaitPane(ctx, sandbox, step.Pane, control.WaitPaneOptions{})
	if err != nil || !t.agent(step.Agent).Draft || pane.ExitCode == nil || *pane.ExitCode != 0 {
		return pane, nil, err
	}
	for update, err := range client.Watch(ctx) { // A supervisor that has restarted takes the landing up again by itself.
		if err != nil {
			return pane, nil, err
		}
		for _, sb := range update.Changed {
			if sb.Name != sandbox {
				continue
			}
			draft := cmp.Or(agentIn(sb.Agents, step.Agent).Draft, agentIn(sb.LeftDrafts, step.Agent).Draft)
			if draft == nil || (draft.State != control.DraftWorking && draft.State != control.DraftLanding) {
				return pane, draft, nil
			}
		}
		if !slices.Contains(update.Names, sandbox) {
			break
		}
	}
	return pane, nil, cmp.Or(ctx.Err(), errors.New("its sandbox was removed"))
}

// checkLanded returns nil if a step's work has landed, or waits for its review.
func (t *Team) checkLanded(step config.TeamStep, draft *control.Draft) error {
	names := t.file.Sandbox.Name + " " + step.Agent
	switch {
	case draft == nil || draft.State == control.DraftClean:
		return nil
	case draft.Review:
		t.opts.Say("◇ %s: its work waits for your review, and `baton land %s` lands it", step.Name, names)
		return nil
	}
	return fmt.Errorf("its work has not landed (%s): it is kept for `baton land %s`", cmp.Or(draft.Reason, plain.DraftState(*draft)), names)
}
