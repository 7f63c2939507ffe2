package panel

import (
	"strings"
	"testing"
	"time"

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
