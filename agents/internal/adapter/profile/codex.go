package profile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/process/environ"
	"github.com/baton/baton/agents/internal/terminal/vt"
)

var codex = definition{
	name: "codex", title: "Codex", program: "codex", install: "npm install -g @openai/codex",
	prepare: prepareCodex, observe: observeCodex, input: codexInput, greetsLate: true, transcript: &codexTranscript,
	muster: musterCodex, threadEnded: codexThreadEnded,
	saved: func(_ *start, session string) bool {
		return len(filesIn(userDir("CODEX_HOME", ".codex"), "sessions/*/*/*/rollout-*"+session+"*")) > 0
	},
	events: map[string]event{
		"SessionStart":      {kind: control.SignalSession},
		"UserPromptSubmit":  {kind: control.SignalStart},
		"PreToolUse":        {kind: control.SignalTool},
		"PermissionRequest": {kind: control.SignalPermission},
		"PostToolUse":       {kind: control.SignalWorking},
		"SubagentStart":     {kind: control.SignalUsage},
		"SubagentStop":      {kind: control.SignalUsage},
		"Stop":              {kind: control.SignalEnd},
		"Interrupt":         {kind: control.SignalEnd, outcome: control.OutcomeInterrupted},
	},
	// exec and wait are its code mode, whose scripts can do nothing but call other tools.
	reading: []string{
		"mcp__baton__*", "view_image", "web_search", "update_plan", "request_user_input*", "send_message_to_user*", "tool_search",
		"exec", "wait",
	},
	shell: []string{"Bash", "write_stdin"},
	traces: environ.Traces{
		Session: []string{
			"CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_TOOL_CALL_ID", "CODEX_CI", "CODEX_VERSION", "CODEX_MANAGED_BY_*",
			"CODEX_MANAGED_PACKAGE_ROOT", "CODEX_PERMISSION_PROFILE", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED",
		},
		Forced: []string{
			"NO_COLOR=1", "PAGER=cat", "GIT_PAGER=cat", "GH_PAGER=cat", "LC_ALL=C.UTF-8", "LC_CTYPE=C.UTF-8",
			"CODEX_APPLY_PATCH_PRESERVE_LINE_ENDINGS=1",
		},
	},
}

type codexServer struct {
	Command  string            `toml:"command"`
	Args     []string          `toml:"args"`
	Env      map[string]string `toml:"env"`
	Required bool              `toml:"required"`
	Approval string            `toml:"default_tools_approval_mode"`
}

// codexOverride returns the flag that sets one of Codex's settings.
func codexOverride[T any](key string, value T) []string {
	var text bytes.Buffer
	_ = toml.NewEncoder(&text).SetTablesInline(true).Encode(map[string]T{"v": value})
	return []string{"-c", key + "=" + strings.TrimSpace(strings.TrimPrefix(text.String(), "v = "))}
}

func prepareCodex(s *start) error {
	s.add("--enable", "hooks")
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(s.def.events)) {
		command := s.hookCommand(name, envEntries(s.hookEnv()), time.Second)
		lines = append(lines, command.Command)
		s.add(codexOverride("hooks."+name, []hookGroup{command.group()})...)
	}
	trust, err := codexTrust(s.args, lines)
	if err != nil {
		return err
	}
	s.add(codexOverride("hooks.state", trust)...)

	if err := carryCodexTrust(s); err != nil {
		return err
	}

	switch chosen := s.has("-s", "--sandbox", "--approve-for-me", "--yolo", "--dangerously-bypass-approvals-and-sandbox"); {
	case s.readOnly() && !chosen:
		s.add("--sandbox", "read-only")
	case s.unattended() && !chosen:
		s.add("--sandbox", "workspace-write")
	}
	if s.readOnly() && !s.AllowShell {
		// It reads files with its shell, so it needs other tools for that.
		s.add("--disable", "shell_tool")
		s.add(codexOverride("mcp_servers.baton", codexServer{
			Command: s.baton, Args: []string{"mcp", s.Sandbox, s.Agent}, Env: s.hookEnv(), Required: true, Approval: "approve",
		})...)
	}

	if s.Task != "" {
		s.add("exec", "--skip-git-repo-check", "-")
		return nil
	}
	// Its shared daemon would run the tools, outside the gate.
	s.drop("--no-daemon")
	s.add("--no-daemon")
	s.add(codexOverride("tui.terminal_title", []string{"run-state", "activity"})...)
	// A pane brackets its pastes. Codex's guess at them goes by when it handles each key, so after
	// a stall it takes an Enter for a pasted line break, however late that was pressed.
	s.add(codexOverride("disable_paste_burst", true)...)
	if s.Session != "" {
		// It would ask where to work, if the conversation began in a draft at another path, or has moved to one.
		s.add(codexOverride("tui.resume_cwd", "current")...)
		s.add("resume", s.Session)
	}
	return nil
}

type codexProject struct {
	Trust string `toml:"trust_level"`
}

// carryCodexTrust gives a draft at another path the trust that the user has given the checkout, or its repository.
func carryCodexTrust(s *start) error {
	if s.Checkout == "" {
		return nil
	}
	draft, err := os.Getwd()
	if err != nil {
		return err
	}
	var config struct {
		Projects map[string]codexProject `toml:"projects"`
	}
	text, _ := os.ReadFile(filepath.Join(userDir("CODEX_HOME", ".codex"), "config.toml"))
	_ = toml.Unmarshal(text, &config) // Codex itself says what is wrong with it.
	for _, dir := range []string{s.Checkout, repositoryOf(s.Checkout)} {
		if project := config.Projects[dir]; project.Trust != "" {
			s.add(codexOverride("projects", map[string]codexProject{draft: project})...)
			break
		}
	}
	return nil
}

// musterCodex enters a thread when it starts work, and takes it out when it stops.
func musterCodex(threads roster, h hook, p payload) {
	switch thread := cmp.Or(p.Subagent, p.Session); {
	case h.kind == control.SignalEnd || h.name == "SubagentStop":
		threads.leave(thread)
	case h.waits() || h.name == "SubagentStart":
		threads.enter(thread, p.Transcript)
	}
}

// codexThreadEnded reads from the end of a thread's transcript whether it has stopped. No hook tells of one that failed or was closed.
func codexThreadEnded(end []byte) bool {
	last := func(event string) int { return bytes.LastIndex(end, []byte(`"payload":{"type":"`+event+`"`)) }
	return max(last("task_complete"), last("turn_aborted")) > last("task_started")
}

// observeCodex reads the title that prepareCodex asks for. That describes only the thread on view, so the roster is asked about the others.
func observeCodex(sight Sight) Activity {
	if sight.Title == "Ready" {
		if sight.hasThreads(codexThreadEnded) {
			return Busy
		}
		return Idle
	}
	if strings.Contains(sight.Title, "Action Required") {
		return Asking
	}
	for _, state := range []string{"Working", "Thinking", "Waiting"} {
		if strings.Contains(sight.Title, state) {
			return Busy
		}
	}
	return Unknown
}

// codexInput knows an empty box by its hint, and a menu by the hidden cursor.
func codexInput(c vt.Caret) Input {
	y, text := findPromptSign(c, 0)
	if !c.Visible || !strings.HasPrefix(text, "›") {
		return NoInput
	}
	return emptyIf(y == c.Y && c.X == 2 && c.Hint)
}

// codexTranscript ignores the token_count events: they are sums over the whole thread, and come only after a call's tools have ended.
var codexTranscript = transcript{
	marks: []string{`"type":"token_usage_record"`},
	parse: func(data []byte) entry {
		var line struct {
			Timestamp time.Time
			Payload   struct {
				ID    string `json:"response_id"`
				Usage struct {
					Input  int64 `json:"input_tokens"`
					Output int64 `json:"output_tokens"`
				}
			}
		}
		_ = json.Unmarshal(data, &line)
		return entry{at: line.Timestamp, call: modelCall{line.Payload.ID, line.Payload.Usage.Input, line.Payload.Usage.Output}}
	},
}
