package profile

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
)

func signalOf(t *testing.T, base Base, name, input string) control.Signal {
	t.Helper()
	def := definitionOf(base)
	h := hook{def, name, def.events[name]}
	p, err := h.readPayload(strings.NewReader(input))
	must(t, err)
	return h.signal(p)
}

func TestAPromptIsShownWithoutItsCLIsMarkup(t *testing.T) {
	const notification = "<task-notification>\n<task-id>b1</task-id>\n<status>completed</status>\n" +
		"<summary>Background command \"a &amp;&amp; b\" completed (exit code 0)</summary>\n</task-notification>"
	const asSentence = `A background task reported: Background command "a && b" completed (exit code 0)`
	for prompt, want := range map[string]string{
		notification: asSentence,
		"<system-reminder>x</system-reminder>\n" + notification + "\nRead the file.": asSentence,
		"<task-notification><task-id>b1</task-id></task-notification>":               "A background task reported",
		`<teammate-message teammate_id="ann">Look  at it</teammate-message>`:         "A teammate sent a message: Look at it",
		"<codex_delegation>\n<input>go on</input>\n</codex_delegation>":              "Another thread sent a message: go on",
		"<subagent_notification>\n{}\n</subagent_notification>":                      "A subagent reported",
		"<hook_context>a</hook_context>\n\nfix it":                                   "fix it",
		"<system-reminder>a</system-reminder>":                                       wentOn,
		"see\n<pasted_content id=\"0a1f\">\na\nb\n</pasted_content id=\"0a1f\">\n":   "see\na\nb",
		"read @a\n--- Content from referenced files ---\nx\n--- End of content ---":  "read @a",
		// These are the user's own words.
		"<div>why</div> is it red":  "<div>why</div> is it red",
		"<channel> is never closed": "<channel> is never closed",
		"what is " + notification:   "what is " + notification,
		"</>":                       "</>",
	} {
		if got := plainPrompt(prompt); got != want {
			t.Errorf("%q became %q, want %q", prompt, got, want)
		}
	}
}

func TestAQuestionNamesItsCommandOrFile(t *testing.T) {
	t.Setenv("DEPLOY_TOKEN", "made-up-secret")
	for input, want := range map[string]string{
		`{"tool_name":"Bash","tool_input":{"command":"deploy made-up-secret"}}`:                             "Bash: deploy [$DEPLOY_TOKEN]",
		`{"tool_name":"Write","cwd":"/w","tool_input":{"file_path":"/w/a.go","content":"x"}}`:               "Write: a.go",
		`{"tool_name":"Read","cwd":"/w","tool_input":{"file_path":"/work/a.go"}}`:                           "Read: /work/a.go",
		`{"tool_name":"mcp__db__get","tool_input":{"command":7,"query":"select 1"}}`:                        "mcp__db__get: select 1",
		`{"tool_name":"Plan","tool_input":"words"}`:                                                         "Plan",
		`{"tool_name":"Ask","tool_input":{"questions":[{"question":"Which?"}]}}`:                            "Ask: Which?",
		`{"message":"Tool requires editing","cwd":"/w","details":{"type":"edit","filePath":"/w/b"}}`:        "Edit: b",
		`{"message":"Tool requires confirmation","details":{"type":"ask_user"}}`:                            "Tool requires confirmation",
		`{"tool_name":"p","tool_input":{"command":"*** Begin Patch\n*** Add File: a\n*** Delete File: b"}}`: "p: a, b",
	} {
		if got := signalOf(t, "claude", "PermissionRequest", input).Text; got != want {
			t.Errorf("%s gave %q, want %q", input, got, want)
		}
	}
}

func TestAnErrorIsNoAnswer(t *testing.T) {
	for _, failed := range []control.Signal{
		signalOf(t, "claude", "StopFailure", `{"last_assistant_message":"API Error"}`),
		signalOf(t, "gemini", "AfterAgent", `{"prompt_response":"[no response text]"}`),
	} {
		if failed.Answer != "" || failed.Outcome != control.OutcomeFailed {
			t.Errorf("an error became %+v", failed)
		}
	}
}

func TestCopilotsModesAddNothingToAPrompt(t *testing.T) {
	for prompt, want := range map[string]string{
		"[[PLAN]] I want to create an implementation plan. Please:\n1. Analyze\n\nMy request: add retries": "add retries",
		"You have not yet marked the task as complete using the task_complete tool.":                       wentOn,
		"It fails.\n\nMy request: mend it": "It fails.\n\nMy request: mend it",
	} {
		if got := signalOf(t, "copilot", "UserPromptSubmit", `{"prompt":`+string(encode(prompt))+`}`).Text; got != want {
			t.Errorf("%q became %q, want %q", prompt, got, want)
		}
	}
}

func TestASubagentsTaskIsNoPrompt(t *testing.T) {
	got := signalOf(t, "codex", "UserPromptSubmit", `{"agent_id":"child","turn_id":"its own","prompt":"help"}`)
	if got.Kind != control.SignalTool || got.TurnID != "" {
		t.Errorf("got %+v", got)
	}
}

func TestADraftingAgentIsBriefedAndHasItsTools(t *testing.T) {
	for mode, want := range map[workspace.Mode]string{workspace.ReadWrite: "are merged", workspace.ReadOnly: "nothing that you change is kept"} {
		standing := control.Standing{Briefing: "others changed: a.go", Agent: control.Agent{Mode: mode, Draft: &control.Draft{}}}
		var said strings.Builder
		must(t, hook{def: &claude}.brief(&said, standing))
		role, news, _ := strings.Cut(said.String(), `\n\n`)
		if !strings.Contains(role, want) || strings.Contains(role, "cannot") || strings.Contains(role, "turn") || !strings.Contains(news, "a.go") {
			t.Errorf("a %s agent is told %s", mode, &said)
		}
		if !claude.allows(standing, "Bash") || !claude.allows(standing, "Write") {
			t.Errorf("a %s agent lacks tools", mode)
		}
	}
}

func TestEventsThatAreNoPartOfATurnAreLeftOut(t *testing.T) {
	t.Setenv(meterVariable, t.TempDir()+"/meter")
	for i, c := range []struct {
		base        Base
		name, input string
		aside       bool
	}{
		{"qwen", "UserPromptSubmit", `{"prompt_id":"1","prompt":"go"}`, false},
		{"qwen", "PreToolUse", `{"prompt_id":"1"}`, false},
		{"qwen", "UserPromptSubmit", `{"prompt_id":"1","prompt":""}`, true}, // After a tool's result.
		{"qwen", "Stop", `{"prompt_id":"1"}`, false},
		{"qwen", "PreToolUse", `{"prompt_id":"1"}`, true}, // It keeps its memory.
		{"qwen", "PreToolUse", `{"prompt_id":"1","agent_id":"in the background"}`, false},
		{"qwen", "PreToolUse", `{"prompt_id":"2"}`, false}, // It has gone on by itself.
		{"qwen", "UserPromptSubmit", `{"prompt_id":"1","prompt":"the user's end hook says go on"}`, false},
		{"qwen", "PreToolUse", `{"prompt_id":"1"}`, false},
		{"copilot", "Stop", `{"session_id":"child","agent_id":"child"}`, true},
		{"copilot", "Stop", `{"session_id":"parent"}`, false},
	} {
		var want error
		if c.aside {
			want = errIgnoredEvent
		}
		def := definitionOf(c.base)
		if _, err := (hook{def, c.name, def.events[c.name]}).readPayload(strings.NewReader(c.input)); !errors.Is(err, want) {
			t.Errorf("event %d, %s of %s, gives %v, want %v", i, c.name, c.base, err, want)
		}
	}
}

func TestACopilotSubagentsSessionIsNeverResumed(t *testing.T) {
	if got := signalOf(t, "copilot", "UserPromptSubmit", `{"session_id":"child","agent_id":"child","prompt":"help"}`); got.Session != "" {
		t.Errorf("its start is signalled as %+v", got)
	}
}

func TestAHookGivesUpBeforeItsCLIWouldRunThePrompt(t *testing.T) {
	t.Setenv(waitVariable, "1000h")
	for _, def := range builtIn {
		if wait := (hook{def: def, event: event{kind: control.SignalStart}}).patience(); wait < time.Minute || wait >= def.timeout() {
			t.Errorf("%s waits %v of its %v", def.name, wait, def.timeout())
		}
	}
}
