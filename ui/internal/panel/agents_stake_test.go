package panel

import (
	"strings"
	"testing"

	"github.com/baton/baton/agents/control"
)

func TestOnlyAPromptOutlastsBeingMadeReadOnly(t *testing.T) {
	sb := control.Sandbox{Queue: []string{"coder", "script"}, Prompts: []control.Prompt{{Agent: "coder", State: control.PromptRunning}}}
	for agent, want := range map[string]string{"coder": "runs its prompt at once", "script": "does not run"} {
		if got := lossAsReader(sb, agent); !strings.Contains(got, want) {
			t.Errorf("%s: %q lacks %q", agent, got, want)
		}
	}
}
