package e2e

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/baton/baton/agents/control"
)

func TestANewPromptDoesNotTakeTheTurnFromASubagent(t *testing.T) {
	eachFake(t, func(f fake) {
		f.can("coder", "look busy")
		f.sends(f.start, `{"prompt":"first","prompt_id":"1"}`, 0)
		f.sends(f.end, `{"prompt_id":"1","background_tasks":[{"id":"a","type":"subagent","status":"running"}]}`, 0)
		f.ok("attach", "api", "other")
		other := f.user.start("", "turn", "api", "other", "--", "true")
		f.awaitLine("coder", "other")
		f.sends(f.start, `{"prompt":"second","prompt_id":"2"}`, 0)
		f.sends(f.end, `{"prompt_id":"2","background_tasks":[{"id":"a","type":"subagent","status":"running"}]}`, 0)
		f.sends(f.tool, `{"prompt_id":"2","agent_id":"a"}`, 0)
		f.awaitLine("coder", "other")
		f.can("coder", "look idle")
		other.exits(0)
		f.promptsAre("first ok ", "second ok ")
	}, "claude")
}

func TestAReadersPromptThatWasTypedAheadGetsItsOwnAnswer(t *testing.T) {
	eachFake(t, func(f fake) {
		f.ok("attach", "api", "coder", "--mode", "read_only")
		f.sends(f.start, `{"prompt":"first","prompt_id":"1"}`, 0)
		f.sends(f.start, `{"prompt":"second","prompt_id":"1"}`, 0)
		for i, answer := range []string{"one", "two", "stray"} {
			f.sends(f.end, fmt.Sprintf(`{"prompt_id":"%d","last_assistant_message":%q}`, i+1, answer), 0)
		}
		f.promptsAre("first ok one", "second ok two")
	}, "claude")
}

// promptsAre checks all prompts, each as "text outcome answer".
func (f fake) promptsAre(want ...string) {
	f.Helper()
	prompts, err := f.observer.Prompts.List(context.Background(), "api", control.PromptsOptions{Last: 100})
	f.must(err)
	var got []string
	for _, p := range prompts {
		got = append(got, fmt.Sprint(p.Text, " ", p.Outcome, " ", p.Answer))
	}
	if !slices.Equal(got, want) {
		f.Errorf("the prompts are %q, want %q", got, want)
	}
}
