package supervised

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
)

func begins(text string) control.Signal { return control.Signal{Kind: control.SignalStart, Text: text} }

func answers(text string) control.Signal {
	return control.Signal{Kind: control.SignalEnd, Answer: text}
}

// listener attaches an agent that can be sent prompts. It has no terminal, so they stay queued.
func (r *rig) listener(name string) *fakeKeeper {
	k := r.agent(name)
	defer r.lock()()
	r.Panes.byName(name).stored.Base = "codex"
	return k
}

// wantPrompts checks all prompts, each as "agent text state-or-outcome turn answer".
func (r *rig) wantPrompts(want ...string) {
	r.Helper()
	synctest.Wait()
	prompts, err := r.Prompts.List(control.PromptsOptions{Last: 100})
	r.must(err)
	var got []string
	for _, p := range prompts {
		stage := strings.TrimPrefix(string(p.State), "over") + string(p.Outcome)
		got = append(got, strings.TrimSpace(fmt.Sprintln(p.Agent, p.Text, stage, p.Turn, p.Answer)))
	}
	if !slices.Equal(got, want) {
		r.Errorf("the prompts are %q, not %q", got, want)
	}
}

func TestATurnHasItsPromptsAndTheirAnswer(t *testing.T) {
	withRig(t, func(r *rig) {
		coder := r.agent("coder")
		for _, signal := range []control.Signal{begins("fix"), begins("fix"), begins("fix it well"), answers("done"), answers("stray")} {
			r.must(r.tell(coder, signal))
		}
		r.wantPrompts("coder fix ok 1 done", "coder fix it well ok 1 done")
		turns, err := r.recorder.Turns(r.Context(), control.TurnsOptions{})
		if err != nil || turns[0].Answer != "done" || turns[0].Usage != nil {
			r.Errorf("the turns are %+v (%v)", turns, err)
		}
	})
}

func TestEveryEndOfAPromptHasItsOutcome(t *testing.T) {
	ends := map[string]struct {
		end  func(*rig, *fakeKeeper) error
		want control.Outcome
	}{
		"an API error": {func(r *rig, k *fakeKeeper) error {
			return r.tell(k, control.Signal{Kind: control.SignalEnd, Outcome: control.OutcomeFailed})
		}, control.OutcomeFailed},
		"detach": {func(r *rig, _ *fakeKeeper) error { return r.Agents.Detach(r.Context(), "coder") }, control.OutcomeRevoked},
		"stop":   {func(r *rig, _ *fakeKeeper) error { return r.Stop(r.Context(), nil) }, control.OutcomeRevoked},
		"exit 0": {func(_ *rig, k *fakeKeeper) error { k.finish(0, "", ""); return nil }, control.OutcomeInterrupted},
		"exit 3": {func(_ *rig, k *fakeKeeper) error { k.finish(3, "", ""); return nil }, control.OutcomeFailed},
	}
	for name, c := range ends {
		for turn, mode := range []workspace.Mode{workspace.ReadOnly, workspace.ReadWrite} {
			t.Run(name+" "+string(mode), func(t *testing.T) {
				withRig(t, func(r *rig) {
					coder := r.agent("coder")
					r.must(r.setMode("coder", mode))
					r.must(r.tell(coder, begins("go")))
					r.must(c.end(r, coder))
					r.wantPrompts(fmt.Sprint("coder go ", c.want, " ", turn))
				})
			})
		}
	}
}

func TestAReleaseEndsThePromptAndKeepsItsLateAnswer(t *testing.T) {
	withRig(t, func(r *rig) {
		coder := r.agent("coder")
		r.must(r.tell(coder, begins("go")))
		r.must(r.release())
		r.must(r.tell(coder, answers("late")))
		r.wantPrompts("coder go revoked 1 late")
	})
}

func TestPromptsInAGivenTurnEndOneByOne(t *testing.T) {
	withRig(t, func(r *rig) {
		coder := r.agent("coder")
		_, err := r.Turns.Give(r.Context(), "coder")
		r.must(err)
		for _, signal := range []control.Signal{begins("one"), answers("1"), begins("two")} {
			r.must(r.tell(coder, signal))
		}
		r.wantPrompts("coder one ok 1 1", "coder two running 1")
		r.wantLine("coder")
	})
}

func TestAWaitingAgentThatIsMadeReadOnlyRunsItsPrompt(t *testing.T) {
	withRig(t, func(r *rig) {
		coder := r.agent("coder")
		r.must(r.takeOver())
		started := background(func() error { return r.tell(coder, begins("go")) })
		if open := r.View(r.Context()).Prompts; len(open) != 1 || open[0].Reason != "operator has the turn" {
			r.Errorf("the open prompts are %+v", open)
		}
		r.must(r.setMode("coder", workspace.ReadOnly))
		r.must(<-started)
		r.wantPrompts("coder go running 0")
		r.must(r.tell(coder, answers("read")))
		r.wantPrompts("coder go ok 0 read")

		events, err := r.shared.ledger.EventsAfter(r.Name, 0, 100)
		r.must(err)
		if log := fmt.Sprint(events); !strings.Contains(log, "began prompt 1: go") || !strings.Contains(log, "ended prompt 1: ok") {
			r.Errorf("the log is %s", log)
		}
	})
}

func TestAPromptGoesToAllAgentsOrToNone(t *testing.T) {
	withRig(t, func(r *rig) {
		r.listener("a")
		r.listener("b")
		r.agent("shell")
		for _, agents := range [][]string{{"a", "shell"}, {"a", "nobody"}, {"a", "a"}, {"a", ""}, nil} {
			if _, err := r.Prompts.Send(agents, "go"); err == nil {
				r.Errorf("%q took a prompt", agents)
			}
		}
		r.wantPrompts()
		sent, err := r.Prompts.Send([]string{"b", "a"}, "go")
		r.must(err)
		_, err = r.Prompts.Cancel(sent[0].ID)
		r.must(err)
		r.wantPrompts("b go revoked 0", "a go queued 0")
	})
}

func TestAQueueOutlastsItsPaneButNotItsAgent(t *testing.T) {
	withRig(t, func(r *rig) {
		r.listener("coder").finish(0, "", "")
		synctest.Wait()
		var reasons []string
		for range maxQueued {
			sent, err := r.Prompts.Send([]string{"coder"}, "go")
			r.must(err)
			reasons = append(reasons, sent[0].Reason)
		}
		if !strings.Contains(reasons[0], "baton pane restart api coder") || reasons[1] != "prompt 1 comes first" {
			r.Errorf("the first two prompts wait for %q", reasons[:2])
		}
		if _, err := r.Prompts.Send([]string{"coder"}, "go"); !errors.Is(err, control.ErrRefused) {
			r.Errorf("one past the limit: %v", err)
		}
		r.locked(func() {
			if r.Prompts.needsTending(r.Agents.byName("coder")) {
				r.Error("a pane that has ended is still polled")
			}
		})()
		r.must(r.Agents.Detach(r.Context(), "coder"))
		r.wantPrompts(slices.Repeat([]string{"coder go revoked 0"}, maxQueued)...)
	})
}
