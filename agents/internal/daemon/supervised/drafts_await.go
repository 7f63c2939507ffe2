package supervised

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/launch"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/workspace"
)

// Land lands an agent's work, or part of it, and returns once that is over.
func (ds *Drafts) Land(ctx context.Context, name string, asked wire.Land, send func(control.Place) error) (control.Landed, error) {
	s := ds.s
	defer s.lock()()
	d, err := ds.find(name)
	for _, paths := range []*wire.Words{&asked.Paths, &asked.KeepDraft, &asked.KeepCheckout} {
		if err == nil {
			*paths, err = s.recorder.Inside(*paths)
		}
	}
	if err == nil && d.agent.Mode == workspace.ReadOnly {
		err = wire.Refused.Withf("%s is read-only, so its draft never lands: see what it holds with `baton diff %s --draft %[1]s`", name, s.Name)
	}
	if err == nil {
		err = d.awaitIdle(ctx, "land")
	}
	if err != nil {
		return control.Landed{}, err
	}
	automaticWaits := d.landing != nil && d.landing.asked == nil
	order := landingOrder{asked: &asked, replaces: automaticWaits}
	d.landing.withdraw("the operator lands it instead")
	l := d.land(order)
	if err := d.follow(ctx, send, func() bool { return d.landing != l }); err != nil {
		l.giveUp(control.OutcomeInterrupted, "the operator stopped waiting")
		return control.Landed{}, err
	}
	switch {
	case l.verdict == nil && l.turn == nil: // The supervisor is closing.
		return control.Landed{}, d.explain(l.failure)
	case l.verdict == nil:
		return control.Landed{}, wire.Refused.Withf("nothing has landed: %s", l.turn.Reason())
	}
	return l.verdict.result, l.verdict.err
}

// follow sends the place of the draft's landing whenever it changes, until done holds.
func (d *draft) follow(ctx context.Context, send func(control.Place) error, done func() bool) error {
	current := func() *liveTurn {
		if d.landing == nil {
			return nil
		}
		return d.landing.turn
	}
	for !done() {
		t := current()
		if err := d.s.Turns.follow(ctx, t, send, func() bool { return done() || current() != t }); err != nil {
			return err
		}
	}
	return nil
}

// awaitVerdict waits for v, which is that of t's work. patience, unless zero, bounds the wait for a landing to begin.
func (d *draft) awaitVerdict(ctx context.Context, t *liveTurn, v *verdict, patience time.Duration, send func(control.Place) error) error {
	var late bool
	if patience > 0 {
		timer := d.s.after(patience, func() {
			late = true
			d.s.journal.Touch()
		})
		defer timer.Stop()
	}
	// A takeover puts a landing back in line, and a later prompt withdraws it. So either can happen long after the time is up.
	heldUp := func() bool { return d.landing == nil || (d.landing.inLine() && d.landing.turn.place().Position > 0) }
	over := func() bool { return v.given() || (late && heldUp()) }
	if err := d.follow(ctx, send, over); err != nil || v.given() {
		return err
	}
	if l := d.landing; l.followsFrom(t) {
		l.giveUp(control.OutcomeTimeout, fmt.Sprintf("%s still held the turn after %v", l.turn.place().Holder, patience))
		return d.follow(ctx, send, v.given)
	}
	return wire.Timeout.Withf("nothing has landed after %v: the work is kept, and lands with what %s was asked for since", patience, d.Agent)
}

// settlesSoon waits for the end of a command's turn after its caller has left. The caller hears of the
// command's exit from the keeper, and so can give up on the landing before that is in line.
func (p *program) settlesSoon() bool {
	ctx, cancel := context.WithTimeout(forever, launch.EndTimeout)
	defer cancel()
	return !p.s.shared.Closing.Load() && p.s.await(ctx, p.settled)
}

// awaitLanding follows the work of a client's command until it has landed. t is the command's turn, and nil if that ended
// under an earlier supervisor.
func (d *draft) awaitLanding(ctx context.Context, t *liveTurn, asked wire.Run, send func(wire.RunNews) error) (err error) {
	s := d.s
	var v *verdict
	var notes []string
	if t != nil {
		v, notes = t.verdict, t.notes
	} else if v, err = d.inheritedVerdict(ctx); err != nil {
		return err
	}
	if err := d.awaitVerdict(ctx, t, v, asked.MaxWait, placesTo(send)); err != nil {
		if l := d.landing; !s.shared.Closing.Load() && l.followsFrom(t) {
			l.giveUp(control.OutcomeInterrupted, "its caller stopped waiting")
		}
		return err
	}
	if v.outcome != control.OutcomeOK && v.err == nil {
		return wire.Refused.Withf("nothing has landed: its work went on with a later prompt, which did not finish (%s)", v.reason)
	}
	notes = slices.Concat(notes, v.result.Notes)
	if v.err == nil && d.Due && d.agent.Land == control.LandReview {
		notes = append(notes, fmt.Sprintf("its work waits for your review, and `baton land %s %s` lands it", s.Name, d.Agent))
	}
	for _, note := range notes {
		if err := s.unlocked(func() error { return send(wire.RunNews{Warning: note}) }); err != nil {
			return err
		}
	}
	if v.err != nil {
		return v.err
	}
	return s.unlocked(func() error { return send(wire.RunNews{Delivered: true}) })
}

// inheritedVerdict returns the verdict on work that ended under an earlier supervisor. It reads the draft itself,
// since that supervisor may have stored nothing of the work.
func (d *draft) inheritedVerdict(ctx context.Context) (*verdict, error) {
	if !d.s.await(ctx, func() bool { return !d.occupied }) {
		return nil, context.Cause(ctx)
	}
	if err := d.s.checkRunning(); err != nil {
		return nil, err
	}
	var unread error
	if !d.busy() {
		unread = d.look(ctx)
	}
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case d.busy():
		return d.nextVerdict(), nil
	case unread != nil:
		return nil, wire.Refused.Withf("its work may not have landed, since the supervisor ended meanwhile: %v", unread)
	case !d.Unlanded() || (d.Due && d.hasWorkToReview()):
		return &verdict{outcome: control.OutcomeOK}, nil
	}
	return nil, wire.Refused.Withf("nothing has landed, since the supervisor ended meanwhile: run `baton land %s %s`", d.s.Name, d.Agent)
}
