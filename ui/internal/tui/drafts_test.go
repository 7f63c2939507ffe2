package tui

import (
	"testing"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
)

func drafter(name string, d control.Draft) control.Agent {
	return control.Agent{Name: name, Mode: workspace.ReadWrite, Enforcement: control.Kernel, Profile: "claude", Draft: &d}
}

func withAgents(t *testing.T, cols, rows int, change func(*control.Sandbox), agents ...control.Agent) *user {
	sb := running("api")
	if sb.Agents, sb.Panes = agents, nil; change != nil {
		change(&sb)
	}
	return (&user{t, workbench(t, Options{Sandbox: "api"}, cols, rows)}).watchShows(sb)
}

func TestEveryStateOfADraftHasItsWords(t *testing.T) {
	for want, d := range map[string]control.Draft{
		"» coder 3 files +10 -2 working": {State: control.DraftWorking},
		"◆ coder 3 files +10 -2 landing": {State: control.DraftLanding},
		"◆ coder  3f +10 -2    checking": {State: control.DraftLanding, Checking: true},
		"✗ coder  3f +10 -2    conflict": {State: control.DraftConflict},
		"✗ coder 3f +10 -2 check failed": {State: control.DraftCheckFailed},
		"● coder 3 files +10 -2  review": {State: control.DraftUnlanded, Review: true},
		"○ coder  3f +10 -2  not landed": {State: control.DraftUnlanded},
	} {
		d.Files, d.Added, d.Removed = 3, 10, 2
		withAgents(t, 120, 36, nil, drafter("coder", d)).sees(want, "W draft")
	}
	clean := drafter("coder", control.Draft{State: control.DraftClean, Folder: "/state/tree", Private: []string{".env"}})
	withAgents(t, 80, 24, nil, clean).sees("draft        idle", "cooperative", "only in its draft: .env").lacks("W draft")
}

func TestWorkInDraftsShowsOnEveryScreen(t *testing.T) {
	working := func(name, other string) control.Agent {
		return drafter(name, control.Draft{
			State: control.DraftWorking, Since: time.Now(), About: "round\x1b[2J it", Files: 1, Added: 1, Version: "1",
			Paths: []string{"src/cart.js"}, Overlaps: []control.Overlap{{Path: "src/cart.js", Agent: other}},
		})
	}
	for _, size := range [][2]int{{80, 24}, {120, 36}} {
		u := withAgents(t, size[0], size[1], nil, working("coder", "tester"), working("tester", "coder"))
		u.sees("2 at work", "⇄ cart.js: coder, tester", `round\x1b[2J it`).lacks("The turn is free")
		if u.m.nextTick.IsZero() {
			t.Error("the clocks stand still")
		}
		u.press("j", "4").sees("tester's draft", "src/cart.js").lacks("u undo")
	}
}

func TestWorkThatADetachedAgentLeftIsListed(t *testing.T) {
	left := drafter("gone", control.Draft{State: control.DraftUnlanded, Files: 1, Added: 4, Paths: []string{"a.go"}, Version: "1"})
	u := withAgents(t, 120, 36, func(sb *control.Sandbox) { sb.LeftDrafts = []control.Agent{left} })
	u.sees("gone", "detached", "gone's draft", "a.go").press("m").sees("gone is detached: press W")
	u.press("D").sees("Work that has not landed is lost: gone's 1 file +4 -0 (a.go)")
}

func TestAWaitingPromptIsOfferedADraftOrElseAFork(t *testing.T) {
	claude := func(name string) control.Agent {
		return control.Agent{Name: name, Mode: workspace.ReadWrite, Profile: "claude"}
	}
	waitsOn := func(provider string) *user {
		return withAgents(t, 80, 24, func(sb *control.Sandbox) {
			sb.Provider, sb.Turn = provider, &control.Turn{Number: 1, Holder: "coder", Phase: control.PhaseRun, Since: time.Now()}
			sb.Queue, sb.Waiting = []string{"tester"}, []control.Waiter{{Agent: "tester", Prompt: "test it", Since: time.Now()}}
		}, claude("coder"), claude("tester"))
	}
	waitsOn("local").sees("M move to a draft").lacks("b fork").press("M").sees("Moving tester to a draft")
	waitsOn("docker").sees("b fork").lacks("M move").press("M").sees("cannot have drafts: press b")
}

func TestTheTurnIsNotOfferedToAnAgentWithADraft(t *testing.T) {
	clean := drafter("coder", control.Draft{State: control.DraftClean})
	withAgents(t, 120, 36, nil, clean).sees("r run").lacks("g give").press("g").sees("coder has a draft")
	withAgents(t, 120, 36, nil, clean, control.Agent{Name: "tester", Mode: workspace.ReadWrite}).press("j").sees("g give ")
}
