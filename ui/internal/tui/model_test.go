package tui

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/panel"
)

// workbench has the usual panels, and any extra ones after them. None of its commands is run.
func workbench(tb testing.TB, opts Options, cols, rows int, extra ...panel.Panel) *model {
	opts.Settings.LeavePaneKey = "ctrl+]"
	panels := panel.All(opts.Settings.LeavePaneKey)
	m, err := newModel(tb.Context(), opts, slices.Insert(panels, len(panels)-1, extra...))
	if err != nil {
		tb.Fatal(err)
	}
	m.update(tea.WindowSizeMsg{Width: cols, Height: rows})
	return m
}

// crowded is a workbench on 100 sandboxes of 5 agents, each with a turn that began
// at another part of a second.
func crowded(tb testing.TB, cols, rows int) (*model, control.Update) {
	var update control.Update
	for i := range 100 {
		sb := control.Sandbox{Name: fmt.Sprint("sandbox-", i), State: control.SandboxRunning, Provider: "local"}
		for j := range 5 {
			name := fmt.Sprint("agent-", j)
			sb.Agents = append(sb.Agents, control.Agent{Name: name, Mode: workspace.ReadWrite})
			sb.Panes = append(sb.Panes, control.Pane{Name: name, Agent: name, State: control.PaneRunning})
		}
		sb.Turn = &control.Turn{Number: 1, Holder: "agent-0", Phase: control.PhaseRun, Since: time.Now().Add(-time.Duration(i) * 10 * time.Millisecond)}
		update.Names, update.Changed = append(update.Names, sb.Name), append(update.Changed, sb)
	}
	m := workbench(tb, Options{Sandbox: update.Names[0]}, cols, rows)
	m.update(updateMsg(update))
	m.part(panel.ActivityID).(interface{ Add([]control.Event) }).Add(make([]control.Event, panel.KeptEvents))
	return m, update
}

func TestOtherSandboxesClocksCostNoRedraws(t *testing.T) {
	m, _ := crowded(t, 120, 36)
	begun := time.Now()
	m.nextTick, m.scene.Sandbox.Turn.Since = time.Time{}, begun
	if m.scheduleTick(); m.nextTick.Sub(begun) < time.Second {
		t.Errorf("the next redraw is in %v", m.nextTick.Sub(begun))
	}
}

func TestChangesToOtherSandboxesShareARedraw(t *testing.T) {
	m, update := crowded(t, 120, 36)
	before := content(m)
	update.Changed = update.Changed[1:2]
	update.Changed[0].State = control.SandboxStopped
	if m.update(updateMsg(update)); content(m) != before || time.Until(m.nextTick) > catchUp {
		t.Errorf("it was drawn at once, or waits for %v", time.Until(m.nextTick))
	}
	if m.update(tickMsg{}); !strings.Contains(content(m), "stopped") {
		t.Error("the tick did not draw it")
	}
}

func TestASandboxWithoutAFolderIsNotTakenForThisFolders(t *testing.T) {
	m := workbench(t, Options{Dir: "/src/api"}, 80, 24)
	m.update(updateMsg{Names: []string{"pod", "api"}, Changed: []control.Sandbox{{Name: "pod"}, {Name: "api", Root: "/src/api"}}})
	if got := m.scene.Sandbox.Name; got != "api" {
		t.Errorf("%s is selected", got)
	}
}

// BenchmarkFrame takes in a change to the selected sandbox, and draws the whole screen.
func BenchmarkFrame(b *testing.B) {
	for _, size := range [][2]int{{80, 24}, {120, 36}, {240, 67}} {
		b.Run(fmt.Sprintf("%dx%d", size[0], size[1]), func(b *testing.B) {
			m, update := crowded(b, size[0], size[1])
			update.Changed = update.Changed[:1]
			for b.Loop() {
				m.update(updateMsg(update))
				m.draw()
			}
		})
	}
}

func TestASandboxIsOfferedOnlyWhereItWouldOverlapNone(t *testing.T) {
	shown := func(root, source string) control.Sandbox {
		return control.Sandbox{Kind: control.SandboxExternal, Owner: &control.Owner{}, Root: root, Source: source}
	}
	for _, c := range []struct {
		sb   control.Sandbox
		want string
	}{
		{control.Sandbox{Root: "/src/api"}, "selected"},
		{control.Sandbox{Root: "/src"}, "selected"},
		{control.Sandbox{Root: "/src/api/web"}, "listed"},
		{control.Sandbox{Root: "/src/api-2"}, "offer"},
		{control.Sandbox{}, "offer"},
		{control.Sandbox{Kind: control.SandboxExternal}, "listed"},
		{shown("/src/api/web", ""), "selected"},
		{shown("/copies/1", "/src"), "selected"},
		{shown("/src/web", ""), "offer"},
		{shown("", ""), "offer"},
	} {
		c.sb.Name = "other"
		w := watch{Supervisor: panel.Supervisor{Names: []string{"other"}, Sandboxes: map[string]control.Sandbox{"other": c.sb}}}
		got := "nothing"
		switch w.arrive(Options{Dir: "/src/api"}).(type) {
		case panel.Batch:
			got = "offer"
		case panel.SelectSandbox:
			got = "selected"
		case panel.Focus:
			got = "listed"
		}
		if got != c.want {
			t.Errorf("%s at %q, from %q: got %s, want %s", c.sb.Kind, c.sb.Root, c.sb.Source, got, c.want)
		}
	}
}
