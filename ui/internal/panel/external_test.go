package panel

import (
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/agents/control"
)

func TestAProgramsDraftShowsOnlyWhatTheProgramReported(t *testing.T) {
	for want, draft := range map[string]control.Draft{
		"· cart.js":    {State: control.DraftUnlanded, Files: 1, Paths: []string{"cart.js"}},
		"Not recorded": {State: control.DraftWorking},
	} {
		s, p := sceneOfAPI(t), &changesPanel{}
		s.Sandbox.Kind, s.Drafter = control.SandboxExternal, control.Agent{Name: "coder", Draft: &draft}
		s.Places = map[ID]Place{ChangesID: {Rect: Rect{H: 5}}}
		p.Contribute(s)
		p.Update(s, Follow{})
		if got := drawnAt(time.Now(), p, s, 5); !strings.Contains(got, want) || p.draft.feed.running() {
			t.Errorf("it asks the supervisor (%v), and shows\n%s", p.draft.feed.running(), got)
		}
	}
}
