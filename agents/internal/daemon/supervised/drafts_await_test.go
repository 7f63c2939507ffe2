package supervised

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/wire"
)

// finishFor ends the prompt, and returns a wait for its work like that of `baton turn --wait`.
func (d drafter) finishFor(patience time.Duration) func() error {
	unlock := d.lock()
	t := d.Turns.ownedBy(d.name)
	unlock()
	d.end()
	return func() error {
		defer d.lock()()
		return t.draft.awaitLanding(d.Context(), t, wire.Run{MaxWait: patience}, func(wire.RunNews) error { return nil })
	}
}

func TestASlowCallerHearsOfItsOwnWork(t *testing.T) {
	withRig(t, func(r *rig) {
		a := r.drafter("a", control.AttachOptions{})
		a.begin("one")
		a.put("one", "1")
		wait := a.finishFor(0)
		a.begin("two")
		r.must(r.tell(a.keeper, control.Signal{Kind: control.SignalEnd, Outcome: control.OutcomeFailed}))
		a.wantState(control.DraftClean, 0)
		r.must(wait())
	})
}

func TestTheWaitForALandingIsBounded(t *testing.T) {
	for name, holdUp := range map[string]func(a drafter, waitBegins func()){
		"by a later prompt": func(a drafter, waitBegins func()) {
			a.must(a.takeOver())
			waitBegins()
			a.begin("two")
		},
		"by a takeover once the time is up": func(a drafter, waitBegins func()) {
			waitBegins()
			time.Sleep(2 * time.Second)
			a.must(a.takeOver())
		},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(r *rig) {
				a := r.drafter("a", control.AttachOptions{Check: new("make")})
				a.begin("one")
				a.put("one", "1")
				var waited <-chan error
				holdUp(a, func() { waited = background(a.finishFor(time.Second)) })
				time.Sleep(2 * time.Second)
				if len(waited) == 0 {
					r.Fatal("it is still waiting")
				}
				if err := <-waited; !errors.Is(err, control.ErrTimeout) {
					r.Errorf("the wait gave %v", err)
				}
			})
		})
	}
}

func TestWorkLeftToAPromptThatNeverBeginsGetsItsVerdict(t *testing.T) {
	withRig(t, func(r *rig) {
		a := r.drafter("a", control.AttachOptions{Check: new("make")})
		a.begin("one")
		a.put("one", "1")
		waited := background(a.finishFor(0))
		check := r.newestKeeper()
		next := background(func() error { return r.tell(a.keeper, begins("two")) })
		r.must(os.Rename(filepath.Dir(a.file("")), filepath.Dir(a.file(""))+".gone")) // So its catch-up fails.
		check.finish(1, "", "")
		if <-next == nil {
			r.Fatal("the second prompt has begun")
		}
		if view := a.view(); len(waited) == 0 || view.Attention != control.AttentionNeedsYou {
			r.Fatalf("a is %+v, and %d waits have ended", view, len(waited))
		}
	})
}

func TestADraftThatCannotBeReadHasNotLanded(t *testing.T) {
	withRig(t, func(r *rig) {
		a := r.drafter("a", control.AttachOptions{})
		a.begin("one")
		a.put("one", "1")
		r.must(os.Rename(a.file(""), a.file("")+".gone"))
		if err := a.finishFor(0)(); !errors.Is(err, control.ErrRefused) {
			r.Errorf("the wait gave %v", err)
		}
		r.wantPrompts("a one failed 0")
	})
}

func TestWorkStaysUnderReviewIfItsLandingIsGivenUp(t *testing.T) {
	withRig(t, func(r *rig) {
		a := r.drafter("a", control.AttachOptions{Land: control.LandReview})
		a.begin("go")
		a.put("one", "1")
		a.end()
		r.must(r.takeOver())
		ctx, cancel := context.WithTimeout(r.Context(), time.Second)
		defer cancel()
		_, err := r.Drafts.Land(ctx, "a", wire.Land{}, func(control.Place) error { return nil })
		if view := a.view().Draft; err == nil || !view.Review {
			r.Errorf("landing gave %v, and left %+v", err, view)
		}
	})
}
