package supervised

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/workspace"
)

func TestAPromptWaitsForTheTurnAndOnlyItsGateOpens(t *testing.T) {
	withRig(t, func(r *rig) {
		coder, tester := r.agent("coder"), r.agent("tester")
		r.must(r.signal(coder, control.SignalStart))
		waiting := background(func() error { return r.signal(tester, control.SignalStart) })
		r.wantLine("coder", "tester")
		if status, _ := coder.now(); status.Gate != keeper.GateOpen || len(waiting) > 0 {
			r.Errorf("the holder's gate is %q, and %d waiters have gone on", status.Gate, len(waiting))
		}
		r.write("a")
		r.must(r.signal(coder, control.SignalEnd))
		r.must(<-waiting)
		r.wantLine("tester")
		r.wantTurns("coder ok 1")
	})
}

func TestATakeoverKeepsEachOnesChangesApart(t *testing.T) {
	withRig(t, func(r *rig) {
		coder := r.agent("coder")
		r.must(r.signal(coder, control.SignalStart))
		r.write("a")
		r.must(r.takeOver())
		if status, _ := coder.now(); !status.Paused || status.Gate != keeper.GateClosed {
			r.Errorf("the agent that was taken over has %+v", status)
		}
		r.write("mine")
		r.must(r.release())
		r.wantLine("coder")
		if status, _ := coder.now(); status.Paused || status.Gate != keeper.GateOpen {
			r.Errorf("the agent that goes on has %+v", status)
		}
		r.write("b")
		r.must(r.signal(coder, control.SignalEnd))
		r.wantTurns("coder ok 2", "operator ok 1")
	})
}

// slowFiles holds a checkpoint up until reading is closed.
type slowFiles struct {
	sandbox.FS
	reading chan struct{}
}

func (f slowFiles) ReadDir(ctx context.Context, path string) ([]sandbox.FileInfo, error) {
	<-f.reading
	return f.FS.ReadDir(ctx, path)
}

func TestAnAgentMadeReadOnlyWhileItsTurnResumesNeverWrites(t *testing.T) {
	for moment, holdUp := range map[string]func(*rig, *fakeKeeper, chan struct{}){
		"during the checkpoint": func(r *rig, _ *fakeKeeper, wait chan struct{}) {
			// The operator's own last checkpoint comes first, so this one is set up as that turn's end is stored.
			defer r.lock()()
			operator, files := r.Turns.line().holder, r.live.handle
			unbind := operator.unbind
			operator.unbind = func() {
				unbind()
				r.recorder.SetFiles(slowFiles{files, wait})
			}
		},
		"while its gate opens": func(r *rig, k *fakeKeeper, wait chan struct{}) { r.keepers.look(func() { k.opening = wait }) },
	} {
		t.Run(moment, func(t *testing.T) {
			withRig(t, func(r *rig) {
				coder, wait := r.agent("coder"), make(chan struct{})
				r.must(r.signal(coder, control.SignalStart))
				r.must(r.takeOver())
				r.keepers.look(func() { coder.wrote = false })
				holdUp(r, coder, wait)
				r.must(r.release())
				r.wantLine("coder")

				restricted := background(func() error { return r.setMode("coder", workspace.ReadOnly) })
				if len(restricted) > 0 {
					r.Fatal("the turn was not held up")
				}
				close(wait)
				r.must(<-restricted)
				r.wantTurns("coder revoked 0", "operator ok 0")
				r.keepers.look(func() {
					if coder.wrote || coder.status.Paused || coder.open() {
						r.Errorf("the read-only agent could write = %v, and now has %+v", coder.wrote, coder.status)
					}
				})
			})
		})
	}
}

func TestAnAgentWhoseTurnEndsInATakeoverStaysStoppedUntilThatEnds(t *testing.T) {
	withRig(t, func(r *rig) {
		coder := r.agent("coder")
		r.must(r.signal(coder, control.SignalStart))
		r.must(r.takeOver())
		r.must(r.setMode("coder", workspace.ReadOnly))
		r.wantLine("operator")
		during, _ := coder.now()
		r.must(r.release())
		r.wantLine()
		if after, _ := coder.now(); !during.Paused || after.Paused {
			r.Errorf("it is paused = %v during the takeover, and %v after it", during.Paused, after.Paused)
		}
	})
}

func TestALeftoverIsEndedOnlyOnceSomebodyHasWaitedForIt(t *testing.T) {
	withRig(t, func(r *rig) {
		coder, tester := r.agent("coder"), r.agent("tester")
		r.must(r.signal(coder, control.SignalStart))
		r.keepers.look(func() { coder.leftover = 42 })
		r.must(r.signal(coder, control.SignalEnd))
		time.Sleep(10 * evictionGrace)
		r.wantLine("coder")

		began := time.Now()
		r.must(r.signal(tester, control.SignalStart))
		if waited := time.Since(began); waited != evictionGrace {
			r.Errorf("the next agent waited %v", waited)
		}
	})
}

func TestTheOutcomeOfAProgramsExit(t *testing.T) {
	withRig(t, func(r *rig) {
		coder := r.agent("coder")
		r.must(r.signal(coder, control.SignalStart))
		coder.finish(0, "", "") // A CLI that is quit in the middle of a prompt exits 0.
		r.wantLine()
		for code := range 2 {
			pane, err := r.Panes.Open(r.Context(), "job", control.OpenPaneOptions{Agent: "coder", Launch: shell})
			r.must(err)
			r.keeperOf(pane).finish(code, "", "")
			r.wantLine()
		}
		r.wantTurns("coder interrupted 0", "coder ok 0", "coder failed 0")
	})
}

func TestASlowLaunchHoldsNothingUpAndIsCheckedAgain(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(*rig) error
		refusal   string
	}{
		"read-only": {func(r *rig) error { return r.setMode("coder", workspace.ReadOnly) }, "coder is read-only"},
		"detached":  {func(r *rig) error { return r.Agents.Detach(forever, "coder") }, "coder is detached"},
		"stopped":   {func(r *rig) error { return r.Stop(forever, nil) }, "sandbox api is stopped"},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(r *rig) {
				coder, wait := r.agent("coder"), make(chan struct{})
				r.keepers.look(func() { r.keepers.launching = wait })
				opened := background(func() error {
					_, err := r.Panes.Open(r.Context(), "job", control.OpenPaneOptions{Agent: "coder", Launch: shell})
					return err
				})
				r.must(r.signal(coder, control.SignalStart))
				r.wantLine("coder")
				r.must(c.meanwhile(r))

				close(wait)
				if err := <-opened; err == nil || !strings.Contains(err.Error(), c.refusal) {
					r.Errorf("the launch ended with %v", err)
				}
				if status, dropped := r.keepers.all[1].now(); status.PID != 0 || !dropped {
					r.Errorf("its keeper has %+v, and was dropped = %v", status, dropped)
				}
			})
		})
	}
}

// choices is how many cases anything has.
const choices = 13

// anything does one thing that a user or an agent might. Many are refused, which is fine.
func (r *rig) anything(agent string, k *fakeKeeper, choice int) {
	switch choice {
	case 0, 1, 2:
		_ = r.signal(k, control.SignalStart)
	case 3, 4:
		_ = r.signal(k, control.SignalEnd)
	case 5:
		_, _ = r.Turns.Give(forever, agent)
	case 6:
		_ = r.takeOver()
	case 7, 8:
		_ = r.release()
	case 9:
		_, _ = r.Turns.Withdraw(agent)
	case 10:
		_, _ = r.Panes.Open(r.Context(), agent+"-job", control.OpenPaneOptions{Agent: agent, Launch: shell})
	case 11:
		_ = r.alone(func() error { return r.Panes.Close(forever, agent+"-job") })
	case 12:
		_ = r.Turns.Errand(r.Context(), "tidy", func(control.Place) error { return nil }, func(context.Context) error { return nil })
	}
}

func TestRandomRequestsLeaveOneWriterAndNoOpenTurn(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			withRig(t, func(r *rig) {
				// The keepers draw in whatever order they run, so they have their own source, and a seed fixes the requests.
				roll, delays := rand.New(rand.NewPCG(seed, 0)).IntN, rand.New(rand.NewPCG(seed, 1))
				r.keepers.slowness = func() (delay time.Duration) {
					r.keepers.look(func() { delay = time.Duration(delays.IntN(5)) * time.Millisecond })
					return delay
				}
				names := []string{"a", "b", "c"}
				keepers := []*fakeKeeper{r.agent("a"), r.agent("b"), r.agent("c")}

				var requests sync.WaitGroup
				for range 150 {
					who, choice := roll(len(names)), roll(choices+1)
					time.Sleep(time.Duration(roll(8)) * time.Millisecond)
					if choice < choices {
						requests.Go(func() { r.anything(names[who], keepers[who], choice) })
						continue
					}
					r.must(r.setMode(names[who], workspace.ReadOnly))
					if status, _ := keepers[who].now(); status.Gate != keeper.GateClosed {
						r.Errorf("%s is read-only, and its gate is %s", names[who], status.Gate)
					}
					r.must(r.setMode(names[who], workspace.ReadWrite))
				}
				r.must(r.alone(func() error { return r.Stop(forever, nil) }))
				requests.Wait()
				open, err := r.recorder.OpenTurns()
				r.must(err)
				ended, err := r.recorder.Turns(forever, control.TurnsOptions{})
				r.must(err)
				if len(open) > 0 || len(ended) < 5 {
					r.Errorf("%d turns have ended, and these are open: %+v", len(ended), open)
				}
			})
		})
	}
}
