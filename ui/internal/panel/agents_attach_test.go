package panel

import (
	"fmt"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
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

func TestWhereANewAgentWorksAndItsCheck(t *testing.T) {
	profiles := []control.Profile{{Name: "codex", Base: "codex"}, {Name: "script"}}
	checked := control.Agent{Name: "tester", Mode: workspace.ReadWrite, Draft: &control.Draft{}}
	checked.Check = "npm test"
	for _, c := range []struct {
		sb          control.Sandbox
		typed, want string
	}{
		{control.Sandbox{}, "", "draft, check "},
		{control.Sandbox{Provider: "docker"}, "", "checkout"},
		{control.Sandbox{}, "↓↓→", "checkout"}, // Nothing would tell baton when to land a plain command's draft.
		{control.Sandbox{}, "↓↓↓ls", "checkout"},
		{control.Sandbox{}, "↓↓→→→", "draft, check "},
		{control.Sandbox{}, "↓↓↓↓→↑↑→→→", "checkout"}, // The user's choice stands.
		{control.Sandbox{Agents: []control.Agent{checked}}, "", "draft, check npm test"},
	} {
		form := newAttachForm(c.sb, control.Abilities{Enforcement: control.Kernel, Profiles: profiles})
		typeInto(form, c.typed)
		got := "checkout"
		if opts := form.options(sceneOfAPI(t)); opts.Draft != nil && *opts.Draft {
			got = "draft, check " + *opts.Check
		}
		if got != c.want {
			t.Errorf("%+v after %q: got %q, want %q", c.sb.Agents, c.typed, got, c.want)
		}
	}
}

func TestAnAgentThatMovesToADraftGetsTheOthersCheck(t *testing.T) {
	s, checked := sceneOfAPI(t), control.Agent{Name: "tester", Draft: &control.Draft{}}
	if opts, _ := moveOptions(s, "coder"); opts.Check != nil {
		t.Errorf("with no check to follow, it gets %q", *opts.Check)
	}
	checked.Check = "npm test"
	s.Sandbox.Agents = []control.Agent{checked}
	if opts, notice := moveOptions(s, "coder"); opts.Check == nil || *opts.Check != "npm test" || !strings.Contains(notice, "npm test") {
		t.Errorf("got %+v and %q", opts, notice)
	}
	for draft, want := range map[*control.Draft]string{nil: "npm test", {}: ""} { // A draft that has no check is left so.
		if got := newDraftFields(s.Sandbox, control.Agent{Draft: draft}, nil).check.Initial; got != want {
			t.Errorf("with the draft %v, the dialog has %q, want %q", draft, got, want)
		}
	}
}

func TestASecondWriterIsOfferedADraft(t *testing.T) {
	writer, reader := []control.Agent{{Name: "a", Mode: workspace.ReadWrite}}, []control.Agent{{Name: "a", Mode: workspace.ReadOnly}}
	for _, c := range []struct {
		sb          control.Sandbox
		typed, want string
	}{
		{control.Sandbox{}, "", "none"},
		{control.Sandbox{Agents: reader}, "", "none"},
		{control.Sandbox{Agents: writer}, "", "true auto "},
		{control.Sandbox{Agents: writer, Provider: "docker"}, "", "none"},
		{control.Sandbox{Agents: writer}, "↓→", "none"},
		{control.Sandbox{Agents: writer}, "↓→→", "true auto "},
		{control.Sandbox{Agents: writer}, "↓↓↓↓→", "none"},
		{control.Sandbox{}, "↓↓↓↓→↓→↓make", "true review make"},
		{control.Sandbox{}, "↓↓↓↓→↑↑↑→", "true for a reader"},
	} {
		form := newAttachForm(c.sb, control.Abilities{Enforcement: control.Kernel})
		typeInto(form, c.typed)
		opts, got := form.options(sceneOfAPI(t)), "none"
		if opts.Check != nil {
			got = fmt.Sprint(*opts.Draft, " ", opts.Land, " ", *opts.Check)
		} else if opts.Draft != nil {
			got = fmt.Sprint(*opts.Draft, " for a reader")
		}
		if got != c.want {
			t.Errorf("%+v after %q: got %q, want %q", c.sb.Agents, c.typed, got, c.want)
		}
	}
}
