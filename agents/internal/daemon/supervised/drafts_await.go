package supervised

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/agents/control"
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
	order := landingOrder{asked: &asked, replaces: d.landing != nil && d.landing.asked == nil}
	d.landing.withdraw("the operator lands it instead")
	l := d.land(order)
	if err := d.follow(ctx, send, func() bool { return d.landing != l }); err != nil {
		l.giveUp(control.OutcomeInterrupted, "the operator stopped waiting")
		return control.Landed{}, err
	}
	if l.verdict == nil {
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

// awaitVerdict waits for what becomes of the work of a turn that has ended. patience, unless zero, bounds a landing's time in line.
func (d *draft) awaitVerdict(ctx context.Context, since int, patience time.Duration, send func(control.Place) error) (verdict, error) {
	s, given := d.s, func() bool { return d.verdicts > since }
	if patience > 0 {
		timer := s.after(patience, func() {
			if l := d.landing; l.inLine() && !given() {
				l.giveUp(control.OutcomeTimeout, fmt.Sprintf("%s still held the turn after %v", l.turn.place().Holder, patience))
			}
		})
		defer timer.Stop()
	}
	err := d.follow(ctx, send, given)
	return d.verdict, err
}

// awaitLanding follows the work of a client's command until it has landed. t is the command's turn, and nil if that ended
// under an earlier supervisor.
func (d *draft) awaitLanding(ctx context.Context, t *liveTurn, asked wire.Run, send func(wire.RunNews) error) error {
	s, since := d.s, d.verdicts
	if t != nil {
		since = t.verdictsBefore
	} else {
		s.await(ctx, func() bool { return !d.occupied })
	}
	if t == nil && !d.busy() {
		if d.Unlanded() && !d.Due {
			return wire.Refused.Withf("nothing has landed, since the supervisor ended meanwhile: run `baton land %s %s`", s.Name, d.Agent)
		}
		return nil
	}
	v, err := d.awaitVerdict(ctx, since, asked.MaxWait, func(place control.Place) error {
		return send(wire.RunNews{Position: place.Position, Holder: place.Holder, Drafting: true})
	})
	if err != nil {
		if !s.shared.Closing.Load() && d.landing != nil && d.landing.author == t {
			d.landing.giveUp(control.OutcomeInterrupted, "its caller stopped waiting")
		}
		return err
	}
	if v.outcome != control.OutcomeOK && v.err == nil {
		return wire.Refused.Withf("nothing has landed: its work went on with a later prompt, which did not finish (%s)", v.reason)
	}
	notes := v.result.Notes
	if t != nil {
		notes = slices.Concat(t.notes, notes)
	}
	if v.err == nil && d.Due && d.agent.Land == control.LandReview {
		notes = append(slices.Clip(notes), fmt.Sprintf("its work waits for your review, and `baton land %s %s` lands it", s.Name, d.Agent))
	}
	for _, note := range notes {
		if err := s.unlocked(func() error { return send(wire.RunNews{Warning: note, Drafting: true}) }); err != nil {
			return err
		}
	}
	return v.err
}
