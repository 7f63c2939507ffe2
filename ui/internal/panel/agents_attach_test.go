package panel

import (
	"fmt"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
)

func typeInto(form Dialog, typed string) {
	keys := map[rune]rune{'↓': tea.KeyDown, '↑': tea.KeyUp, '→': tea.KeyRight}
	for _, key := range typed {
		if code, named := keys[key]; named {
			form.Update(tea.KeyPressMsg{Code: code})
		} else {
			form.Update(tea.KeyPressMsg{Code: key, Text: string(key)})
		}
	}
}

func TestTheAttachDialog(t *testing.T) {
	profiles := []control.Profile{
		{Name: "claude", Base: "claude", Problem: "not installed"}, {Name: "codex", Base: "codex"}, {Name: "script"},
	}
	sb := control.Sandbox{Agents: []control.Agent{{Name: "coder"}}, Panes: []control.Pane{{Name: "coder-2"}}}
	for _, c := range []struct {
		enforcement control.Enforcement
		typed, want string
	}{
		{control.Kernel, "", "coder-3 read_write codex, shell false, offered false"},
		{control.Kernel, "↓↓↓ls", "coder-3 read_write , shell false, offered false"},
		{control.Kernel, "↓→", "reviewer read_only codex, shell false, offered true"},
		{control.Kernel, "ann↓→↑↑→", "ann read_only codex, shell true, offered true"},
		{control.Kernel, "↓→↑↑→↓↓→", "coder-3 read_write codex, shell false, offered false"},
		{control.Kernel, "↓→↑↑→↑→", "reviewer read_only codex, shell false, offered false"}, // The gate is off.
		{control.Kernel, "↓→↓→", "reviewer read_only script, shell false, offered false"},
		{control.Cooperative, "↓→", "reviewer read_only codex, shell false, offered false"},
	} {
		form := newAttachForm(sb, control.Abilities{Enforcement: c.enforcement, Profiles: profiles})
		typeInto(form, c.typed)
		opts := form.options(sceneOfAPI(t))
		lines, _ := form.View(Canvas{}, 80, 24)
		offered := strings.Contains(strings.Join(lines, ""), "Shell")
		got := fmt.Sprintf("%s %s %s, shell %v, offered %v", form.name.Value(), opts.Mode, opts.Profile, *opts.AllowShell, offered)
		if got != c.want || opts.Launch == nil {
			t.Errorf("%s, after %q: got %s and launch %v, want %s", c.enforcement, c.typed, got, opts.Launch, c.want)
		}
	}
}
