package supervised

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/workspace"
)

func TestDraftsWorkAtOnceAndLandAsTheirOwnTurns(t *testing.T) {
	withRig(t, func(r *rig) {
		r.save("shared", "1\n2\n3\n4\n5\n")
		a, b := r.drafter("a", control.AttachOptions{}), r.drafter("b", control.AttachOptions{})
		a.begin("top")
		b.begin("bottom")
		r.wantLine()
		a.put("shared", "a\n2\n3\n4\n5\n")
		b.put("shared", "1\n2\n3\n4\nb\n")
		r.save("shared", "1\n2\nuser\n4\n5\n")
		a.end()
		b.end()
		r.wantFile("shared", "a\n2\nuser\n4\nb\n")
		r.wantTurns(" ok 1", "a ok 1", "b ok 1")
		r.wantPrompts("a top ok 2", "b bottom ok 3")
		a.wantState(control.DraftClean, 0)
		if briefing := a.begin("again"); !strings.Contains(briefing, "shared") {
			r.Errorf("a is told %q, and nothing of the file that b has changed", briefing)
		}
		if first, second := a.view().Port, b.view().Port; first == 0 || max(first-second, second-first) < portsEach {
			r.Errorf("their ports begin at %d and %d", first, second)
		}
	})
}

func TestAPromptThatChangesNothingTakesNoTurn(t *testing.T) {
	withRig(t, func(r *rig) {
		a := r.drafter("a", control.AttachOptions{})
		r.must(r.takeOver())
		a.begin("why?")
		a.end()
		r.wantPrompts("a why? ok 0")
		r.wantLine(control.Operator)
	})
}

func TestADraftCatchesUpWithTheFilesBeforeAHeldTurn(t *testing.T) {
	withRig(t, func(r *rig) {
		a, holder := r.drafter("a", control.AttachOptions{}), r.agent("holder")
		r.write("before")
		r.must(r.tell(holder, begins("hold")))
		r.write("during")
		a.begin("go")
		_, before := os.Stat(a.file("before"))
		if _, during := os.Stat(a.file("during")); before != nil || during == nil {
			r.Errorf("looking for the files from before and during the turn gave %v and %v", before, during)
		}
	})
}

func TestAFailedPromptsWorkLandsWithTheNext(t *testing.T) {
	withRig(t, func(r *rig) {
		a := r.drafter("a", control.AttachOptions{})
		a.begin("one")
		a.put("one", "1")
		r.must(r.tell(a.keeper, control.Signal{Kind: control.SignalEnd, Outcome: control.OutcomeFailed}))
		a.wantState(control.DraftUnlanded, 1)
		r.wantTurns()
		a.begin("two")
		a.put("two", "2")
		a.end()
		r.wantTurns("a ok 2")
		r.wantPrompts("a one failed 1", "a two ok 1")
	})
}

func TestANewPromptWithdrawsAWaitingLanding(t *testing.T) {
	withRig(t, func(r *rig) {
		a := r.drafter("a", control.AttachOptions{})
		r.must(r.takeOver())
		a.begin("one")
		a.put("one", "1")
		a.end()
		r.wantLine(control.Operator, "a")
		a.begin("two")
		r.wantLine(control.Operator)
		r.must(r.release())
		r.wantFile("one", "")
		a.put("two", "2")
		a.end()
		r.wantTurns("operator ok 0", "a ok 2")
		r.wantPrompts("a one ok 2", "a two ok 2")
	})
}

// collide has a and b change one line, and a land first.
func collide(r *rig) (b drafter) {
	r.save("f", "old\n")
	a, b := r.drafter("a", control.AttachOptions{}), r.drafter("b", control.AttachOptions{})
	a.begin("first")
	b.begin("second")
	a.put("f", "a\n")
	b.put("f", "b\n")
	b.put("g", "b\n")
	a.end()
	b.end()
	return b
}

func TestAConflictGoesBackAndLandsUnderItsPrompt(t *testing.T) {
	withRig(t, func(r *rig) {
		b := collide(r)
		b.wantState(control.DraftConflict, 2)
		r.wantFile("g", "")
		if sent := b.takeQueued(); !strings.Contains(sent, "- f (collided with a's turn 2)") {
			r.Errorf("b is sent %q", sent)
		}
		b.put("f", "a and b\n")
		b.end()
		r.wantFile("f", "a and b\n")
		r.wantTurns(" ok 1", "a ok 1", "b ok 2")
		landed, err := r.shared.ledger.NumberedTurn(r.Name, 3)
		original, _ := r.Prompts.Wait(r.Context(), 2)
		if err != nil || landed.Prompt != "second" || original.Turn != 3 || original.Outcome != control.OutcomeOK {
			r.Errorf("the landing is %+v (%v), and its prompt %+v", landed, err, original)
		}
	})
}

func TestAConflictNeedsTheUserAfterTwoTries(t *testing.T) {
	withRig(t, func(r *rig) {
		b := collide(r)
		for range maxTries {
			if b.view().Attention == control.AttentionNeedsYou {
				r.Fatal("it needs the user too early")
			}
			b.takeQueued()
			b.end()
		}
		if view := b.view(); view.Attention != control.AttentionNeedsYou || len(r.View(r.Context()).Prompts) > 0 {
			r.Fatalf("b is %+v, with the prompts %+v", view, r.View(r.Context()).Prompts)
		}
		r.wantFile("f", "a\n")
		_, err := b.land(wire.Land{KeepDraft: wire.Words{"f"}})
		r.must(err)
		r.wantFile("f", "b\n")
		if view := b.view(); view.Attention == control.AttentionNeedsYou || view.Draft.State != control.DraftClean {
			r.Errorf("b is %+v", view)
		}
	})
}

func TestSettlingAConflictTakesItsPromptBack(t *testing.T) {
	withRig(t, func(r *rig) {
		b := collide(r)
		_, err := r.Drafts.Discard(r.Context(), "b", nil)
		r.must(err)
		b.wantState(control.DraftClean, 0)
		if open := r.View(r.Context()).Prompts; len(open) > 0 {
			r.Errorf("these prompts are still open: %+v", open)
		}
	})
}

func TestWhatTheUserSavesDuringACheckIsNotTheAgents(t *testing.T) {
	withRig(t, func(r *rig) {
		a := r.drafter("a", control.AttachOptions{Check: new("make")})
		a.begin("go")
		a.put("mine", "a")
		a.end()
		if !a.view().Draft.Checking {
			r.Fatalf("no check runs: %+v", a.view().Draft)
		}
		check := r.newestKeeper()
		next := background(func() error { return r.tell(a.keeper, begins("next")) })
		r.write("yours")
		r.write("yours too")
		if len(next) > 0 {
			r.Error("a prompt has begun during the landing")
		}
		check.finish(0, "", "")
		r.must(<-next)
		r.wantTurns("a ok 1", " ok 2")
	})
}

func TestAFailedCheckLandsNothingAndGoesBack(t *testing.T) {
	for result, cause := range map[string]keeper.Cause{"exited 2": "", "was ended after 1m0s": keeper.CauseTimeout} {
		t.Run(result, func(t *testing.T) {
			withRig(t, func(r *rig) {
				a := r.drafter("a", control.AttachOptions{Check: new("make"), CheckTimeout: time.Minute})
				a.begin("go")
				a.put("mine", "a")
				a.end()
				r.newestKeeper().finish(2, cause, "")
				a.wantState(control.DraftCheckFailed, 1)
				r.wantFile("mine", "")
				if sent := a.takeQueued(); !strings.Contains(sent, "`make` "+result+". Its output ended with:\n\nits output\n") {
					r.Errorf("a is sent %q", sent)
				}
				a.end()
				r.newestKeeper().finish(0, "", "")
				r.wantTurns("a failed 0", "a ok 1")
			})
		})
	}
}

func TestALandingMakesWayForATakeover(t *testing.T) {
	withRig(t, func(r *rig) {
		a := r.drafter("a", control.AttachOptions{Check: new("make")})
		a.begin("go")
		a.put("mine", "a")
		a.end()
		r.must(r.takeOver())
		r.wantLine(control.Operator, "a")
		r.write("yours")
		r.must(r.release())
		r.newestKeeper().finish(0, "", "")
		r.wantTurns("a interrupted 0", "operator ok 1", "a ok 1")
		r.wantPrompts("a go ok 3")
	})
}

func TestWorkUnderReviewWaitsAndLandsInParts(t *testing.T) {
	withRig(t, func(r *rig) {
		a := r.drafter("a", control.AttachOptions{Land: control.LandReview})
		a.begin("go")
		a.put("one", "1")
		a.put("two", "2")
		if _, err := a.land(wire.Land{}); !errors.Is(err, control.ErrRefused) {
			r.Errorf("landing half a prompt gave %v", err)
		}
		a.end()
		r.wantPrompts("a go ok 0")
		if _, err := a.land(wire.Land{Paths: wire.Words{"three"}}); !errors.Is(err, control.ErrNotFound) {
			r.Errorf("landing a file with no change gave %v", err)
		}
		landed, err := a.land(wire.Land{Paths: wire.Words{"one"}})
		if left := a.view().Draft; err != nil || landed.Turn != 1 || !left.Review || left.Files != 1 {
			r.Fatalf("landing one file gave %+v (%v), and left %+v", landed, err, left)
		}
		_, err = r.Agents.Attach(r.Context(), "a", control.AttachOptions{Land: control.LandAuto})
		r.must(err)
		r.wantTurns("a ok 1", "a ok 1")
	})
}

func TestAReadersDraftIsResetAndNeverLands(t *testing.T) {
	withRig(t, func(r *rig) {
		a := r.drafter("a", control.AttachOptions{Mode: workspace.ReadOnly})
		a.begin("build")
		a.put("out", "1")
		a.end()
		if _, err := a.land(wire.Land{}); !errors.Is(err, control.ErrRefused) {
			r.Errorf("landing it gave %v", err)
		}
		a.begin("again")
		if _, err := os.Stat(a.file("out")); err == nil {
			r.Error("the last prompt's file is still there")
		}
		a.put("out", "2")
		a.end()
		r.must(r.setMode("a", workspace.ReadWrite))
		a.begin("write")
		a.end()
		r.wantTurns()
	})
}

func TestUnlandedWorkOutlivesADetachAndAStop(t *testing.T) {
	withRig(t, func(r *rig) {
		a := r.drafter("a", control.AttachOptions{Land: control.LandReview})
		a.begin("go")
		a.put("mine", "a")
		a.end()
		r.must(r.Panes.Close(r.Context(), "a"))
		for _, opts := range []control.AttachOptions{{Draft: new(false)}, {Mode: workspace.ReadOnly}} {
			if _, err := r.Agents.Attach(r.Context(), "a", opts); !errors.Is(err, control.ErrRefused) {
				r.Errorf("attaching with %+v gave %v", opts, err)
			}
		}
		r.must(r.Agents.Detach(r.Context(), "a"))
		r.must(r.Stop(r.Context(), nil))
		if left := r.View(r.Context()).LeftDrafts; len(left) != 1 || left[0].Draft.Files != 1 {
			r.Fatalf("the drafts left are %+v", left)
		}
		r.must(r.Start(r.Context()))
		_, err := a.land(wire.Land{})
		r.must(err)
		r.wantFile("mine", "a")
		attached, err := r.Agents.Attach(r.Context(), "a", control.AttachOptions{Draft: new(false)})
		if err != nil || attached.Draft != nil || attached.Port != 0 {
			r.Errorf("taking the draft away gave %+v (%v)", attached, err)
		}
	})
}

func TestALandingThatAStopHeldBackLandsAtTheStart(t *testing.T) {
	withRig(t, func(r *rig) {
		a := r.drafter("a", control.AttachOptions{})
		r.must(r.takeOver())
		a.begin("go")
		a.put("mine", "a")
		a.end()
		r.must(r.Stop(r.Context(), nil))
		r.wantFile("mine", "")
		r.must(r.Start(r.Context()))
		r.wantTurns("operator revoked 0", "a ok 1")
	})
}

func TestAMistypedPathLeavesAWaitingLandingToLand(t *testing.T) {
	for name, mistype := range map[string]func(drafter) error{
		"land":    func(a drafter) error { _, err := a.land(wire.Land{Paths: wire.Words{"mien"}}); return err },
		"discard": func(a drafter) error { _, err := a.Drafts.Discard(a.Context(), "a", []string{"mien"}); return err },
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(r *rig) {
				a := r.drafter("a", control.AttachOptions{})
				r.must(r.takeOver())
				a.begin("go")
				a.put("mine", "a")
				a.end()
				refusal := background(func() error { return mistype(a) })
				r.must(r.release())
				if err := <-refusal; !errors.Is(err, control.ErrNotFound) {
					r.Errorf("that gave %v", err)
				}
				r.wantTurns("operator ok 0", "a ok 1")
				r.wantPrompts("a go ok 2")
			})
		})
	}
}

func TestAModelIsNotToldOfAFailedCheckThatACommandHasMended(t *testing.T) {
	withRig(t, func(r *rig) {
		a := r.drafter("a", control.AttachOptions{Check: new("make")})
		// run stands for `baton turn`, which takes no briefing.
		run := func(checkExit int) {
			unlock := r.lock()
			command, err := r.Turns.join(r.Context(), r.Agents.byName("a"), request{kind: turn.Tools})
			unlock()
			r.must(err)
			synctest.Wait()
			a.put("mine", "a")
			r.locked(func() { command.end(control.OutcomeOK, "ok") })()
			r.newestKeeper().finish(checkExit, "", "")
			synctest.Wait()
		}
		run(1)
		run(0)
		r.wantFile("mine", "a")
		if briefing := a.begin("next"); briefing != "" {
			r.Errorf("a is told %q", briefing)
		}
	})
}

func TestADraftThatCannotBeOpenedSaysSo(t *testing.T) {
	withRig(t, func(r *rig) {
		a := r.drafter("a", control.AttachOptions{})
		folder := filepath.Dir(a.file(""))
		r.must(r.Stop(r.Context(), nil))
		r.must(os.Rename(folder, folder+".gone"))
		r.must(os.WriteFile(folder, nil, 0o600))
		r.must(r.Start(r.Context()))
		if view := a.view().Draft; !strings.Contains(view.Reason, "could not be opened") {
			r.Errorf("its draft is %+v", view)
		}
	})
}

func TestACallerThatLeavesBeforeItsLandingIsInLineStillWithdrawsIt(t *testing.T) {
	withRig(t, func(r *rig) {
		a := r.drafter("a", control.AttachOptions{})
		r.must(r.takeOver())
		ctx, leave := context.WithCancel(r.Context())
		left := background(func() error {
			return r.Programs.Run(ctx, Caller{}, "a", wire.Run{Args: shell.Args}, func(wire.RunNews) error { return nil })
		})
		a.put("mine", "a")
		command := r.newestKeeper()
		leave()
		synctest.Wait()
		command.finish(0, "", "")
		if err := <-left; !errors.Is(err, context.Canceled) {
			r.Errorf("its request ended with %v", err)
		}
		r.wantLine(control.Operator)
		a.wantState(control.DraftUnlanded, 1)
	})
}
