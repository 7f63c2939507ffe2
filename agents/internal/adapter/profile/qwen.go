package profile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/process/environ"
	"github.com/baton/baton/agents/internal/terminal/vt"
)

var qwen = definition{
	name: "qwen", title: "Qwen Code", program: "qwen", install: "npm install -g @qwen-code/qwen-code",
	prepare: prepareQwen, saved: savedByQwen, observe: observeQwen, input: qwenInput, transcript: &qwenTranscript,
	read: readQwen, muster: musterQwen, abandonsWaits: true,
	undoSigns: []string{
		"Restore code only", "仅恢复代码", "僅恢復程式碼", "コードのみ復元", "Nur Code wiederherstellen", "Restaurer le code uniquement",
		"Restaurar apenas o código", "Restaura només el codi", "Восстановить только код",
	},
	events: map[string]event{
		"SessionStart":       {kind: control.SignalSession},
		"UserPromptSubmit":   {kind: control.SignalStart},
		"PreToolUse":         {kind: control.SignalTool},
		"PermissionRequest":  {kind: control.SignalPermission},
		"PostToolUse":        {kind: control.SignalWorking},
		"PostToolUseFailure": {kind: control.SignalWorking},
		"Stop":               {kind: control.SignalEnd},
		"StopFailure":        {kind: control.SignalEnd, outcome: control.OutcomeFailed},
	},
	reading: []string{
		"read_file", "zoom_image", "grep_search", "glob", "list_directory", "lsp", "web_fetch", "web_search", "ask_user_question",
		"todo_write", "tool_search",
	},
	shell: []string{"run_shell_command", "task_stop"},
	traces: environ.Traces{
		Session: []string{
			"QWEN_CODE", "QWEN_CODE_CLI", "QWEN_CODE_SESSION_ID", "QWEN_CODE_PROMPT_ID", "QWEN_CODE_AGENT_ID", "QWEN_CODE_PROJECT_DIR",
			"QWEN_CODE_MODEL", "QWEN_CODE_MODEL_IDENTITY", "QWEN_CODE_LAUNCHER_PID", "QWEN_CODE_STARTUP_VERSION", "QWEN_CODE_MESSAGING_*",
			"QWEN_CODE_MANAGED_NPM_*", "QWEN_CODE_PRIVATE_*",
		},
		Forced: []string{"QWEN_CODE_NO_RELAUNCH=true", "PAGER=cat", "GIT_PAGER=cat", qwenSandboxVariable + "=false"},
	},
}

const (
	qwenSystemVariable   = "QWEN_CODE_SYSTEM_SETTINGS_PATH"
	qwenDefaultsVariable = "QWEN_CODE_SYSTEM_DEFAULTS_PATH"
	qwenSandboxVariable  = "QWEN_SANDBOX"
	qwenSystemName       = "baton-system-settings.json"
)

func qwenHome() string { return userDir("QWEN_HOME", ".qwen") }

// qwenSystemFile returns the administrator's settings file. If this runs under another agent's Qwen Code,
// the variable names baton's copy for that agent, and is ignored.
func qwenSystemFile() string {
	switch file := os.Getenv(qwenSystemVariable); {
	case file != "" && filepath.Base(file) != qwenSystemName:
		return file
	case runtime.GOOS == "darwin":
		return "/Library/Application Support/QwenCode/settings.json"
	}
	return "/etc/qwen-code/settings.json"
}

// prepareQwen puts baton's settings in a copy of the system's, which outrank the user's and the workspace's.
// Either of those could hide the title that observeQwen reads.
func prepareQwen(s *start) error {
	theirs := qwenSystemFile()
	defaults := cmp.Or(os.Getenv(qwenDefaultsVariable), filepath.Join(filepath.Dir(theirs), "system-defaults.json"))
	files := []string{theirs, ".qwen/settings.json", filepath.Join(qwenHome(), "settings.json"), defaults}
	container := sandboxOption{variable: qwenSandboxVariable, folder: ".qwen", home: os.Getenv("HOME"), settingsFiles: files}
	if err := container.refuse(s); err != nil {
		return err
	}
	if err := needQwenHooks(files); err != nil {
		return err
	}
	merged, err := readSettings(theirs)
	if err != nil {
		return err
	}
	s.addHooks(merged, time.Millisecond)
	merged.set(encode(true), "ui", "showStatusInTitle")
	merged.set(encode(false), "ui", "hideWindowTitle")
	// In the input box, only a theme's colour tells a suggestion from the user's own text, behind which queued prompts wait.
	merged.set(encode(false), "ui", "enableFollowupSuggestions")
	if s.readOnly() {
		disabled := s.deniedTools("write_file", "edit", "notebook_edit", "agent", "skill", "monitor", "workflow", "enter_worktree")
		for _, tool := range disabled {
			merged.push(encode(tool), "tools", "disabled")
		}
	}
	ours, err := s.write(qwenSystemName, encode(merged))
	if err != nil {
		return err
	}
	if s.unattended() && !s.has("--approval-mode", "--yolo", "-y") {
		s.add("--approval-mode=auto-edit")
	}
	if s.Session != "" {
		s.drop("--continue", "-c")
		s.take("--resume", "-r", "--session-id")
		s.add("--resume=" + s.Session)
	}
	return errors.Join(os.Setenv(qwenSystemVariable, ours), os.Setenv(qwenDefaultsVariable, defaults))
}

// needQwenHooks fails if disableAllHooks is on, by the first of files that mentions it. To override that would revive the user's hooks too.
func needQwenHooks(files []string) error {
	for _, file := range files {
		switch string(settingsIn(file)["disableAllHooks"]) {
		case "true":
			return fmt.Errorf("%s sets disableAllHooks, and without hooks it can take no turn, nor be held to reading: remove that setting", file)
		case "false":
			return nil
		}
	}
	return nil
}

// savedByQwen counts only a conversation that began in the current folder, since Qwen Code resumes no other.
func savedByQwen(_ *start, session string) bool {
	home := cmp.Or(os.Getenv("QWEN_RUNTIME_DIR"), qwenHome())
	return slices.ContainsFunc(filesIn(home, "projects/*/chats/"+session+".jsonl"), beganHere)
}

// readQwen ignores two kinds of event that would take a turn for nothing: the empty start that follows each tool's result, and
// the tools with which Qwen Code updates its memory after a prompt. Those have the id of the prompt that ended last.
func readQwen(h hook, data []byte) (payload, error) {
	p, err := decode[payload](data)
	if err != nil || p.Subagent != "" {
		return p, err
	}
	lastEnded := launchFile("last-ended")
	switch ended, _ := os.ReadFile(lastEnded); {
	case h.kind == control.SignalStart:
		_ = os.Remove(lastEnded)
		if p.Prompt == "" {
			return p, errIgnoredEvent
		}
	case h.kind == control.SignalEnd:
		_ = os.WriteFile(lastEnded, []byte(p.PromptID), 0o600)
	case p.PromptID != "" && p.PromptID == string(ended):
		return p, errIgnoredEvent
	}
	return p, nil
}

// musterQwen enters the subagents that are still running when a prompt ends. When one ends, its parent
// gets a prompt about that, whose own Stop brings the roster up to date.
func musterQwen(threads roster, h hook, p payload) {
	opensConversation := h.kind == control.SignalSession && p.Source != "compact"
	if h.name != "Stop" && !opensConversation {
		return
	}
	threads.clear()
	for _, task := range p.Tasks {
		if task.Status == "running" {
			threads.enter(task.ID, "")
		}
	}
}

// observeQwen goes by the title's first sign. The rest may be the session's name.
func observeQwen(sight Sight) Activity {
	switch {
	case strings.HasPrefix(sight.Title, "✳"):
		return Asking
	case strings.HasPrefix(sight.Title, "◐") || sight.hasThreads(nil):
		return Busy
	case sight.Title == "":
		return Unknown
	}
	return Idle
}

// qwenInput takes "*" for a sign too, as in YOLO mode.
func qwenInput(c vt.Caret) Input {
	y, text := findPromptSign(c, 0)
	if y < 1 || !strings.ContainsAny(text[:1], ">*") || !strings.HasPrefix(c.Rows[y-1], "─") {
		return NoInput
	}
	// The hint is in the user's language. It always tells of @, or in vim mode of Esc.
	hint := strings.HasPrefix(c.After, "  ") && (strings.Contains(c.After, "@") || strings.Contains(c.After, "Esc"))
	return emptyIf(y == c.Y && c.X == 2 && hint)
}

// qwenTranscript counts tokens from the telemetry's lines, which also cover subagents and the CLI's own requests.
var qwenTranscript = transcript{
	marks: []string{`"qwen-code.api_response"`, `"type":"assistant"`}, lags: true,
	parse: func(data []byte) entry {
		type part struct{ FunctionCall *struct{} }
		var line struct {
			UUID, Type    string
			Timestamp     time.Time
			Message       struct{ Parts []part }
			SystemPayload struct {
				UIEvent struct {
					Prompt string `json:"prompt_id"`
					Input  int64  `json:"input_token_count"`
					Output int64  `json:"output_token_count"`
					Total  int64  `json:"total_token_count"`
				}
			}
		}
		_ = json.Unmarshal(data, &line)
		if line.Type == "assistant" {
			callsTool := slices.ContainsFunc(line.Message.Parts, func(p part) bool { return p.FunctionCall != nil })
			return entry{at: line.Timestamp, final: !callsTool}
		}
		// Some APIs count thoughts in the output, and others only in the total.
		used := line.SystemPayload.UIEvent
		call := modelCall{line.UUID, used.Input, max(used.Output, used.Total-used.Input)}
		ofUsersPrompt := strings.Contains(used.Prompt, "########") // Only the ids of the user's prompts have this separator.
		return entry{at: line.Timestamp, call: call, sideline: !ofUsersPrompt}
	},
}
