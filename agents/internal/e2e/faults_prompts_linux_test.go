package e2e

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/agents/control"
)

// An askedPrompt is one `baton prompt`. Its text is the argument for its agent's script.
type askedPrompt struct {
	agent, text string
	// id is zero unless it was acknowledged.
	id int
	// work is nil for an agent without a draft.
	work *draftWork
}

// askPrompt queues an agent's nth prompt of the round.
func (o *ordeal) askPrompt(agent string, nth int) errand {
	asked := &askedPrompt{agent: agent, text: fmt.Sprintf("turn-%d.%d-%s", o.round.number, nth, agent)}
	if agent == promptedInDraft {
		asked.work = o.newDraftWork(agent)
		asked.text = asked.work.name
	}
	o.round.prompts = append(o.round.prompts, asked)
	queuing := o.start("", "prompt", "api", agent, asked.text, "--json")
	return errand{queuing, func() { asked.id = o.promptsIn(queuing.stdout.String())[0].ID }}
}

// awaitPaste reports whether one of the round's prompts is between its paste and its Enter. That is too brief to be hit by chance.
func (o *ordeal) awaitPaste() bool {
	for began := time.Now(); len(o.round.prompts) > 0 && time.Since(began) < o.lasts; time.Sleep(2 * time.Millisecond) {
		for _, asked := range o.round.prompts {
			if slices.Equal(o.diaryOf(asked.agent)[asked.text], []step{stepPasted}) {
				return true
			}
		}
	}
	return false
}

// promptsRest reports whether every prompt is over. As baton asks of the user, it clears an input in which one was stranded.
func (o *ordeal) promptsRest(sb control.Sandbox) bool {
	for _, p := range sb.Prompts {
		if p.State == control.PromptQueued && (strings.Contains(p.Reason, "did not confirm") || strings.Contains(p.Reason, "clear it")) {
			o.ok("pane", "send", "api", p.Agent, clearInput)
		}
	}
	return len(sb.Prompts) == 0
}

// checkPrompts holds what baton says of each prompt against its agent's own diary.
func (o *ordeal) checkPrompts() {
	diaries := map[string]map[string][]step{}
	for _, agent := range []string{promptedInPlace, promptedInDraft} {
		diaries[agent] = o.diaryOf(agent)
		for text, steps := range diaries[agent] {
			if makerOf(text, false) != agent || !slices.Equal(steps, allSteps[:min(len(steps), len(allSteps))]) {
				o.Errorf("%s has had the prompt %q twice, or was never meant to: %q", agent, text, steps)
			}
		}
	}
	for _, asked := range o.round.prompts {
		if asked.id != 0 && !o.round.forgotten {
			o.checkAcknowledged(asked, diaries[asked.agent][asked.text])
		}
	}
}

func (o *ordeal) checkAcknowledged(asked *askedPrompt, steps []step) {
	o.totals["acknowledged prompts"]++
	listed, err := o.observer.Prompts.List(o.Context(), "api", control.PromptsOptions{ID: asked.id})
	if err != nil || len(listed) != 1 || listed[0].Text != asked.text || listed[0].State != control.PromptOver {
		o.Fatalf("prompt %d, %s, was acknowledged, and is now %+v: %v", asked.id, asked.text, listed, err)
	}
	switch p := listed[0]; {
	case p.Outcome != control.OutcomeOK && p.Reason == "":
		o.Errorf("a prompt has failed for no reason: %+v", p)
	case p.Outcome != control.OutcomeOK && !slices.Contains(steps, stepSubmitted):
		o.totals["prompts reported as not delivered"]++
	case p.Outcome != control.OutcomeOK:
		o.totals["prompts reported as cut short"]++
	case !slices.Equal(steps, allSteps) || p.Answer != answerTo(asked.text):
		o.Errorf("%s only has %q of a prompt that has succeeded: %+v", asked.agent, steps, p)
	case asked.work != nil:
		asked.work.acknowledged = true
	default:
		o.turnMade(asked.text)
	}
}
