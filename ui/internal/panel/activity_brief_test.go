package panel

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/baton/baton/agents/control"
)

func TestABriefEventReadsAsASentence(t *testing.T) {
	for want, event := range map[string]control.Event{
		"◆ coder began turn 4":    {Kind: control.EventTurnGranted, Agent: "coder", Message: "began turn 4"},
		"! fixer waits for coder": {Kind: control.EventAlert, Agent: "coder", Message: "fixer waits for coder"},
		"· 1 file changed":        {Kind: control.EventOutside, Agent: control.Operator, Message: "1 file changed"},
	} {
		if got := ansi.Strip(briefEventLines(testCanvas, event, 40, 2)[0]); !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
