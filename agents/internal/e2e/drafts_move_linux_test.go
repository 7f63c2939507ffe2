package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/agents/control"
)

func TestAnAgentMovesToADraftWithItsConversationAndItsPrompt(t *testing.T) {
	e := withBuiltin(t)
	e.needGate()
	e.ok("attach", "api", "coder", "--profile", "builtin")
	e.prompts("coder", "remember the walrus")
	holding := e.hears("walrus")
	e.start("", "attach", "api", "coder", "--draft").exits(1, "while it has the turn", "`baton release api`")
	holding.says("Noted.")
	e.awaitLine("")

	e.ok("take", "api")
	e.prompts("coder", "typed by hand")
	e.awaitLine(control.Operator, "coder")
	typed, queued := e.show().Prompts[0].ID, e.queue("coder", "queued behind")
	fixes := e.finds(control.CauseIdleHolder, true).Fixes
	// The agent keeps its own environment, with the key.
	e.must(e.observer.Fix(t.Context(), "api", fixes[slices.IndexFunc(fixes, func(f control.Fix) bool { return f.Kind == control.FixDraft })],
		control.FixOptions{}))
	first := e.hears("Bearer hush", "walrus", "typed by hand")
	if strings.Count(first.body, "typed by hand") != 1 || strings.Contains(first.body, "queued behind") {
		t.Errorf("the model got:\n%s", first.body)
	}
	first.calls("write_file", writeA)
	e.hears("Wrote").says("Written.")
	e.hears("queued behind").says("Done.")
	e.start("", "attach", "api", "coder", "--draft=false").exits(1, "coder cannot move")
	e.ok("release", "api")
	e.promptEnds(typed, control.OutcomeOK, "Written.")
	e.promptEnds(queued, control.OutcomeOK, "Done.")
	e.holds("a.txt", "one")

	e.ok("server", "restart") // Now only the caller has an environment.
	e.ok("attach", "api", "coder", "--draft=false")
	e.queue("coder", "back again")
	back := e.hears("Bearer hush", "walrus", "back again")
	e.awaitLine("coder")
	back.says("Yes.")
}

func TestAWaitingPaneMovesToADraftAndAPlainProgramDoesNot(t *testing.T) {
	u := withSandbox(t, "coder")
	u.needGate()
	u.shell("planner")
	u.start("", "attach", "api", "planner", "--draft").exits(1, "`baton pane close api planner`")

	u.ok("take", "api")
	u.ok("turn", "api", "coder", "--pane", "job", "--", "sh", "-c", "echo ran >>log; echo worked")
	u.awaitLine(control.Operator, "coder")
	waiter := u.start("", "pane", "wait", "api", "job")
	u.ok("attach", "api", "coder", "--draft")
	u.paneShows("job", "worked")
	u.ok("release", "api")
	waiter.exits(0)
	u.holds("log", "ran\n")
}
