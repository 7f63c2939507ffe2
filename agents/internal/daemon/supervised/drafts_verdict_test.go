package supervised

import (
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/wire"
)

func (r *rig) wantPromptsOfTurn(turn int, want ...int) {
	r.Helper()
	prompts, err := r.Prompts.List(control.PromptsOptions{Turn: turn})
	r.must(err)
	var got []int
	for _, p := range prompts {
		got = append(got, p.ID)
	}
	if !slices.Equal(got, want) {
		r.Errorf("turn %d has the prompts %v, not %v", turn, got, want)
	}
}

func (r *rig) wantLogged(text string, times int) {
	r.Helper()
	synctest.Wait()
	events, err := r.shared.ledger.EventsAfter(r.Name, 0, 1000)
	r.must(err)
	var log string
	for _, event := range events {
		log += event.Message + "\n"
	}
	if got := strings.Count(log, text); got != times {
		r.Errorf("the log has %q %d times, not %d:\n%s", text, got, times, log)
	}
}

func TestAFailedLandingSaysWhy(t *testing.T) {
	withRig(t, func(r *rig) {
		a := r.drafter("a", control.AttachOptions{Check: new("make")})
		a.begin("go")
		a.put("mine", "a")
		a.end()
		r.newestKeeper().finish(2, "", "")
		synctest.Wait()
		a.takeQueued()
		a.end()
		r.newestKeeper().finish(0, "", "")
		r.wantTurns("a failed 0", "a ok 1")
		turns, err := r.recorder.Turns(r.Context(), control.TurnsOptions{})
		r.must(err)
		if turns[0].Failure != "the check `make` exited 2" || turns[0].Problem != "" || turns[1].Failure != "" {
			r.Errorf("the turns are %+v", turns)
		}
		failed, err := r.shared.ledger.NumberedTurn(r.Name, 1)
		if err != nil || failed.Problem != "" {
			r.Errorf("its checkpoints are doubted: %+v (%v)", failed, err)
		}
		r.wantPromptsOfTurn(1, 1, 2)
	})
}

func TestReviewedWorkKeepsItsPrompts(t *testing.T) {
	withRig(t, func(r *rig) {
		a := r.drafter("a", control.AttachOptions{Land: control.LandReview})
		for _, name := range []string{"dropped", "one", "two"} {
			a.begin(name)
			a.put(name, name)
			a.end()
			if name == "dropped" {
				_, err := r.Drafts.Discard(r.Context(), "a", nil)
				r.must(err)
			}
		}
		stored, err := r.shared.ledger.Drafts(r.Name)
		r.must(err)
		if !slices.Equal(stored[0].UnlandedPrompts, []int{2, 3}) {
			r.Errorf("the next supervisor would find %+v", stored)
		}
		for _, paths := range []wire.Words{{"one"}, nil} {
			_, err = a.land(wire.Land{Paths: paths})
			r.must(err)
		}
		r.must(r.tell(a.keeper, control.Signal{Kind: control.SignalEnd, Usage: &control.Usage{InputTokens: 7}}))
		r.wantPrompts("a dropped ok 0", "a one ok 1", "a two ok 1")
		r.wantPromptsOfTurn(1, 2, 3)
		r.wantPromptsOfTurn(2, 2, 3)
		r.wantLogged("nothing left", 0)
		turns, err := r.recorder.Turns(r.Context(), control.TurnsOptions{})
		if err != nil || turns[0].Usage == nil || turns[0].Usage.InputTokens != 7 {
			r.Errorf("the turns are %+v (%v)", turns, err)
		}
	})
}

func TestAPromptThatFailedToLandNamesTheTurnThatSettledIt(t *testing.T) {
	withRig(t, func(r *rig) {
		b := collide(r)
		for range maxTries {
			b.takeQueued()
			b.end()
		}
		landed, err := b.land(wire.Land{KeepDraft: wire.Words{"f"}})
		r.must(err)
		if original, err := r.Prompts.Wait(r.Context(), 2); err != nil || original.Turn != landed.Turn || landed.Turn != 3 {
			r.Errorf("it landed as turn %d, and its prompt is %+v (%v)", landed.Turn, original, err)
		}
		r.wantPromptsOfTurn(3, 2, 3, 4)
	})
}

// collideWithUser has the user save a file while a changes it too.
func collideWithUser(r *rig, users string) (a drafter) {
	r.save("f", "old\n")
	a = r.drafter("a", control.AttachOptions{})
	a.begin("go")
	a.put("f", "a\n")
	r.save("f", users)
	a.end()
	return a
}

func TestWorkThatComesToNothingIsLogged(t *testing.T) {
	for name, arrange := range map[string]func(*rig) drafter{
		"the checkout has the same": func(r *rig) drafter { return collideWithUser(r, "a\n") },
		"the agent gives way": func(r *rig) drafter {
			a := collideWithUser(r, "user\n")
			a.takeQueued()
			a.put("f", "user\n")
			a.end()
			return a
		},
		"the user keeps the checkout's side": func(r *rig) drafter {
			a := collideWithUser(r, "user\n")
			_, err := a.land(wire.Land{KeepCheckout: wire.Words{"f"}})
			r.must(err)
			return a
		},
		"the user edits the draft": func(r *rig) drafter {
			a := collideWithUser(r, "user\n")
			a.put("f", "user\n")
			r.locked(func() { r.Drafts.of("a").lookOrLog() })()
			return a
		},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(r *rig) {
				a := arrange(r)
				a.wantState(control.DraftClean, 0)
				a.begin("only a question")
				a.end()
				r.wantLogged("has nothing left to land", 1)
			})
		})
	}
}

func TestOnlyTheUserIsToldThatAnEditIsTheirOwn(t *testing.T) {
	withRig(t, func(r *rig) {
		a := collideWithUser(r, "user\n")
		r.wantLogged("it conflicts in f, with your own edit, or another program's (entry ", 1)
		if sent := a.takeQueued(); !strings.Contains(sent, "- f (collided with an edit by the user or another program)") {
			r.Errorf("a is sent %q", sent)
		}
	})
}

func TestADraftStaysIfItsRemovalCannotBeStored(t *testing.T) {
	withRig(t, func(r *rig) {
		a := r.drafter("a", control.AttachOptions{})
		tree := a.file("")
		r.must(r.Panes.Close(r.Context(), "a"))
		unblock := r.blockWrites("UPDATE ON agents", refuseWrite)
		_, refusal := r.Agents.Attach(r.Context(), "a", control.AttachOptions{Draft: new(false)})
		unblock()
		r.wantRefusedWrite(refusal)
		if _, err := os.Stat(tree); err != nil || a.view().Draft == nil {
			r.Errorf("the agent is %+v, and a look for its draft gives %v", a.view(), err)
		}
	})
}
