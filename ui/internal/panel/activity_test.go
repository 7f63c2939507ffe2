package panel

import (
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/baton/baton/agents/control"
)

func TestTheSidebarShowsRefusalsAndReadersPromptsWithTheirTimes(t *testing.T) {
	at := time.Date(2026, 1, 2, 9, 41, 0, 0, time.Local)
	for _, kind := range []control.EventKind{control.EventRefused, control.EventPromptBegan} {
		a := &activityPanel{events: []control.Event{{Time: at, Agent: "auditor", Kind: kind, Message: strings.Repeat("word ", 18) + "last"}}}
		if got := drawnAt(at, a, sceneOfAPI(t), 12); !strings.Contains(got, "09:41") || !strings.Contains(got, "last") {
			t.Errorf("%s:\n%s", kind, got)
		}
	}
}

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
