package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/dev/scripted"
)

// withPrompted attaches built-in agents on the scripted model.
func withPrompted(t *testing.T, agents ...string) (*user, *scripted.Model) {
	t.Helper()
	u, model := withSandbox(t), &scripted.Model{}
	server := httptest.NewServer(model)
	t.Cleanup(func() { _ = server.Config.Close() })
	u.settings(fmt.Sprintf("[profiles.builtin]\nurl = '%s/v1'\nmodel = 'small'", server.URL))
	for _, agent := range agents {
		u.ok("attach", "api", agent, "--profile", "builtin")
	}
	return u, model
}

func (u *user) promptsIn(printed string) (prompts []control.Prompt) {
	u.Helper()
	u.must(json.Unmarshal([]byte(printed), &prompts))
	return prompts
}

func (u *user) queue(agent, text string) (id int) {
	u.Helper()
	return u.promptsIn(u.start(text, "prompt", "api", agent, "--json").exits(0))[0].ID
}

// awaitPrompt waits until an open prompt is in that state, with those words in its reason.
func (u *user) awaitPrompt(id int, state control.PromptState, reason string) {
	u.Helper()
	u.await(fmt.Sprintf("prompt %d to be %s: %s", id, state, reason), func(sb control.Sandbox) bool {
		return slices.ContainsFunc(sb.Prompts, func(p control.Prompt) bool {
			return p.ID == id && p.State == state && strings.Contains(p.Reason, reason)
		})
	})
}

func (u *user) promptOver(id int) control.Prompt {
	u.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	p, err := u.observer.Prompts.Wait(ctx, "api", id)
	if err != nil {
		u.Fatalf("prompt %d: %v\n%s", id, err, u.ok("prompts", "api"))
	}
	return p
}

func (u *user) promptEnds(id int, outcome control.Outcome, answer string) {
	u.Helper()
	if p := u.promptOver(id); p.Outcome != outcome || p.Answer != answer {
		u.Errorf("prompt %d ended as %s (%s) with %q, want %s with %q", id, p.Outcome, p.Reason, p.Answer, outcome, answer)
	}
}

func TestAScriptPromptsAgentsAndGetsTheirAnswers(t *testing.T) {
	u, model := withPrompted(t, "coder", "reader")
	u.ok("attach", "api", "reader", "--mode", "read_only")
	script := model.Script()
	piped := "\uFEFF" + script.Prompt + "\r\nends \x1b[201~ in \\\r\n"
	both := u.promptsIn(u.start(piped, "prompt", "api", "coder,reader", "--wait", "--json").exits(0))
	if len(both) != 2 || both[0].Turn != 1 || both[1].Turn != 0 {
		t.Fatalf("want the writer's prompt in turn 1 and the reader's in none, got %+v", both)
	}
	for _, p := range both {
		if p.Outcome != control.OutcomeOK || p.Answer != script.Done {
			t.Errorf("it printed %+v", p)
		}
	}
	u.contains(script.Requests()[0].Body, script.Prompt+`\nends \\x1b[201~ in \\"`)
	u.contains(u.ok("log", "api"), "began prompt 2: "+script.Prompt)

	u.start("", "prompt", "api", "coder", model.Script(scripted.Fail()).Prompt, "--wait").exits(1, "ended as failed", scripted.Failure)
	u.start("", "prompt", "api", "coder", model.Script(scripted.Hang()).Prompt, "--wait", "--timeout", "10ms").exits(124, "prompt 4 for coder")
	u.awaitPrompt(4, control.PromptRunning, "")
	u.start("", "prompt", "api", "coder", "next secret").exits(0, "Prompt 5 is queued for coder: coder is still on prompt 4")
	u.contains(u.ok("show", "api"), "PROMPT", "running", "queued", "next secret")
	if report := u.ok("report", "api", "--output", "-"); !strings.Contains(report, "next …") || strings.Contains(report, "next secret") {
		u.Errorf("a report must have only the first word of a prompt:\n%s", report)
	}
	u.start("", "prompts", "api", "--cancel", "4").exits(1, "interrupt it in its pane")
	u.start("", "prompts", "api", "--cancel", "5").exits(0, "taken back")
	u.start("", "prompts", "api", "--cancel", "6").exits(1, "has no prompt 6")

	u.start("", "prompt", "api", "coder", "/new").exits(2, "begins with /")
	u.start("\xff\xfeh\x00", "prompt", "api", "coder").exits(2, "not UTF-8")
	u.ok("attach", "api", "plain")
	u.start("", "prompt", "api", "plain", "go").exits(1, "--profile")
	u.ok("release", "api")
	u.start("", "turn", "api", "plain", "--", "baton", "prompt", "api", "coder", "go").exits(1, "only the operator can prompt an agent")
}

func TestAPromptWaitsBehindUnsentTextAndOutlastsItsPane(t *testing.T) {
	u, model := withPrompted(t, "coder")
	u.paneShows("coder", "> ")
	u.ok("pane", "send", "api", "coder", "half a li")
	u.paneShows("coder", "half a li")
	script := model.Script()
	id := u.queue("coder", script.Prompt)
	u.awaitPrompt(id, control.PromptQueued, "there is text in the input of coder")
	u.contains(u.ok("why", "api"), "Prompt 1 is not delivered yet", "send it or clear it")

	u.crashSupervisor() // The screen goes with it.
	u.ok("ls")
	u.paneShows("coder", "half a li")
	u.must(syscall.Kill(u.show().Panes[0].PID, syscall.SIGKILL))
	u.awaitPrompt(id, control.PromptQueued, "baton pane restart api coder")
	u.ok("pane", "restart", "api", "coder")
	u.promptEnds(id, control.OutcomeOK, script.Done)
}

func TestAPromptThatACrashCutOffIsNeverTypedAgain(t *testing.T) {
	u, model := withPrompted(t, "coder")
	u.paneShows("coder", "> ")
	agent, cut, next := u.show().Panes[0].PID, model.Script(), model.Script()
	u.must(syscall.Kill(agent, syscall.SIGSTOP)) // No Enter follows text that has not been read.
	first, second := u.queue("coder", cut.Prompt), u.queue("coder", next.Prompt)
	u.awaitPrompt(first, control.PromptSent, "")
	u.ok("pane", "read", "api", "coder")
	u.crashSupervisor()
	u.must(syscall.Kill(agent, syscall.SIGCONT))

	u.ok("ls")
	u.promptEnds(first, control.OutcomeFailed, "")
	u.crashSupervisor()
	u.contains(u.ok("prompts", "api", "--show", "1"), cut.Prompt)
	u.awaitPrompt(second, control.PromptQueued, "coder did not confirm prompt 1")
	u.await("an alert", func(sb control.Sandbox) bool { return sb.Agents[0].Attention == control.AttentionNeedsYou })

	u.ok("pane", "send", "api", "coder", ctrlC)
	u.promptEnds(second, control.OutcomeOK, next.Done)
	if len(cut.Requests()) > 0 || strings.Contains(next.Requests()[0].Body, cut.Prompt) {
		u.Error("the prompt that was cut off reached the model")
	}
}

func TestAWaitGoesOnThroughRestartsAndCrashes(t *testing.T) {
	u, model := withPrompted(t, "coder")
	for _, untilTyped := range []bool{false, true} {
		goOn := make(chan struct{})
		script := model.Script(scripted.Step{}.After(goOn))
		waiting := u.start("", "prompt", "api", "coder", script.Prompt, "--wait")
		u.await("the prompt", func(sb control.Sandbox) bool {
			return len(sb.Prompts) == 1 && (!untilTyped || sb.Prompts[0].State != control.PromptQueued)
		})
		u.ok("server", "restart")
		u.eventually("the model to be asked", func() bool { return len(script.Requests()) > 0 })
		u.crashSupervisor()
		close(goOn)
		if answer := waiting.exits(0); answer != script.Done+"\n" || len(script.Requests()) != 1 {
			u.Errorf("it printed %q, after %d requests", answer, len(script.Requests()))
		}
	}
}

func TestAPromptThatEndsWithNoSupervisorKeepsItsAnswer(t *testing.T) {
	eachFake(t, func(f fake) {
		for i, mode := range []string{"read_write", "read_only", "read_only"} {
			f.ok("attach", "api", "coder", "--mode", mode)
			f.sends(f.start, `{"prompt":"go"}`, 0)
			f.ok("pane", "send", "api", "coder", "--enter", fmt.Sprintf(
				`%s; hook Stop '{"last_assistant_message":"done %d"}'; echo >$HOME/tmp/ended%[2]d`, untilFile(fmt.Sprint("go", i)), i))
			f.crashSupervisor()
			f.awaitPromptAfterACrash(i + 1)
			f.write(fmt.Sprint("go", i), "")
			f.awaitFile(fmt.Sprint("../tmp/ended", i), "\n")
			f.ok("ls")
			f.promptEnds(i+1, control.OutcomeOK, fmt.Sprint("done ", i))
		}
	}, "claude")
}

func TestACrashDuringTheUsersEndHookKeepsTheOutcome(t *testing.T) {
	eachFake(t, func(f fake) {
		f.sends(f.start, `{"prompt":"go"}`, 0)
		f.can("coder", "look busy")
		f.sends(f.end, `{"last_assistant_message":"done"}`, 0)
		f.crashSupervisor()
		f.ok("pane", "send", "api", "coder", "--enter", "look idle")
		f.promptEnds(1, control.OutcomeOK, "done")
		f.lastTurn(control.OutcomeOK, "go")
	}, "claude", "codex")
}

// awaitPromptAfterACrash has a supervisor find the prompt still running, and then crashes that one too.
func (u *user) awaitPromptAfterACrash(id int) {
	u.Helper()
	u.ok("pane", "send", "api", "coder", "--enter") // It returns once the keeper has reported.
	u.awaitPrompt(id, control.PromptRunning, "")
	u.crashSupervisor()
}
