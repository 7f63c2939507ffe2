package e2e

import "testing"

func TestAWaitForAPromptInADraftEndsWithItsLanding(t *testing.T) {
	e := withBuiltin(t)
	e.ok("attach", "api", "coder", "--profile", "builtin", "--draft", "--check", "test ! -e broken")
	e.ok("attach", "api", "tester", "--draft")
	writes := func(asked chatRequest, path, content string) {
		asked.calls("write_file", `{"path":"`+path+`","content":"`+content+`"}`)
		e.hears().says("Wrote " + content)
	}

	waiting := e.start("", "prompt", "api", "coder", "Rewrite f", "--wait", "--json")
	asked := e.hears("Rewrite f")
	e.turn("tester", "echo tester >f")
	writes(asked, "f", "coder")
	asked = e.hears("have not landed", "tester's turn 1")
	e.holds("f", "tester\n")
	writes(asked, "f", "both")
	if over := e.promptsIn(waiting.exits(0))[0]; over.Turn != 2 || e.turns()[1].Prompt != "Rewrite f" {
		t.Errorf("the prompt is %+v, and the turns %+v", over, e.turns())
	}
	e.holds("f", "both")

	waiting = e.start("", "prompt", "api", "coder", "Break it", "--wait")
	writes(e.hears("Break it"), "broken", "yes")
	for range 2 {
		e.hears("test ! -e broken", "exited 1").says("It is meant to be so.")
	}
	waiting.exits(1, "ended as failed", "the check `test ! -e broken` exited 1")
	e.contains(e.ok("show", "api"), "needs you", "check failed")
	e.holds("broken", "")
}

func TestAnMCPClientWritesInItsDraftAndHearsOfAConflict(t *testing.T) {
	u := withSandbox(t)
	u.ok("attach", "api", "coder", "--draft")
	u.ok("attach", "api", "tester", "--draft")
	client := u.mcp("coder")
	client.answers(false, "write_file", `{"path":"f","content":"coder\n"}`)
	u.turn("tester", "test ! -e f && echo tester >f")
	client.answers(true, "end_turn", `{}`, "not landed", "tester's turn 1")
	client.answers(false, "read_file", `{"path":"f"}`, "<<<<<<<", "coder", "tester")
	client.answers(false, "execute", `{"command":"echo both >f"}`)
	u.holds("f", "tester\n")
	client.answers(false, "end_turn", `{}`, "turn 2")
	u.holds("f", "both\n")
}
