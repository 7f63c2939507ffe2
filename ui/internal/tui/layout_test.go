package tui

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/panel"
)

// busy returns the sandbox api in the middle of a stalled turn, with a long line behind it.
func busy() control.Sandbox {
	sb := running("api")
	sb.Turn = &control.Turn{Number: 3, Holder: "api-coder", Phase: control.PhaseRun, Since: time.Now(), QueuedAt: time.Now(), Prompt: "fix it"}
	sb.Alerts = []control.Finding{{Agent: "api-coder", Summary: strings.Repeat("It waits. ", 30)}}
	for range 9 {
		sb.Queue, sb.Waiting = append(sb.Queue, "api-tester"), append(sb.Waiting, control.Waiter{Agent: "api-tester", Since: time.Now()})
	}
	return sb
}

func TestThePaneGetsTheRoomAndKeepsIt(t *testing.T) {
	for size, want := range map[[2]int]string{{80, 24}: "78x16", {100, 40}: "98x30", {120, 36}: "82x32", {200, 50}: "150x46"} {
		u := newUser(t, workbench(t, Options{Sandbox: "api"}, size[0], size[1]))
		calm := u.m.scene.Places
		u.watchShows(busy(), running("web"))
		for _, id := range []panel.ID{panel.SandboxesID, panel.AgentsID, panel.PanesID} {
			if at := u.m.scene.Places[id]; at.Rect != calm[id].Rect {
				t.Errorf("%v: a turn moved %s from %v to %v", size, id, calm[id].Rect, at.Rect)
			}
		}
		for _, key := range []string{"1", "2", "3", "4", "5", "0", "enter"} {
			if room := u.press(key).m.scene.PaneRoom.Inner(); fmt.Sprintf("%dx%d", room.W, room.H) != want {
				t.Errorf("%v: after %s the pane has %v, want %s", size, key, room, want)
			}
		}
	}
}

func TestThePanelsFillEveryScreenExactly(t *testing.T) {
	for _, cols := range []int{80, 116} {
		for _, rows := range []int{24, 29, 70} {
			full, _ := crowded(t, cols, rows)
			stalled := newUser(t, workbench(t, Options{Sandbox: "api", Captions: make(chan Caption)}, cols, rows)).watchShows(busy())
			for _, u := range []*user{{t, full}, stalled, (&user{t, workbench(t, Options{}, cols, rows)}).watchShows()} {
				for _, key := range []string{"1", "2", "3", "4", "5", "0"} {
					for y, line := range strings.Split(u.press(key).screen(), "\n") {
						if ansi.StringWidth(line) != cols {
							t.Fatalf("%dx%d, panel %s: row %d is amiss:\n%s", cols, rows, key, y, u.screen())
						}
					}
					for id, at := range u.m.scene.Places {
						if at.H < leastHeight-1 {
							t.Fatalf("%dx%d: %s has no room:\n%s", cols, rows, id, u.screen())
						}
					}
				}
			}
		}
	}
}

func TestASandboxThatGoesMovesNoPanel(t *testing.T) {
	u := onAPI(t)
	before := u.m.scene.Places[panel.AgentsID]
	if now := u.watchShows(running("api")).m.scene.Places[panel.AgentsID]; now != before {
		t.Errorf("the agents went from %v to %v", before, now)
	}
}

func TestASplitNamesEachPaneOnce(t *testing.T) {
	sb := running("api")
	sb.Panes = []control.Pane{{Name: "dev", Tile: 2, Current: true}, {Name: "watch", Tile: 1}, {Name: "hidden"}}
	u := (&user{t, workbench(t, Options{Sandbox: "api"}, 120, 36)}).watchShows(sb).sees("[dev")
	if u.on("watch", 0).Y > u.on("[dev", 0).Y {
		t.Errorf("the stored order is lost:\n%s", u.screen())
	}
	for _, key := range []string{"0", "right", "]"} {
		for range sb.Panes { // The key goes once round the panes.
			screen := u.press(key).screen()
			for _, pane := range sb.Panes {
				if n := strings.Count(screen, pane.Name+" ✗"); n != 1 {
					t.Fatalf("after %s, %s is there %d times:\n%s", key, pane.Name, n, screen)
				}
			}
		}
	}
}

func TestANewSandboxOfAnOldNameHasNoSplit(t *testing.T) {
	again := running("api")
	again.CreatedAt = time.Now()
	onAPI(t).press("|").sees("unsplit").watchShows(again).lacks("unsplit")
}
