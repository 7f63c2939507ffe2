package tui

import (
	"testing"

	"github.com/baton/baton/agents/control"
)

func TestTheFarewellSaysWhatStillRuns(t *testing.T) {
	u := newUser(t, workbench(t, Options{}, 80, 24))
	check := func(want string) {
		t.Helper()
		if got := farewell(u.m.scene.Supervisor); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	check("Still running: 4 agents. `baton` brings the workbench back.\n")
	api := running("api")
	api.Panes[0].State = control.PaneExited
	api.Panes = append(api.Panes, control.Pane{Name: "dev", State: control.PaneRunning})
	u.watchShows(api)
	check("Still running: 1 agent and 1 pane of yours. `baton` brings the workbench back.\n")
	api.Panes = api.Panes[:1]
	u.watchShows(api)
	check("")
}
