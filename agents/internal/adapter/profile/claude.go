package profile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/process/environ"
	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/terminal/vt"
)

var claude = definition{
	name: "claude", title: "Claude Code", program: "claude", install: "npm install -g @anthropic-ai/claude-code",
	prepare: prepareClaude, observe: observeClaude, input: claudeInput, transcript: &claudeTranscript, onHookFailure: "block",
	muster: musterClaude, undoSigns: []string{"Restore code and conversation", "Failed to restore the code"},
	saved: func(_ *start, session string) bool {
		return len(filesIn(claudeHome(), "projects/*/"+session+".jsonl")) > 0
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
		statusEvent:          {kind: control.SignalUsage},
	},
	reading: []string{"Read", "Glob", "Grep", "WebFetch", "WebSearch", "AskUserQuestion"},
	shell:   []string{"Bash", "TaskStop"},
	traces: environ.Traces{
		Session: []string{
			"CLAUDECODE", "AI_AGENT", "CLAUDE_PID", "CLAUDE_EFFORT", "CLAUDE_SESSION_ID", "CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT",
			"CLAUDE_PLUGIN_DATA", "CLAUDE_JOB_DIR", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_EXECPATH", "CLAUDE_CODE_SESSION_ID",
			"CLAUDE_CODE_SESSION_ATTENDED", "CLAUDE_CODE_SESSION_KIND", "CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_CHILD_NOTES_DIR",
			"CLAUDE_CODE_MESSAGING_*", "CLAUDE_CODE_PERSONS_COREDUMP_FILTER", "CLAUDE_CODE_STARTER_READS_FOLDER_SETTINGS",
			"CLAUDE_CODE_SSE_PORT",
		},
		Forced: []string{"GIT_EDITOR=true", "COREPACK_ENABLE_AUTO_PIN=0", "NoDefaultCurrentDirectoryInExePath=1"},
	},
}

func claudeHome() string { return userDir("CLAUDE_CONFIG_DIR", ".claude") }

// claudeStatuses is a link in the launch's scratch folder, since the supervisor does
// not know the environment that says where Claude Code keeps its files.
const claudeStatuses = "statuses"

func prepareClaude(s *start) error {
	// Claude Code reads only one --settings, so baton's are added to the user's.
	given := s.take("--settings")
	text := []byte(given)
	if given != "" && !strings.HasPrefix(strings.TrimSpace(given), "{") {
		var err error
		if text, err = os.ReadFile(given); err != nil {
			return fmt.Errorf("--settings: %w", err)
		}
	}
	ours, err := parseSettings(text)
	if err != nil {
		return fmt.Errorf("--settings is not a JSON object: %w", err)
	}
	ours.set(encode(false), "disableAllHooks")
	// The agent view moves the conversation to a daemon, away from the pane and its gate.
	ours.set(encode(true), "disableAgentView")
	hooksOff := s.claudeHooksAreOff(text)
	if !hooksOff {
		s.addHooks(ours, time.Second)
	} else if err := s.runClaudeHooksAlone(ours); err != nil {
		return err
	}
	if err := s.addStatusLine(ours, text, hooksOff); err != nil {
		return err
	}
	if s.unattended() {
		ours.push(encode("Edit(./**)"), "permissions", "allow")
	}
	file, err := s.write("settings.json", encode(ours))
	if err != nil {
		return err
	}

	if s.readOnly() {
		s.add("--tools", strings.Join(s.def.tools(s.AllowShell), ","), "--strict-mcp-config")
	}
	if s.Session != "" {
		s.drop("--continue")
		s.take("--resume", "-r", "--session-id")
		s.add("--resume", s.Session)
	}
	s.add("--settings", file)
	if s.Task != "" {
		s.add("--print")
	}
	return os.Symlink(filepath.Join(claudeHome(), "sessions"), filepath.Join(s.scratch, claudeStatuses))
}

// musterClaude enters the subagents that are still running when a prompt ends. No hook tells of their end: [observeClaude] does.
func musterClaude(threads roster, h hook, p payload) {
	if h.kind != control.SignalEnd {
		return
	}
	threads.clear()
	for _, task := range p.Tasks {
		if task.Type == "subagent" && task.Status == "running" {
			threads.enter(task.ID, "")
		}
	}
}

// observeClaude reads the status that `claude agents --json` prints from the file
// that it comes from, which is cheap enough to do often. The title does not tell.
func observeClaude(sight Sight) Activity {
	dir, _ := os.Readlink(filepath.Join(sight.scratch(), claudeStatuses))
	statusOf := func(pid int) (status string) {
		data := proc.ReadUntrusted(sight.root()+filepath.Join(dir, strconv.Itoa(proc.OwnPID(pid))+".json"), 64<<10)
		var session struct{ Status string }
		_ = json.NewDecoder(bytes.NewReader(data)).Decode(&session)
		return session.Status
	}
	status := statusOf(sight.PID)
	if status == "" { // The pane's program may be a wrapper.
		for _, pid := range proc.Descendants(sight.PID) {
			if status = statusOf(pid); status != "" {
				break
			}
		}
	}
	switch status {
	case "idle", "shell": // The latter is idle with a command in the background.
		return Idle
	case "busy":
		return Busy
	case "waiting":
		return Asking
	}
	return Unknown
}

// claudeInput knows the input box by the no-break space after its sign, which earlier prompts and menus lack.
func claudeInput(c vt.Caret) Input {
	y, text := findPromptSign(c, 0)
	if strings.HasPrefix(text, "─── ↑") { // The box is too low for its text, whose first row is out of view.
		return Draft
	}
	if !strings.HasPrefix(text, "❯\u00a0") {
		return NoInput
	}
	oneRow := y == c.Y && y+1 < len(c.Rows) && strings.HasPrefix(c.Rows[y+1], "─")
	onlySuggests := c.After == "" || c.Hint || strings.HasPrefix(c.After, `Try "`)
	return emptyIf(oneRow && c.X == 2 && onlySuggests)
}

var claudeTranscript = transcript{
	marks: []string{`"type":"assistant"`, `"type":"cost-state"`}, lags: true,
	subagents: func(p payload) string { return filepath.Join(strings.TrimSuffix(p.Transcript, ".jsonl"), "subagents") },
	parse: func(data []byte) entry {
		var line struct {
			Type, SessionID string
			Timestamp       time.Time
			// TotalCostUSD is written as the CLI exits.
			TotalCostUSD *float64
			Message      struct {
				ID    string
				Stop  string `json:"stop_reason"`
				Usage struct {
					Uncached int64 `json:"input_tokens"`
					Read     int64 `json:"cache_read_input_tokens"`
					Written  int64 `json:"cache_creation_input_tokens"`
					Output   int64 `json:"output_tokens"`
				}
			}
		}
		_ = json.Unmarshal(data, &line)
		if line.Type != "assistant" {
			return entry{session: line.SessionID, cost: line.TotalCostUSD}
		}
		message, used := line.Message, line.Message.Usage
		return entry{
			at: line.Timestamp, call: modelCall{message.ID, used.Uncached + used.Read + used.Written, used.Output},
			final: message.Stop != "" && message.Stop != "tool_use",
		}
	},
}
