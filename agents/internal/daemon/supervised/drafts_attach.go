package supervised

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/workspace"
)

func checkDraftOptions(opts control.AttachOptions) error {
	switch {
	case opts.Land != "" && opts.Land != control.LandAuto && opts.Land != control.LandReview:
		return wire.Invalid.Withf("there is no way to land %.60q: use %s or %s", opts.Land, control.LandAuto, control.LandReview)
	case opts.CheckTimeout < 0:
		return wire.Invalid.With("a check's time-out cannot be negative: give a duration such as 10m")
	case opts.Check != nil && strings.ContainsRune(*opts.Check, 0):
		return wire.Invalid.With("a check cannot hold a zero byte: give a shell line")
	}
	return nil
}

// withDraftOptions returns an agent as opts leave its draft.
func withDraftOptions(a ledger.Agent, opts control.AttachOptions) ledger.Agent {
	if opts.Draft != nil {
		a.Draft = *opts.Draft
	}
	if !a.Draft {
		a.DraftSettings = control.DraftSettings{}
		return a
	}
	a.Land = cmp.Or(opts.Land, a.Land, control.LandAuto)
	a.CheckTimeout = cmp.Or(opts.CheckTimeout, a.CheckTimeout, control.DefaultCheckTimeout)
	if opts.Check != nil {
		a.Check = strings.TrimSpace(*opts.Check)
	}
	return a
}

// checkSettings refuses settings that cannot go with a draft, or that need one.
func (ds *Drafts) checkSettings(to ledger.Agent, opts control.AttachOptions) error {
	s := ds.s
	switch {
	case !to.Draft && (opts.Land != "" || opts.CheckTimeout != 0 || (opts.Check != nil && *opts.Check != "")):
		return wire.Invalid.Withf("only a draft lands or is checked, and %s has none: add --draft", to.Name)
	case !to.Draft:
		return nil
	case s.can.Remote:
		return wire.Refused.Withf("a %s sandbox cannot have drafts: to work side by side, use `baton fork %s NEW`", s.stored.Provider, s.Name)
	case s.Kind == control.SandboxCall:
		return wire.Refused.With("a call's sandbox cannot have drafts: make one with `baton new`")
	case to.NoGate:
		return wire.Refused.Withf("a draft needs the namespace that %s's gate is in, and that is off: add --gate on", to.Name)
	}
	return nil
}

// arrange makes or removes an agent's draft, as its coming settings call for. It then stores those.
func (ds *Drafts) arrange(ctx context.Context, a *agent, to ledger.Agent, store func(ledger.Agent) error) error {
	d := a.draft
	switch {
	case to.Detached || (d == nil && !to.Draft):
		return store(to)
	case d == nil:
		return ds.give(ctx, a, to, store)
	case d.handle == nil && ds.s.live != nil:
		if d.open(ctx) != nil {
			return d.checkOpen()
		}
		ds.carryOn(d)
	}
	switch {
	case !to.Draft:
		return d.takeAway(ctx, to)
	case to.Mode != a.Mode: // A reader's scratch work would land, or a writer's work be reset.
		if err := d.ensureNoWork(ctx, "change its mode"); err != nil {
			return err
		}
		return store(to)
	}
	err := store(to)
	if err == nil {
		d.landIfDue()
	}
	return err
}

// checkSwitchable refuses an agent with programs or turns, which would stay on the side that they began on.
func (ds *Drafts) checkSwitchable(a *agent) error {
	s := ds.s
	if err := s.checkRunning(); err != nil {
		return err
	}
	for _, p := range s.Programs.all {
		if (p.Agent == a.Name || p.Draft == a.Name) && !p.empty() {
			return wire.Refused.Withf("%s cannot move while %s is running: %s", a.Name, p.Command, p.howToEnd())
		}
	}
	if slices.ContainsFunc(s.Turns.every(), func(t *liveTurn) bool { return t.agent == a.Name }) {
		return wire.Refused.Withf("%s cannot move while it has or awaits a turn: see `baton show %s`", a.Name, s.Name)
	}
	return nil
}

// give makes a draft for an agent that has none, chooses its ports, and then calls store.
func (ds *Drafts) give(ctx context.Context, a *agent, to ledger.Agent, store func(ledger.Agent) error) error {
	s := ds.s
	if err := ds.checkSwitchable(a); err != nil {
		return err
	}
	d := newDraft(s, a)
	a.moving = true
	defer func() { a.moving = false }()
	if err := d.open(ctx); err != nil {
		return s.explain(err)
	}
	a.draft = d
	err := s.shared.withFreePort(func(port int) error {
		to.Port = port
		return s.Agents.save(a, to)
	})
	if err != nil {
		a.draft = nil
		return errors.Join(err, s.unlocked(func() error { return d.handle.Remove(context.WithoutCancel(ctx)) }))
	}
	err = store(to)
	d.lookOrLog()
	return err
}

// takeAway removes a draft that holds no work, and gives its agent the settings that go without one.
// Those are saved first, since a write can be taken back and a removal cannot.
func (d *draft) takeAway(ctx context.Context, to ledger.Agent) error {
	s, a, handle := d.s, d.agent, d.handle
	if err := s.Drafts.checkSwitchable(a); err != nil {
		return err
	}
	a.moving = true
	defer func() { a.moving = false }()
	if err := d.ensureNoWork(ctx, "take its draft away"); err != nil {
		return err
	}
	to.Session = a.Session
	if err := s.Agents.save(a, to); err != nil {
		return err
	}
	if err := d.occupy(func() error { return s.unlocked(func() error { return handle.Remove(ctx) }) }); err != nil {
		return errors.Join(err, s.Agents.save(a, a.Agent))
	}
	a.draft, d.handle = nil, nil
	s.journal.Report(s.shared.ledger.DeleteDraft(s.Name, a.Name))
	return s.Agents.putInForce(ctx, a, to)
}

// ensureNoWork returns nil once the draft holds nothing that could land. It drops a reader's work, and refuses a writer's.
func (d *draft) ensureNoWork(ctx context.Context, action string) error {
	if err := d.awaitIdle(ctx, action); err != nil {
		return err
	}
	return d.occupy(func() error {
		if d.agent.Mode == workspace.ReadOnly {
			return d.catchUp(ctx)
		}
		if err := d.look(ctx); err != nil || !d.Unlanded() {
			return err
		}
		return wire.Refused.Withf("%s has work that has not landed (%s): before you %s, run `baton land %s %[1]s` or `baton discard %[4]s %[1]s`",
			d.Agent, d.size(), action, d.s.Name)
	})
}
